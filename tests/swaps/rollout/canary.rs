//! Parents move in steps, and move back.

use std::thread;

use rehook_tests::*;

use super::fleet::*;

#[test]
fn the_default_steps_move_a_tenth_then_half_then_all_of_the_changed_parents() {
    let t = Fleet::start(10, |name| gated(name, "new"));
    for name in ["same-a", "same-b", "same-c"] {
        t.script(name, holding(name, "same")).wait_ready();
    }

    t.swap_to("new");

    for (step, count) in [(1, 1), (2, 5), (3, 10)] {
        assert_eq!(t.wait_step(2, step)["canary"]["steps"][step as usize - 1]["parents"], count);
        t.wait_holding("new", count);
        t.parents.iter().for_each(|parent| t.pass(parent));
        let moved = t.holding("new");
        assert_eq!((moved.len(), t.plugin().at("/status/active/config/variant")), (count, Value::Null));
        moved.into_iter().for_each(|parent| t.open(parent));
    }
    assert_eq!(t.wait_phase(2, "Promoted")["rehearsal"]["unchanged"], 3);
}

#[test]
fn pods_that_never_become_ready_reach_only_the_first_step_and_are_rolled_back() {
    let running = |name: &str, image: &str| {
        let labels = json!({ "app": name });
        let pod =
            json!({ "metadata": { "labels": labels }, "spec": { "containers": [{ "name": "app", "image": image }] } });
        json!([{ "apply": {
            "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": name },
            "spec": { "selector": { "matchLabels": labels }, "template": pod },
        } }])
    };
    let t = Fleet::with_specs(json!({ "manages": [kind("apps/v1", "Deployment", "deployments")] }), 4, |name| {
        let mut new = running(name, "shop:never-ready");
        new.as_array_mut().unwrap().extend(running(&format!("{name}-extra"), "shop:1").as_array().unwrap().clone());
        json!({ "children": running(name, "shop:1"), "variants": { "new": { "children": new } } })
    });
    let children = || -> Vec<Value> {
        let essence = |mut child: Value| {
            let metadata = &mut child["metadata"];
            // The Deployment controller counts its own rollouts.
            metadata["annotations"]["deployment.kubernetes.io/revision"].take();
            json!([metadata["uid"].take(), metadata["labels"].take(), metadata["annotations"].take(), child["spec"]])
        };
        t.list("apps/v1", "Deployment").into_iter().map(essence).collect()
    };
    let touched = || {
        let revision = "/metadata/annotations/deployment.kubernetes.io~1revision";
        t.parents.iter().filter(|parent| t.deployment(&parent.name).at(revision) != "1")
    };
    let before = children();

    t.swap_to("new");
    let canary = eventually("a parent has moved", || touched().next().ok_or("none has".into()));
    t.deployment(&canary.name).wait_for("/status/unavailableReplicas", 1);
    eventually("it is unready", || ensure(canary.condition("Ready")["status"] == "False", canary.get()));
    t.pass(canary);
    t.set_policy(json!({ "stepTimeoutSeconds": 1 }));

    t.wait_phase(2, "RolledBack");
    assert_mentions(&t.plugin().wait_problem("StepTimedOut"), &["step 1 of 3", &canary.to_string(), "replicas"]);
    eventually("the children are as they were", || ensure(children() == before, json!(children())));
    canary.wait_ready();
    assert_eq!(touched().count(), 1);
}

fn giving_up(name: &str) -> Value {
    json!({ "children": [{ "apply": config_map(name, "new"), "readyWhen": { "failed": "it gave up" } }] })
}

#[test]
fn a_failed_candidate_is_not_retried_until_asked() {
    let t = Fleet::start(1, giving_up);
    t.swap_to("new");
    let failed = t.wait_phase(2, "RolledBack");
    assert_mentions(&t.plugin().wait_problem("StepFailed"), &["/p0", "it gave up"]);
    t.wait_all("old");

    t.open(&t.parents[0]);
    t.host.restart();
    t.let_host_decide();
    assert_eq!(t.plugin().at("/status/rollout"), failed);

    t.ask("retry", &failed);
    t.wait_phase(3, "Promoted");
    t.wait_all("new");
}

