//! Git updates that hooks return.

use rehook_test_git::{HttpServer, Repositories};
use rehook_tests::*;

#[test]
fn a_push_needs_its_grant_is_made_once_and_is_only_shown_by_a_rehearsal() {
    let repositories = Repositories::new().unwrap();
    let (server, repository) = (HttpServer::start_plain(&repositories).unwrap(), repositories.create("app").unwrap());
    repository.commit("main", &[("a", "1")]).unwrap();
    let noting = |notes: Value| json!({ "git": { "url": server.url(&repository), "notes": notes } });
    let t = Test::start_with(&["--plain-http", "127.0.0.1"]);
    let config = |variant: &str| json!({ "gitHosts": [server.host()], "gitPush": true, "variant": variant });
    t.install_scripted(json!({ "gitHosts": [server.host()] }));
    let parent = t.script("p", noting(json!({ "main": "one", "side": "two" })));
    assert_mentions(&parent.wait_problem("NotGranted"), &["push"]);

    t.scripted(config("none")).args(["--immediate"]).ok();
    parent.wait_ready();
    let pushed = repository.refs().unwrap();
    t.host.restart();
    t.pass(&parent);
    assert_eq!(repository.git(&["rev-list", "--count", "main"]).unwrap(), "2");
    assert_eq!(repository.git(&["show", "side:note"]).unwrap(), "two");

    parent.set("/spec/variants", json!({ "tidy": noting(json!({ "main": "three", "side": "" })) }));
    assert_mentions(&t.scripted(config("tidy")).args(["--immediate=false"]).fails(), &["refs/heads/side", "approve"]);
    assert_eq!(repository.refs().unwrap(), pushed);
    t.rehook(&["rollout", "approve", &t.name]).ok();
    assert_eq!(repository.git(&["show", "main:note"]).unwrap(), "three");
    assert!(!repository.refs().unwrap().contains_key("refs/heads/side"));
}
