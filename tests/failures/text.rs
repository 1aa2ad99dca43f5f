//! What users and hooks write stays text, wherever it is printed or sent.

use rehook_test_git::{HttpServer, Repositories};
use rehook_tests::*;

/// Starts a line of its own, clears the screen in two ways, and turns the writing round.
const UNRULY: &str = "x\nFORGED\r\x1b[2J\u{9b}2J\u{202e}";

/// An apply is YAML, in which some of those characters cannot stand raw.
fn script(t: &Test, spec: Value) -> Object {
    let parent = t.script("p", json!({}));
    parent.set("/spec", spec);
    parent
}

#[track_caller]
fn assert_tame(printed: &str) {
    assert!(printed.contains("FORGED"), "the text was not printed at all: {printed}");
    assert!(!printed.contains(['\r', '\x1b', '\u{9b}', '\u{202e}']), "{printed:?}");
    assert!(!printed.lines().any(|line| line.trim_start().starts_with("FORGED")), "{printed}");
}

#[test]
fn neither_a_hook_nor_a_plugins_spec_can_forge_a_log_line() {
    let t = Test::start();
    t.install_scripted(json!({}));
    script(&t, json!({ "log": [{ "info": UNRULY }], "fail": { "reason": "Odd", "message": UNRULY } }))
        .wait_problem("Odd");
    t.host.wait_log(&["rehook::guest", "FORGED"]);

    // The host's own warnings quote what they are about.
    let module = json!({ "digest": modules::digest(b""), "url": "oci://localhost/never-asked", "pullSecret": UNRULY });
    t.host.stop();
    let first = t.host.log();
    let status = json!({ "status": { "active": { "module": module } } });
    cluster()
        .admin
        .send("PATCH", &format!("{}/status", t.plugin().path()), "application/merge-patch+json", &status)
        .ok();
    t.host.start();
    t.host.wait_log(&["cannot be loaded", "FORGED", "is not the name of a Secret"]);

    assert_tame(&first);
    assert_tame(&t.host.log());
}

#[test]
fn a_module_cannot_steer_the_terminal_or_add_lines_to_what_the_operator_reviews() {
    let t = Test::start();
    let role = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": { "name": t.name },
        "rules": [{ "apiGroups": [""], "resources": ["pods"], "verbs": [UNRULY] }],
    });
    let flags = |variant: Value| {
        let config = t.scripted_config(json!({ "manifests": [role], "variant": variant })).to_string();
        ["--config".to_owned(), t.file("config.json", config.replace('\u{9b}', r"\u009b"))]
    };
    let install = |variant| t.install(&modules::path("scripted")).args(flags(variant));
    assert_tame(&install(Value::Null).ok());
    for format in ["json", "yaml"] {
        let manifests = t.manifest(&modules::path("scripted")).args(flags(Value::Null));
        let printed = manifests.args(["-o", format]).ok();
        assert_tame(&printed);
        assert!(json!(documents(&printed)).to_string().contains(&json!(UNRULY).to_string()), "it reads back changed");
    }

    script(&t, json!({ "variants": { "new": { "fail": { "reason": "Odd", "message": UNRULY } } } })).wait_ready();
    let diff = t.rehook(&["diff", &modules::path("scripted"), "--name", &t.name]);
    assert_tame(&diff.args(flags(json!("new"))).output().stdout);
    assert_tame(&install(json!("new")).fails());
}

#[test]
fn a_name_stays_one_segment_of_a_request_and_a_selector_is_never_sent() {
    const RBAC: &str = "rbac.authorization.k8s.io/v1";
    let t = Test::start();
    t.install_scripted(json!({ "manages": [kind(RBAC, "Role", "roles")] }));
    let role = |name: &str| json!({ "apply": { "apiVersion": RBAC, "kind": "Role", "metadata": { "name": name } } });
    let names = || t.list(RBAC, "Role").iter().map(|role| role["metadata"]["name"].clone()).collect::<Vec<_>>();

    let odd = ["-a", "a", "a#b", "a,b=c d+e", "a?dryRun=All&b"];
    let parent = t.script("odd", json!({ "children": odd.map(role) }));
    parent.wait_ready();
    assert_eq!(names(), odd);
    parent.set("/spec/children", json!([role("a")]));
    parent.wait_ready();
    assert_eq!(names(), ["a"]);

    let list = |namespace: &str, selector: &str| json!({ "from": { "list": { "apiVersion": RBAC, "kind": "Role", "namespace": namespace, "selector": selector } } });
    let get = |api_version: &str, name: &str| json!({ "from": { "get": { "apiVersion": api_version, "kind": "Role", "name": name } } });
    let reads = json!({
        "up": get(RBAC, ".."), "across": get(RBAC, "../../default/roles/a"), "encoded": get(RBAC, "a%2Fb"),
        "version": get("../../api/v1", "a"), "namespace": list("../default", ""), "selector": list("", "a=b&watch=1"),
    });
    let requests = t.requests_during(|| {
        let answers = t.script("reads", json!({ "reads": reads })).wait_ready()["status"]["answers"].take();
        for read in reads.as_object().unwrap().keys() {
            assert_eq!(answers[read]["problem"]["reason"], "InvalidRequest", "{read}");
        }
        for (index, name) in ["..", "a/status", "a%2Fb", "a\nb"].into_iter().enumerate() {
            let parent = t.script(&format!("p{index}"), json!({ "children": [role(name)] }));
            assert_mentions(&parent.wait_problem("InvalidResult"), &["is not a name"]);
        }
    });
    assert!(
        requests.iter().all(|request| !request.uri.contains("..") && !request.uri.contains("a%3Db")),
        "{requests:#?}"
    );
    assert!(requests.iter().all(|request| request.resource != "roles" || !request.is_write()), "{requests:#?}");
}

#[test]
fn a_git_ref_is_never_an_option_a_range_or_a_second_ref() {
    let repositories = Repositories::new().unwrap();
    let (server, repository) = (HttpServer::start_plain(&repositories).unwrap(), repositories.create("app").unwrap());
    let main = repository.commit("main", &[("a", "1")]).unwrap();
    let t = Test::start_with(&["--plain-http", "127.0.0.1"]);
    t.install_scripted(json!({ "gitHosts": [server.host()], "gitPush": true }));
    let url = server.url(&repository);
    let pushing = |branch: &str| json!({ "git": { "url": url, "notes": { branch: "text" } } });

    for (index, reference) in ["--all", "main^{tree}", "main..main", "*", "../heads/main"].into_iter().enumerate() {
        let from = json!({ "git": { "url": url, "reference": reference } });
        let parent =
            t.script(&format!("read-{index}"), json!({ "reads": { "it": { "from": from, "required": true } } }));
        assert_mentions(&parent.wait_problem("NotFound"), &["no branch or tag", reference]);
    }
    for (index, branch) in ["a:refs/heads/main", "../tags/v1", "a --force", "a\nb", "*"].into_iter().enumerate() {
        let parent = t.script(&format!("push-{index}"), pushing(branch));
        assert_mentions(&parent.wait_problem("InvalidResult"), &["no name under refs/heads/"]);
    }
    t.script("dashes", pushing("--mirror")).wait_ready();

    let refs = repository.refs().unwrap();
    assert_eq!(refs.keys().collect::<Vec<_>>(), ["refs/heads/--mirror", "refs/heads/main"]);
    assert_eq!(refs["refs/heads/main"], main);
}
