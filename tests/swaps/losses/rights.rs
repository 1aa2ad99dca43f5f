//! Each module runs under its own rights and functions, in a rehearsal too.

use rehook_tests::*;

use super::{diff, wait_held, with_secrets};
use crate::rollout::fleet::*;

/// A parent that computes a value from a Secret's, so that no placeholder shows in what it writes.
fn mirroring(config: Value) -> Test {
    let t = Test::start();
    t.install_scripted(config);
    let mut source = secret("source");
    source["data"] = json!({ "pin": "1234" });
    t.apply(source);
    let mut copy = secret("copy");
    copy["data"] = json!({ "pin": "$pin" });
    let reads = json!({ "pin": { "from": { "get": core_ref("Secret", "source") }, "pick": "/data/pin", "plus": 1000, "quoted": true } });
    t.script("p", json!({ "reads": reads, "hideAnswers": true, "children": [{ "apply": copy }] })).wait_ready();
    t.secret("copy").wait_for("/data/pin", "2234");
    t
}

#[test]
fn a_release_that_may_no_longer_see_a_secret_does_not_spoil_what_was_made_of_it() {
    let t = mirroring(with_secrets(json!({ "secrets": "read" })));

    assert_mentions(&diff(&t, with_secrets(json!({}))).output().stdout, &["1 parent destructive", "source"]);
    assert_mentions(&t.scripted(with_secrets(json!({}))).fails(), &["is held", "source"]);

    assert_eq!(t.secret("copy").at("/data/pin"), "2234");
}

#[test]
fn nor_does_an_edit_to_the_grants() {
    let t = mirroring(with_secrets(json!({ "secrets": "read" })));

    t.plugin().set("/spec/grants/secrets", json!("use"));

    assert_mentions(&wait_held(&t), &["source"]);
    assert_eq!(t.secret("copy").at("/data/pin"), "2234");
}

#[test]
fn a_release_that_forgets_to_declare_a_look_up_is_rejected() {
    let mut spec = holding("a", "1");
    spec["reads"] = json!({ "it": { "from": { "get": core_ref("Service", "any") }, "required": true } });
    let t = Fleet::with_specs(json!({ "reads": [kind("v1", "Service", "services")] }), 1, |_| spec.clone());

    assert_mentions(&diff(&t, json!({})).output().stdout, &["1 parent newly failing", "NotGranted"]);
    assert_mentions(&t.scripted(json!({})).fails(), &["was rejected", "NotGranted"]);

    t.pass(&t.parents[0]);
    assert_eq!(t.parents[0].condition("Synced")["status"], "True");
}

#[test]
fn a_change_of_functions_is_rehearsed() {
    let t = Test::start();
    let answering = |output: &'static str| {
        FunctionRunner::start(move |_| FunctionReply::Output { resource_list: output.into(), log: String::new() })
    };
    let (old, new) = (answering("old"), answering("new"));
    t.scripted(json!({})).args(["--function-runner", &old.url()]).ok();
    let reads = json!({ "name": { "from": { "function": { "image": "f", "input": "" } }, "pick": "/resourceList" } });
    t.script("p", json!({ "reads": reads, "children": [{ "apply": config_map("$name", "1") }] })).wait_ready();

    let refusal = t.scripted(json!({})).args(["--function-runner", &new.url()]).fails();

    assert_mentions(&refusal, &["is held", "loses ConfigMap", "/old"]);
    t.config_map("old").delete();
    t.config_map("old").wait_exists();
    assert!(!t.config_map("new").exists());
}

#[test]
fn namespaces_that_come_with_a_candidate_are_served_only_once_it_is_promoted() {
    let (t, other) = (Test::start(), Test::without_host());
    t.scripted(json!({})).args(["--namespaces", &t.name]).ok();
    let mut spec = holding("a", "1");
    spec["variants"] = json!({ "new": holding("b", "1") });
    let parent = t.script("p", spec);
    parent.wait_ready();
    let both = format!("{},{}", t.name, other.name);

    for way_back in ["abort", "undo"] {
        assert_mentions(&t.scripted(json!({ "variant": "new" })).args(["--namespaces", &both]).fails(), &["is held"]);
        assert_eq!(t.plugin().at("/status/parents/namespaces"), json!([t.name]));

        t.rehook(&["rollout", way_back, &t.name]).ok();

        assert_eq!(t.plugin().at("/spec/parents/namespaces"), json!([t.name]));
        t.config_map("a").delete();
        t.config_map("a").wait_exists();
    }
    assert_mentions(&t.scripted(json!({ "variant": "new" })).args(["--namespaces", &both]).fails(), &["is held"]);
    t.scripted(json!({ "variant": "new" })).args(["--immediate"]).ok();
    assert_eq!(t.plugin().at("/status/parents/namespaces"), json!([t.name, other.name]));
}
