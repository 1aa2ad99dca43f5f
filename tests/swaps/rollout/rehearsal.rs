//! What running both modules against the live parents finds.

use rehook_tests::*;

use super::fleet::*;

fn counts(rollout: &Value) -> Value {
    ["unchanged", "changed", "destructive", "newlyFailing", "unchecked"]
        .map(|key| rollout["rehearsal"][key].clone())
        .into()
}

#[test]
fn a_trap_on_one_parent_in_200_is_rejected_with_no_write() {
    let t =
        Fleet::start(200, |name| if name == "p137" { json!({ "misbehave": "panic" }) } else { holding(name, "new") });

    let writes = t.plugin_writes_during(|| {
        t.swap_to("new");
        t.wait_phase(2, "Rejected");
    });

    assert_eq!(writes, NO_WRITES);
    assert_eq!(counts(&t.plugin().at("/status/rollout")), json!([0, 199, 0, 1, 0]));
    assert_mentions(&t.plugin().wait_problem("NewlyFailing"), &["/p137", "HookTrapped"]);
    assert_eq!(t.holding("old").len(), 200);
}

#[test]
fn a_module_with_the_same_output_writes_nothing() {
    let t = Fleet::start(5, |name| holding(name, "old"));
    let digest = t.store_copy("a");

    let writes = t.plugin_writes_during(|| {
        t.plugin().set("/spec/module/digest", json!(digest));
        t.wait_phase(2, "Promoted");
        t.parents.iter().for_each(|parent| t.pass(parent));
    });

    assert_eq!(writes, NO_WRITES);
    assert_eq!(t.plugin().at("/status/activeDigest"), digest);
    assert_eq!(counts(&t.plugin().at("/status/rollout")), json!([5, 0, 0, 0, 0]));
}

#[test]
fn a_new_finalizer_counts_as_a_change() {
    let t = Fleet::start(1, |name| holding(name, "old"));

    t.install_scripted(json!({ "finalize": true }));

    assert_eq!(counts(&t.wait_phase(2, "Promoted")), json!([0, 1, 0, 0, 0]));
    t.parents[0].wait("has a finalizer", |parent| parent["metadata"]["finalizers"][0].is_string());
}

#[test]
fn a_child_that_the_dry_run_refuses_rejects_the_candidate() {
    let t = Fleet::start(2, |name| {
        let mut script = holding(name, "new");
        if name == "p1" {
            script["children"][0]["apply"]["data"]["not a key"] = json!("");
        }
        script
    });

    let writes = t.plugin_writes_during(|| {
        t.swap_to("new");
        t.wait_phase(2, "Rejected");
    });

    assert_eq!(writes, NO_WRITES);
    assert_mentions(&t.plugin().wait_problem("NewlyFailing"), &["/p1", "ChildRejected", "not a key"]);
}

#[test]
fn children_whose_namespace_or_crd_is_still_to_come_are_unchecked() {
    let t = Fleet::with_specs(json!({ "clusterScoped": true }), 0, |_| Value::Null);
    let (group, namespace) = (format!("parts.{}", t.group()), format!("{}-next", t.name));
    let mut widgets = kind(&format!("{group}/v1"), "Widget", "widgets");
    widgets["optional"] = json!(true);
    let manages = json!([
        kind("v1", "ConfigMap", "configmaps"),
        kind("v1", "Namespace", "namespaces"),
        kind("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions"),
        widgets,
    ]);
    let object = |api_version: &str, kind: &str, namespace: &str| json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": "late", "namespace": namespace } });
    let late = [object("v1", "ConfigMap", &namespace), object(&format!("{group}/v1"), "Widget", &t.name)];
    let early =
        [json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": namespace } }), widget_crd(&group)];
    for (index, (early, late)) in early.iter().zip(&late).enumerate() {
        let children = json!([{ "apply": early }, { "apply": late, "stage": 1 }]);
        t.script(&format!("p{index}"), json!({ "variants": { "new": { "children": children } } })).wait_ready();
    }

    t.install_scripted(json!({ "clusterScoped": true, "manages": manages, "variant": "new" }));

    assert_eq!(counts(&t.wait_phase(2, "Promoted")), json!([0, 2, 0, 0, 2]));
    assert!(late.iter().all(|manifest| Object::of(manifest, "").exists()));
}

#[test]
fn parents_that_already_fail_or_are_unready_do_not_hold_a_rollout_up() {
    let t = Fleet::start(1, |name| holding(name, "new"));
    let failing = |reason| json!({ "fail": { "reason": reason }, "permanent": true });
    let refused = |value| holding("Not_A_Name", value);
    let unwell = [
        ("failing", failing("Before"), failing("After")),
        ("refused", refused("old"), refused("new")),
        ("unready", gated("unready", "old"), gated("unready", "new")),
    ];
    for (name, mut spec, new) in unwell {
        spec["variants"] = json!({ "new": new });
        let parent = t.script(name, spec);
        parent.wait_for("/status/observedGeneration", 1);
        assert_eq!(parent.condition("Ready")["status"], "False");
    }

    t.swap_to("new");

    assert_eq!(t.wait_phase(2, "Promoted")["rehearsal"]["newlyFailing"], 0);
    assert_eq!(t.config_map("unready").at("/data/value"), "new");
    t.wait_all("new");
}

#[test]
fn the_status_stays_small_however_many_parents_fail_and_however_loudly() {
    let t = Fleet::start(30, |_| json!({ "fail": { "reason": "Loud", "message": "é".repeat(5000) } }));

    t.swap_to("new");

    let found = &t.wait_phase(2, "Rejected")["rehearsal"];
    assert_eq!((&found["newlyFailing"], found["examples"].as_array().map(Vec::len)), (&json!(30), Some(10)));
    let bytes = t.plugin().at("/status").to_string().len();
    assert!(bytes < 20_000, "{bytes} bytes");
}

#[test]
fn a_serving_module_that_cannot_be_loaded_can_be_replaced_though_a_parent_was_failing() {
    let t = Fleet::start(1, |name| holding(name, "new"));
    t.script("failing", json!({ "fail": { "reason": "Always" }, "permanent": true })).wait_problem("Always");
    t.host.kill();
    for piece in rehook_controller::stored::pieces(&t.name, &modules::bytes("scripted")).unwrap() {
        Object::of(&piece, "").delete();
    }
    t.host.start();
    t.plugin().wait_for("/status/conditions/0/reason", "ModuleUnavailable");

    t.plugin().patch(json!({ "spec": { "module": { "digest": t.store_copy("a") }, "config": { "variant": "new" } } }));

    t.wait_phase(2, "Promoted");
    t.wait_all("new");
}
