//! `finalize` runs to its end, once, before any child goes.

use rehook_tests::*;

/// Its hook makes `backup`, and waits until there is a ConfigMap `done`.
fn backed_up(t: &Test) -> Object {
    t.install_scripted(json!({ "finalize": true }));
    let finalize = json!({
        "reads": { "done": { "from": { "get": core_ref("ConfigMap", "done") } } }, "hideAnswers": true,
        "children": [{ "apply": config_map("backup", "1") }], "wait": { "reason": "BackingUp" }, "until": "done",
        "dispose": [[core_ref("ConfigMap", "kept"), "retain"]],
    });
    let children = json!([{ "apply": config_map("kept", "1") }, { "apply": config_map("data", "1"), "stage": 1 }]);
    let parent = t.script("p", json!({ "children": children, "finalize": finalize }));
    parent.wait_ready();
    parent
}

fn delete(t: &Test, cascade: &str) {
    t.kubectl(&["delete", &format!("scripts.{}", t.group()), "p", &format!("--cascade={cascade}"), "--wait=false"])
        .ok();
}

fn wait_for_the_collector_to_finish(t: &Test, parent: &Object) {
    parent.wait_for("/metadata/finalizers", json!([format!("finalizer.rehook.dev/{}", t.name)]));
}

#[test]
fn a_foreground_deletion_takes_nothing_before_the_hook_has_finished() {
    let t = Test::start();
    let parent = backed_up(&t);
    t.wait_for_the_garbage_collector();

    delete(&t, "foreground");

    parent.wait_problem("BackingUp");
    wait_for_the_collector_to_finish(&t, &parent);
    t.host.restart();
    t.pass(&parent);
    assert!(t.config_map("data").exists() && t.config_map("backup").exists());
    t.apply(config_map("done", "1"));
    parent.wait_gone();
    assert!(!t.config_map("data").exists() && !t.config_map("backup").exists());
    assert_eq!(t.config_map("kept").at("/metadata/ownerReferences"), Value::Null);
}

#[test]
fn an_orphaning_or_foreground_deletion_while_no_host_runs_keeps_every_child() {
    for cascade in ["orphan", "foreground"] {
        let t = Test::start();
        let parent = backed_up(&t);
        t.apply(config_map("done", "1"));
        t.wait_for_the_garbage_collector();
        t.host.kill();

        delete(&t, cascade);
        wait_for_the_collector_to_finish(&t, &parent);
        t.host.start();

        parent.wait_gone();
        assert!(t.config_map("data").exists() && t.config_map("kept").exists());
    }
}

#[test]
fn a_hook_that_has_finished_is_not_called_again_and_its_disposals_hold_across_a_restart() {
    let t = Test::start();
    let (parent, data) = (backed_up(&t), t.config_map("data"));
    data.patch(json!({ "metadata": { "finalizers": ["example.com/slow"] } }));
    let done = t.apply(config_map("done", "1"));
    parent.delete();
    assert_mentions(&parent.wait_problem("Waiting"), &["example.com/slow"]);

    t.host.kill();
    done.delete();
    data.patch(json!({ "metadata": { "finalizers": null } }));
    t.host.start();

    parent.wait_gone();
    assert!(!t.config_map("backup").exists());
    assert_eq!(t.config_map("kept").at("/metadata/ownerReferences"), Value::Null);
}

#[test]
fn a_hook_can_prune_while_it_holds_the_parent() {
    let t = Test::start();
    t.install_scripted(json!({ "finalize": true }));
    let finalize = json!({
        "children": [{ "keep": core_ref("ConfigMap", "a") }], "wait": { "reason": "ScalingDown" }, "pruneWhileWaiting": true,
    });
    let children = json!([{ "apply": config_map("a", "1") }, { "apply": config_map("b", "1") }]);
    let parent = t.script("p", json!({ "children": children, "finalize": finalize }));
    parent.wait_ready();

    parent.delete();

    parent.wait_problem("ScalingDown");
    assert!(t.config_map("a").exists() && !t.config_map("b").exists());
}

#[test]
fn after_an_uninstall_the_children_go_with_their_parent_again() {
    for has_host in [true, false] {
        let t = Test::start();
        let parent = backed_up(&t);
        if !has_host {
            t.host.kill();
        }

        t.uninstall().ok();
        parent.delete();

        t.config_map("data").wait_gone();
    }
}

#[test]
fn a_parent_that_leaves_the_selection_takes_its_children_along_when_it_is_deleted() {
    let t = Test::start();
    let parent = backed_up(&t);

    t.plugin().patch(json!({ "spec": { "parents": { "selector": "tier=gold" } } }));
    parent.wait_for("/metadata/finalizers", Value::Null);
    parent.delete();

    t.config_map("data").wait_gone();
}
