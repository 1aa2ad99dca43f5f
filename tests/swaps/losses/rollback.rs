//! A rollback takes away what only the candidate made, unless that holds data.

use rehook_tests::*;

use super::{swapping, wait_held};
use crate::rollout::fleet::*;

fn failing() -> Value {
    json!({ "apply": config_map("workload", "new"), "readyWhen": { "failed": "its pods crash" } })
}

#[test]
fn it_lets_go_of_what_was_adopted_and_deletes_what_was_made() {
    let adopted = json!({ "apply": { "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "by-hand" } }, "adopt": true });
    let generated = |keys| json!({ "apply": secret("s"), "passwords": keys });
    let old = json!({ "children": [generated(json!({ "a": 8 }))] });
    let new = json!({ "children": [adopted, generated(json!({ "a": 8, "b": 8 })), failing()] });
    let t = swapping(json!({}), old, new);
    let (by_hand, values) = (t.apply(config_map("by-hand", "precious")), t.secret("s").at("/data"));
    let uid = by_hand.uid();

    t.swap_to("new");

    t.wait_phase(2, "RolledBack");
    t.parents[0].wait_ready();
    t.config_map("workload").wait_gone();
    by_hand.wait_for("/metadata/ownerReferences", Value::Null);
    assert_eq!((by_hand.uid(), by_hand.at("/data/value")), (uid, json!("precious")));
    assert_eq!(t.secret("s").at("/data"), values);
}

#[test]
fn it_keeps_a_volume_that_the_candidate_made_even_across_a_restart() {
    let claim = json!({
        "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": { "name": "data" },
        "spec": { "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": "1Gi" } } },
    });
    let mut spec = holding("p0", "old");
    spec["variants"] = json!({ "new": gated("p0", "new") });
    spec["variants"]["new"]["children"].as_array_mut().unwrap().push(json!({ "apply": claim, "disposal": "delete" }));
    let manages =
        [kind("v1", "ConfigMap", "configmaps"), kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims")];
    let t = Fleet::with_specs(json!({ "manages": manages }), 1, |_| spec.clone());
    t.swap_to("new");
    let volume = t.object("v1", "PersistentVolumeClaim", "data");
    volume.wait_exists();

    t.host.kill();
    t.ask("abort", &t.wait_step(2, 1));
    t.host.start();

    t.wait_all("old");
    let released = volume.wait_for("/metadata/ownerReferences", Value::Null);
    assert_eq!(released["metadata"]["deletionTimestamp"], Value::Null);
}

#[test]
fn a_child_that_going_back_would_recreate_waits_for_an_approval_while_the_rest_goes_back() {
    let with = |value, immutable| {
        let mut manifest = config_map("frozen", value);
        manifest["immutable"] = json!(immutable);
        json!({ "apply": manifest, "recreate": true })
    };
    let old = json!({ "children": [with("old", false), { "apply": config_map("workload", "old") }] });
    let t = swapping(json!({}), old, json!({ "children": [with("new", true), failing()] }));
    let uid = t.config_map("frozen").uid();

    t.swap_to("new");

    t.wait_phase(2, "RolledBack");
    assert_mentions(&wait_held(&t), &["frozen (recreated)"]);
    t.config_map("workload").wait_for("/data/value", "old");
    t.parents[0].wait_problem("NeedsApproval");
    assert_eq!(t.config_map("frozen").uid(), uid);

    t.rehook(&["rollout", "approve", &t.name]).ok();
    t.config_map("frozen").wait_for("/data/value", "old");
}

#[test]
fn a_parent_that_falls_back_within_the_canary_is_guarded_as_in_a_rollback() {
    let t = Fleet::start(1, |name| gated(name, "new"));
    t.swap_to("new");
    t.wait_holding("new", 1);

    // The serving module has no use for the child any more, and the candidate fails.
    let mut spec = holding("other", "old");
    spec["variants"] = json!({ "new": { "fail": { "reason": "Broken" } } });
    t.parents[0].set("/spec", spec);

    t.wait_phase(2, "RolledBack");
    assert_mentions(&wait_held(&t), &["/p0"]);
    assert!(t.config_map("p0").exists() && t.config_map("other").exists());
}
