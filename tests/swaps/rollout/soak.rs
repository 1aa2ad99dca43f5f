//! A step that changed a workload has to last, and a rollout can wait between steps.

use rehook_tests::*;

use super::fleet::*;

fn running(name: &str, image: &str, value: &str) -> Value {
    let pod = json!({ "metadata": { "labels": { "app": name } }, "spec": { "containers": [{ "name": "app", "image": image }] } });
    let deployment = json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": name },
        "spec": { "replicas": 0, "selector": { "matchLabels": { "app": name } }, "template": pod },
    });
    json!({ "children": [{ "apply": deployment }, { "apply": config_map(name, value) }] })
}

/// With a soak that no test outlasts.
fn fleet(count: usize, new_image: &str) -> Fleet {
    let manages = [kind("v1", "ConfigMap", "configmaps"), kind("apps/v1", "Deployment", "deployments")];
    let t = Fleet::with_specs(json!({ "manages": manages }), count, |name| {
        let mut spec = running(name, "app:1", "old");
        spec["variants"] = json!({ "new": running(name, new_image, "new") });
        spec
    });
    t.set_policy(json!({ "soakSeconds": 100_000 }));
    t
}

#[test]
fn a_workload_that_fails_after_it_was_ready_reaches_no_other_parent() {
    let t = fleet(3, "app:2");
    t.swap_to("new");
    t.wait_rollout(2, "soaking", |rollout| rollout["problem"]["reason"] == "Soaking");
    let moved = t.wait_holding("new", 1)[0];

    moved.set("/spec/variants/new/children/0/readyWhen", json!({ "failed": "its pods crash" }));

    assert_eq!(t.wait_phase(2, "RolledBack")["canary"]["step"], 1);
    t.wait_all("old");
}

#[test]
fn the_last_step_soaks_too_and_for_30_seconds_by_default() {
    let t = fleet(1, "app:2");
    t.set_policy(json!({ "soakSeconds": null }));
    t.swap_to("new");

    let soaking = t.wait_rollout(2, "soaking", |rollout| rollout["problem"]["reason"] == "Soaking");

    assert_mentions(message(&soaking), &["30 s"]);
    t.set_policy(json!({ "soakSeconds": 1 }));
    t.wait_phase(2, "Promoted");
}

#[test]
fn a_swap_that_changes_no_workload_waits_for_no_soak_and_one_with_the_same_output_writes_nothing() {
    let t = fleet(2, "app:1");
    let writes = t.plugin_writes_during(|| {
        t.plugin().set("/spec/module/digest", json!(t.store_copy("the same")));
        t.wait_phase(2, "Promoted");
        t.wait_settled();
    });
    assert_eq!(writes, NO_WRITES);

    t.swap_to("new");
    t.wait_phase(3, "Promoted");
}

#[test]
fn a_paused_rollout_takes_one_step_for_each_resume() {
    let t = Fleet::start(4, |name| holding(name, "new"));

    assert_mentions(
        &t.scripted(json!({ "variant": "new" })).args(["--pause"]).fails(),
        &["is paused", "rollout resume"],
    );
    t.host.restart();
    t.let_host_decide();
    t.wait_rollout(2, "paused", |rollout| rollout["problem"]["reason"] == "Paused");
    assert_eq!(t.holding("new").len(), 1);

    assert_mentions(&t.rehook(&["rollout", "resume", &t.name]).fails(), &["step 2 of 3 has passed"]);
    assert_eq!(t.holding("new").len(), 2);
    t.rehook(&["rollout", "resume", &t.name]).ok();
    assert_eq!(t.holding("new").len(), 4);
}