#[test]
fn aborting_moves_the_canary_back() {
    let t = Fleet::start(3, |name| gated(name, "new"));
    t.swap_to("new");
    t.wait_holding("new", 1);

    t.ask("abort", &t.wait_step(2, 1));

    t.wait_phase(2, "Aborted");
    t.wait_all("old");
    t.let_host_decide();
    assert_eq!(t.plugin().at("/status/rollout/number"), 2);
}

#[test]
fn a_newer_candidate_supersedes_one_in_flight() {
    let t = Fleet::start(3, |name| gated(name, "new"));
    for parent in &t.parents {
        parent.set("/spec/variants/newer", holding(&parent.name, "newer"));
    }
    t.swap_to("new");
    t.wait_holding("new", 1);

    t.swap_to("newer");

    t.wait_phase(3, "Promoted");
    t.wait_all("newer");
    assert_eq!(t.plugin().at("/status/history/1/phase"), "Superseded");
}

#[test]
fn naming_the_serving_revision_again_ends_a_rollout() {
    let t = Fleet::start(2, |name| gated(name, "new"));
    t.swap_to("new");
    t.wait_holding("new", 1);

    t.plugin().patch(json!({ "spec": { "config": { "variant": null } } }));

    t.wait_phase(2, "Superseded");
    t.wait_all("old");
    t.plugin().wait_ready();
}

#[test]
fn a_bad_candidate_does_not_pass_on_the_damage_that_the_one_before_it_did() {
    let t = Fleet::start(1, |name| gated(name, "new"));
    let parent = &t.parents[0];
    parent.set("/spec/variants/newer", giving_up("p0"));
    t.swap_to("new");
    t.wait_holding("new", 1);
    // As with real pods, moving back does not make it ready at once.
    parent.set("/spec/children", gated("p0", "old")["children"].take());
    t.pass(parent);

    t.swap_to("newer");

    let waiting = t.wait_rollout(3, "waiting", |rollout| rollout["problem"]["reason"] == "Waiting");
    assert_mentions(message(&waiting), &["recovering", "/p0"]);
    parent.set("/spec/children/0/readyWhen", json!("ready"));
    assert_eq!(t.wait_phase(3, "RolledBack")["problem"]["reason"], "StepFailed");
}

#[test]
fn parents_that_are_edited_all_through_20_swaps_end_up_right() {
    // Each edit also renames a second child, so that pruning is under way throughout.
    let spec = |name: &str, edit: usize| {
        let script = |variant: &str| {
            let children = [name.to_owned(), format!("{name}-{edit}")];
            json!({ "children": children.map(|name| json!({ "apply": config_map(&name, &format!("{variant}-{edit}")) })) })
        };
        json!({ "children": script("old")["children"], "variants": { "odd": script("odd"), "even": script("even") } })
    };
    let t = Fleet::with_specs(json!({}), 4, |name| spec(name, 0));
    t.set_policy(json!({ "steps": [50] }));
    let digests = [t.store_copy("a"), t.store_copy("b")];

    let edits = thread::scope(|scope| {
        let swapper = scope.spawn(|| {
            for swap in 1..=20 {
                let (digest, variant) = (&digests[swap % 2], ["even", "odd"][swap % 2]);
                t.plugin()
                    .patch(json!({ "spec": { "module": { "digest": digest }, "config": { "variant": variant } } }));
                t.wait_phase(swap as u64 + 1, "Promoted");
            }
        });
        let mut edits = 0;
        while !swapper.is_finished() {
            edits += 1;
            for parent in &t.parents {
                parent.set("/spec", spec(&parent.name, edits));
            }
            t.parents[edits % t.parents.len()].wait_ready();
        }
        edits
    });

    let value = format!("even-{edits}");
    t.wait_all(&value);
    let names = t.list("v1", "ConfigMap").into_iter().map(|map| json!([map["metadata"]["name"], map["data"]["value"]]));
    let expected = t.parents.iter().flat_map(|it| [it.name.clone(), format!("{}-{edits}", it.name)]);
    assert_eq!(
        names.filter(|pair| pair[0] != "kube-root-ca.crt").collect::<Vec<_>>(),
        expected.map(|name| json!([name, value])).collect::<Vec<_>>()
    );
}
