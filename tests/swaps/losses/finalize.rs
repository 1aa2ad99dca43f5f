//! What a parent's deletion would do is rehearsed too.

use rehook_tests::*;

use super::{diff, swapping, wait_held, with_secrets};
use crate::rollout::fleet::*;

fn with_finalize(script: Value) -> Value {
    let mut spec = holding("data", "precious");
    spec["finalize"] = script;
    spec
}

fn backup(value: &str) -> Value {
    json!({ "children": [{ "apply": config_map("backup", value) }], "wait": { "reason": "BackingUp" } })
}

fn fleet(new: Value) -> Fleet {
    swapping(json!({ "finalize": true }), with_finalize(backup("1")), with_finalize(new))
}

#[test]
fn a_release_that_drops_the_hook_is_held_also_for_a_parent_that_is_being_deleted() {
    let t = fleet(backup("1"));
    t.parents[0].delete();
    t.parents[0].wait_problem("BackingUp");

    let shown = diff(&t, with_secrets(json!({}))).output();
    assert!(shown.code == Some(1) && shown.stdout.contains("loses its finalize hook"), "{shown}");
    assert_mentions(&t.scripted(with_secrets(json!({}))).fails(), &["is held", "its finalize hook"]);

    t.pass(&t.parents[0]);
    assert!(t.config_map("data").exists());
}

#[test]
fn a_hook_that_no_longer_waits_is_held_and_one_that_fails_is_rejected() {
    let t = fleet(json!({}));
    t.swap_to("new");
    assert_mentions(&wait_held(&t), &["wait for BackingUp"]);

    let t = fleet(json!({ "fail": { "reason": "Broken", "message": "it cannot back up" } }));
    t.swap_to("new");
    assert_mentions(message(&t.wait_phase(2, "Rejected")), &["its finalize hook", "it cannot back up"]);
}

#[test]
fn a_hook_that_only_differs_shows_in_diff() {
    let (t, config) = (fleet(backup("2")), with_secrets(json!({ "finalize": true, "variant": "new" })));

    assert_mentions(&diff(&t, config.clone()).output().stdout, &["1 parent changed", "+      value: \"2\""]);

    t.install_scripted(config);
    assert!(!t.config_map("backup").exists());
}

#[test]
fn a_hook_that_would_delete_a_retained_child_after_its_wait_is_held() {
    let retaining = |finalize| json!({ "children": [{ "apply": config_map("data", "1"), "disposal": "retain" }], "finalize": finalize });
    let mut deleting = backup("1");
    deleting["dispose"] = json!([[core_ref("ConfigMap", "data"), "delete"]]);
    let t = swapping(json!({ "finalize": true }), retaining(backup("1")), retaining(deleting));

    t.swap_to("new");

    assert_mentions(&wait_held(&t), &["data (once the parent is deleted)"]);
}

#[test]
fn the_hook_of_a_serving_module_that_cannot_be_loaded_is_missed_too() {
    let t = fleet(backup("1"));
    t.host.kill();
    let selector = format!("--selector=rehook.dev/installed-for={}", t.name);
    Run::kubectl(["delete", "configmaps", "--namespace=rehook-system", &selector]).ok();
    t.host.start();

    let other = t.file("other.wasm", modules::padded(modules::bytes("scripted"), b"another digest"));
    let refusal = t.install(&other).args(t.scripted_flags(with_secrets(json!({})))).fails();

    assert_mentions(&refusal, &["is held", "its finalize hook"]);
}

#[test]
fn a_hook_that_would_prune_before_its_wait_is_over_is_held() {
    let with = |prunes| {
        let finalize = json!({ "wait": { "reason": "BackingUp" }, "allowEmpty": true, "pruneWhileWaiting": prunes });
        json!({ "children": [{ "apply": config_map("data", "1") }], "finalize": finalize })
    };
    let t = super::swapping(json!({ "finalize": true }), with(false), with(true));

    t.swap_to("new");

    assert_mentions(&super::wait_held(&t), &["data (before finalize has ended)"]);
}

#[test]
fn a_selector_that_would_let_a_finalized_parent_go_is_held() {
    let t = Test::start();
    let api_version = format!("{}/v1", t.group());
    let (serves, manifests) = (kind(&api_version, "Widget", "widgets"), [widget_crd(&t.group())]);
    let config = |selector| json!({ "serves": serves, "manifests": manifests, "attach": true, "finalize": true, "selector": selector });
    t.install_scripted(config(""));
    let parent = t.apply(json!({ "apiVersion": api_version, "kind": "Widget", "metadata": { "name": "w" } }));
    parent.wait("is held", |it| it["metadata"]["finalizers"].is_array());

    assert_mentions(&t.scripted(config("backup=yes")).fails(), &["is held", "finalize hook"]);
}
