//! What cannot be seen never reaches a hook as empty.

use rehook_test_git::{HttpServer, Repositories};
use rehook_tests::*;

use crate::workloads::*;

#[test]
fn a_version_that_is_no_longer_served_is_a_problem_and_not_an_empty_list() {
    for (is_optional, is_another_served, remedy) in
        [(true, true, "/v2"), (false, false, "serves no version"), (true, false, "serves no version")]
    {
        let t = Test::start();
        let (mut crd, api_version) = (widget_crd(&t.group()), format!("{}/v1", t.group()));
        let mut second = crd["spec"]["versions"][0].clone();
        (second["name"], second["storage"], second["served"]) = (json!("v2"), json!(false), json!(is_another_served));
        crd["spec"]["versions"].as_array_mut().unwrap().push(second);
        let crd = t.apply(crd);
        let mut widgets = kind(&api_version, "Widget", "widgets");
        widgets["optional"] = json!(is_optional);
        t.install_scripted(json!({ "reads": [widgets] }));
        t.apply(object(&api_version, "Widget", "w", json!({})));
        let list = json!({ "from": { "list": { "apiVersion": api_version, "kind": "Widget" } }, "pick": "/metadata/name", "required": true });
        let parent = t.script("p", json!({ "reads": { "all": list } }));
        let version = parent.wait_for("/status/answers/all", json!(["w"]))["metadata"]["resourceVersion"].take();

        crd.set("/spec/versions/0/served", json!(false));

        parent.wait("says why", |it| it["status"]["conditions"].to_string().contains(remedy));
        t.host.restart();
        t.pass(&parent);
        assert_eq!(parent.condition("Synced")["reason"], "Unavailable");
        assert!(parent.history_since(&version).iter().all(|it| it["status"]["answers"]["all"] == json!(["w"])));
    }
}

#[test]
fn copying_secret_data_that_is_hidden_is_an_error_that_names_the_grant() {
    let t = Test::start();
    t.install_scripted(managing_common_kinds());
    t.apply(secret("source")).patch(json!({ "stringData": { "password": "hunter2" } }));
    let mut copy = secret("copy");
    copy["data"] = json!("$data");
    let reads = json!({ "data": { "from": { "get": core_ref("Secret", "source") }, "pick": "/data" } });

    let parent = t.script("p", json!({ "reads": reads, "children": [{ "apply": copy }] }));

    assert_mentions(&parent.wait_problem("NotGranted"), &["copy", "secrets: read"]);
    assert!(!t.secret("copy").exists());
}

#[test]
fn a_manifest_that_nests_too_deeply_is_refused_and_one_at_the_limit_arrives_whole() {
    let t = Test::start();
    t.install_scripted(managing_widgets(&t, widget_crd(&t.group())));
    let api_version = format!("{}/v1", t.group());
    let nested = |levels| (0..levels).fold(json!("bottom"), |inner, _| json!({ "n": inner }));
    let spec = |levels| applying([object(&api_version, "Widget", "w", nested(levels)).to_string().into()]);
    let parent = t.script("p", spec(119));
    parent.wait_ready();
    assert_silent_at_rest_and_on_restart(&t, &parent);

    parent.set("/spec", spec(120));

    assert_mentions(&parent.wait_problem("InvalidResult"), &["120 levels"]);
    assert_eq!(t.object(&api_version, "Widget", "w").at("/spec"), nested(119));
}

#[test]
fn a_ref_is_not_destroyed_on_the_word_of_a_watch_that_lags() {
    let repositories = Repositories::new().unwrap();
    let (server, repository) = (HttpServer::start_plain(&repositories).unwrap(), repositories.create("app").unwrap());
    repository.commit("main", &[("a", "1")]).unwrap();
    let t = Test::behind_proxy(&["--plain-http", "127.0.0.1"]);
    t.install_scripted(json!({ "gitHosts": [server.host()], "gitPush": true }));
    let input = t.apply(config_map("input", "1"));
    let reads = json!({ "input": { "from": { "get": core_ref("ConfigMap", "input") }, "pick": "/data/value" } });
    let parent = t
        .script("p", json!({ "reads": reads, "git": { "url": server.url(&repository), "notes": { "draft": "one" } } }));
    parent.wait_ready();
    let lag =
        t.proxy().inject(|request| request.verb == "watch" && request.resource == "configmaps", Fault::FreezeWatch);
    input.set("/data/value", json!("2"));
    lag.wait_hit();

    let checks =
        t.proxy().inject(|request| request.verb == "get" && request.name == "input", Fault::Delay(Default::default()));
    parent.set("/spec/git/notes/draft", json!(""));

    checks.wait_hits(2);
    assert!(repository.git(&["rev-parse", "--verify", "draft"]).is_ok());
    drop(lag);
    parent.wait_ready();
    assert!(repository.git(&["rev-parse", "--verify", "draft"]).is_err());
}
