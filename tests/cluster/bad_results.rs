//! A result that cannot be applied is reported on its parent, by cause.

use rehook_tests::*;

#[test]
fn a_malformed_manifest_stops_the_whole_result_before_the_first_write() {
    let t = Test::start();
    let parent = t.serving("a");
    let child = t.config_map("a").get();

    for (manifest, word) in [
        (json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": {} }), "metadata.name"),
        (json!({ "apiVersion": "v1", "metadata": { "name": "b" } }), "kind"),
        (json!({ "kind": "ConfigMap", "metadata": { "name": "b" } }), "apiVersion"),
        (json!("[]"), "object"),
        (config_map("a", "3"), "ConfigMap"),
    ] {
        parent.set("/spec/children", json!([{ "apply": config_map("a", "2") }, { "apply": manifest }]));
        assert_mentions(&parent.wait_problem("InvalidResult"), &[word]);
        assert_eq!(t.config_map("a").get(), child, "after {manifest}");
    }
}

#[test]
fn a_manifest_that_the_server_refuses_is_reported_with_the_child_and_the_field() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let mut manifest = config_map("settings", "1");
    manifest["data"]["not a key"] = json!("1");

    let parent = t.script("p", json!({ "children": [{ "apply": manifest }] }));

    assert_mentions(&parent.wait_problem("ChildRejected"), &["ConfigMap", "settings", "not a key"]);
    assert_eq!(parent.condition("Ready")["status"], "False");
    parent.set("/spec/children/0/apply", config_map("settings", "1"));
    parent.wait_ready();
}

#[test]
fn a_kind_that_was_not_granted_is_refused_and_other_parents_go_on() {
    let t = Test::start();
    let parent = t.serving("a");
    let account = json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": { "name": "extra" } });

    parent.set("/spec/children", json!([{ "apply": config_map("b", "1") }, { "apply": account }]));

    assert_mentions(&parent.wait_problem("NotGranted"), &["serviceaccounts"]);
    t.script("other", json!({ "children": [{ "apply": config_map("other", "1") }] })).wait_ready();
    assert!(t.config_map("a").exists());
    assert!(!t.config_map("b").exists() && !Object::of(&account, &t.name).exists());
}
