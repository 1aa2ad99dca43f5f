//! Losses that no rehearsal of two modules could show.

use rehook_tests::*;

use super::{diff, wait_held};
use crate::rollout::fleet::*;

/// Has these children, and prunes nothing while the ConfigMap `source` is missing.
fn awaiting(children: &[&str]) -> Value {
    json!({
        "reads": { "source": { "from": { "get": core_ref("ConfigMap", "source") } } },
        "hideAnswers": true,
        "wait": { "reason": "SourceMissing" },
        "until": "source",
        "children": children.iter().map(|name| json!({ "apply": config_map(name, "1") })).collect::<Value>(),
    })
}

/// The parent has `kept` and `dropped`, and waits. The variants `new` and `newer` have no use for `dropped`.
fn waiting() -> (Test, Object) {
    let t = Test::start();
    t.install_scripted(json!({}));
    let source = t.apply(config_map("source", ""));
    let mut spec = awaiting(&["kept", "dropped"]);
    spec["variants"] = json!({ "new": awaiting(&["kept"]), "newer": awaiting(&["kept"]) });
    let parent = t.script("p", spec);
    parent.wait_ready();
    source.delete();
    parent.wait_problem("SourceMissing");
    (t, parent)
}

#[test]
fn a_parent_that_waited_through_two_swaps_and_a_restart_loses_nothing_until_that_is_approved() {
    let (t, parent) = waiting();
    t.install_scripted(json!({ "variant": "new" }));
    t.install_scripted(json!({ "variant": "newer" }));
    t.host.restart();

    t.apply(config_map("source", ""));

    assert_mentions(&parent.wait_problem("NeedsApproval"), &["dropped", "rehook rollout approve"]);
    assert_mentions(&wait_held(&t), &["dropped"]);
    assert_eq!(t.plugin().condition("Stalled")["reason"], "NeedsApproval");
    assert_mentions(&t.rehook(&["rollout", "status", &t.name]).fails(), &["dropped"]);
    assert!(t.config_map("dropped").exists());

    t.rehook(&["rollout", "approve", &t.name]).ok();
    parent.wait_ready();
    assert!(!t.config_map("dropped").exists());
    t.plugin().wait_for("/status/unproven", Value::Null);
}

#[test]
fn a_loss_that_is_held_is_no_excuse_for_the_next_swap_and_ends_with_an_undo() {
    let (t, parent) = waiting();
    t.install_scripted(json!({ "variant": "new" }));
    t.apply(config_map("source", ""));
    wait_held(&t);

    assert_mentions(&t.scripted(json!({ "variant": "newer" })).fails(), &["is held", "dropped"]);

    t.install_scripted(json!({}));
    parent.wait_ready();
    assert!(t.config_map("dropped").exists());
}

#[test]
fn what_the_old_module_would_delete_too_needs_no_approval_after_the_promotion() {
    let (t, parent) = waiting();
    t.install_scripted(json!({ "variant": "new" }));

    parent.set("/spec/children", awaiting(&["kept"])["children"].take());
    t.apply(config_map("source", ""));

    parent.wait_ready();
    assert!(!t.config_map("dropped").exists());
}

#[test]
fn an_install_over_children_that_exist_is_rehearsed() {
    let t = Fleet::start(2, renamed);
    t.uninstall().ok();
    t.install_scripted(json!({}));
    t.uninstall().ok();

    assert_mentions(&diff(&t, json!({ "variant": "new" })).output().stdout, &["loses ConfigMap", "--approve loss-"]);
    assert_mentions(&t.scripted(json!({ "variant": "new" })).fails(), &["is held", "Nothing serves yet"]);
    assert_eq!(t.holding("old").len(), 2);

    t.rehook(&["rollout", "approve", &t.name]).ok();
    t.wait_holding("old", 0);
}

#[test]
fn a_parent_that_waited_through_a_reinstall_is_guarded_too() {
    let (t, parent) = waiting();
    t.uninstall().ok();
    t.install_scripted(json!({ "variant": "new" }));

    t.apply(config_map("source", ""));

    parent.wait_problem("NeedsApproval");
    assert!(t.config_map("dropped").exists());
}

#[test]
fn a_parent_that_was_not_selected_during_a_swap_is_guarded_when_it_returns() {
    let t = Fleet::start(1, renamed);
    t.scripted(json!({})).args(["--selector", "never"]).ok();
    t.install_scripted(json!({ "variant": "new" }));

    t.scripted(json!({ "variant": "new" })).args(["--selector", ""]).ok();

    t.parents[0].wait_problem("NeedsApproval");
    assert!(t.config_map("p0").exists());
}

#[test]
fn a_parent_that_is_edited_while_it_is_suspended_is_guarded_when_it_resumes() {
    let t = Fleet::start(1, |name| holding(name, "old"));
    let parent = &t.parents[0];
    let suspend = |value| parent.patch(json!({ "metadata": { "annotations": { "rehook.dev/suspend": value } } }));
    suspend("true");
    parent.wait_problem("Suspended");
    t.install_scripted(json!({ "variant": "new" }));

    parent.set("/spec/variants/new", renamed("p0"));
    suspend("false");

    parent.wait_problem("NeedsApproval");
    assert!(t.config_map("p0").exists());
}

#[test]
fn that_the_first_module_never_knew_a_child_is_no_excuse_to_delete_what_the_second_made() {
    let (t, parent) = waiting();
    parent.set("/spec/variants/new", awaiting(&["kept", "dropped", "added"]));
    parent.set("/spec/variants/newer", awaiting(&["kept", "dropped"]));
    t.install_scripted(json!({ "variant": "new" }));
    t.config_map("added").wait_exists();
    t.install_scripted(json!({ "variant": "newer" }));

    t.apply(config_map("source", ""));

    assert_mentions(&parent.wait_problem("NeedsApproval"), &["added"]);
}

#[test]
fn a_canary_that_cannot_see_its_parents_does_not_pass() {
    let t = Fleet::on(
        Test::behind_proxy(&[]),
        json!({}),
        2,
        |name| json!({ "children": holding(name, "old")["children"], "variants": { "new": gated(name, "new") } }),
    );
    t.swap_to("new");
    t.wait_holding("new", 1);
    t.host.kill();

    let _denial = t.proxy().inject(|request| request.resource == "scripts", Fault::Answer(403));
    t.set_policy(json!({ "stepTimeoutSeconds": 1 }));
    t.host.start();

    assert_mentions(message(&t.wait_phase(2, "RolledBack")), &["the parents cannot be seen"]);
}
