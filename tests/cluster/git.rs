//! Hooks read from a real git server.

use rehook_test_git::{Behaviour, HttpServer, PASSWORD, Repositories, USER};
use rehook_tests::*;

fn reading(url: &str) -> Value {
    let git = json!({ "url": url, "reference": "main", "refreshSeconds": 1 });
    json!({ "reads": { "it": { "from": { "git": git }, "required": true } } })
}

#[test]
fn parents_share_one_poll_and_reach_only_granted_hosts() {
    let repositories = Repositories::new().unwrap();
    let [server, stray] = [(); 2].map(|()| HttpServer::start_plain(&repositories).unwrap());
    let (popular, lonely) = (repositories.create("popular").unwrap(), repositories.create("lonely").unwrap());
    let first = popular.commit("main", &[("a", "1")]).unwrap();
    let t = Test::start_with(&["--plain-http", "127.0.0.1"]);
    t.scripted(json!({})).args(["--allow-git-host", &server.host()]).ok();
    let parents: Vec<Object> = (0..30).map(|n| t.script(&format!("p{n}"), reading(&server.url(&popular)))).collect();
    let all_see = |commit: &str| parents.iter().for_each(|parent| drop(parent.wait_for("/status/answers/it", commit)));
    all_see(&first);

    // A repository with one parent is the clock: thirty cost about as much, and nowhere near thirty times that.
    let commit = lonely.commit("main", &[("a", "1")]).unwrap();
    t.script("lonely", reading(&server.url(&lonely))).wait_for("/status/answers/it", commit);
    let polls = |name| server.requests().iter().filter(|it| it.starts_with(&format!("/{name}.git/info/refs"))).count();
    let (popular_before, lonely_before) = (polls("popular"), polls("lonely"));
    all_see(&popular.commit("main", &[("a", "2")]).unwrap());
    eventually("five more polls", || ensure(polls("lonely") >= lonely_before + 5, polls("lonely")));
    let (shared, single) = (polls("popular") - popular_before, polls("lonely") - lonely_before);
    assert!(shared <= 3 * single, "{shared} polls for thirty parents, and {single} for one");

    assert_mentions(&t.script("stray", reading(&stray.url(&popular))).wait_problem("NotGranted"), &[&stray.host()]);
    assert!(stray.requests().is_empty());
    let path = popular.path().display().to_string();
    for (name, url) in [("path", path.clone()), ("file", format!("file://{path}"))] {
        assert_mentions(&t.script(name, reading(&url)).wait_problem("InvalidRequest"), &["remote git repository"]);
    }
}

#[test]
fn a_secret_is_sent_only_once_it_is_marked_for_the_host() {
    let repositories = Repositories::new().unwrap();
    let (server, repository) = (HttpServer::start_plain(&repositories).unwrap(), repositories.create("app").unwrap());
    let commit = repository.commit("main", &[("a", "1")]).unwrap();
    server.behave(Behaviour::NeedsLogin);
    let t = Test::start_with(&["--plain-http", "127.0.0.1"]);
    t.install_scripted(json!({ "gitHosts": [server.host()], "reads": [kind("v1", "Secret", "secrets")] }));
    let login = t.apply(secret("database"));
    login.patch(json!({ "stringData": { "username": USER, "password": PASSWORD } }));
    let mut script = reading(&server.url(&repository));
    script["reads"]["it"]["from"]["git"]["logInWith"] = json!("database");
    let parent = t.script("p", script);
    assert_mentions(&parent.wait_problem("LoginRefused"), &["not marked as a login", "rehook.dev/login-hosts"]);
    let mark = |hosts: &str| login.patch(json!({ "metadata": { "annotations": { "rehook.dev/login-hosts": hosts } } }));
    mark("git.example");
    parent.wait("says why", |it| it["status"].to_string().contains("is for other hosts"));
    assert!(server.requests().is_empty());
    mark(&format!("git.example, {}", server.host()));
    parent.wait_for("/status/answers/it", commit);
}
