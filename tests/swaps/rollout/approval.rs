//! Nothing is deleted on a candidate's word alone.

use rehook_tests::*;

use super::fleet::*;

#[test]
fn a_renamed_child_is_held_and_proceeds_once_approved() {
    let t = Fleet::start(2, renamed);

    let writes = t.plugin_writes_during(|| {
        t.swap_to("new");
        t.wait_phase(2, "Held");
    });
    assert_eq!(writes, NO_WRITES);
    assert_mentions(&t.plugin().wait_problem("NeedsApproval"), &["loses ConfigMap", "rehook rollout approve"]);
    let held = t.wait_phase(2, "Held");
    assert_eq!(held["rehearsal"]["destructive"], 2);

    t.ask("approve", &held);

    t.wait_phase(2, "Promoted");
    for name in ["p0", "p1"] {
        assert!(!t.config_map(name).exists() && t.config_map(&format!("{name}-renamed")).exists());
    }
}

#[test]
fn an_approval_holds_for_its_own_rollout_only() {
    let t = Fleet::start(1, renamed);
    t.swap_to("new");
    let first = t.wait_phase(2, "Held");

    // The approval arrives together with another module.
    t.plugin().patch(json!({
        "metadata": { "annotations": { "rehook.dev/approve": first["id"] } },
        "spec": { "module": { "digest": t.store_copy("a") } },
    }));
    t.wait_phase(3, "Held");
    t.plugin().set("/spec/module", first["candidate"]["module"].clone());
    t.wait_phase(4, "Held");

    t.let_host_decide();
    assert_eq!(t.plugin().at("/status/rollout/phase"), "Held");
    assert!(t.config_map("p0").exists() && !t.config_map("p0-renamed").exists());
}

/// Two parents in rollout 2, which is held in its second step. Gives the one that has moved, and the one at risk.
pub fn held_in_a_step() -> (Fleet, Object, Object) {
    let t = Fleet::start(2, |name| gated(name, "new"));
    t.swap_to("new");
    assert_eq!(t.wait_step(2, 1)["rehearsal"]["destructive"], 0);
    let (moved, at_risk) = (t.wait_holding("new", 1)[0].clone(), t.holding("old")[0].clone());

    at_risk.set("/spec/variants/new", renamed(&at_risk.name));
    at_risk.wait_ready();
    t.open(&moved);

    assert_eq!(t.wait_phase(2, "Held")["canary"]["step"], 2);
    (t, moved, at_risk)
}

#[test]
fn a_deletion_that_only_shows_on_a_real_call_is_held() {
    let (t, _, at_risk) = held_in_a_step();
    let (child, held) = (t.config_map(&at_risk.name), t.wait_phase(2, "Held"));
    assert_mentions(message(&held), &[&format!("loses {child}")]);

    at_risk.set("/spec/children/0/apply/data/value", json!("still served"));
    child.wait_for("/data/value", "still served");

    t.ask("approve", &held);
    t.wait_phase(2, "Promoted");
    assert!(!child.exists());
}

#[test]
fn a_deletion_that_the_serving_module_would_make_too_needs_no_approval() {
    let t = Fleet::start(1, |name| gated(name, "new"));
    t.swap_to("new");
    t.wait_holding("new", 1);

    let mut spec = holding("other", "old");
    spec["variants"] = json!({ "new": holding("other", "new") });
    t.parents[0].set("/spec", spec);

    t.wait_phase(2, "Promoted");
    assert!(!t.config_map("p0").exists());
}

#[test]
fn immediate_mode_neither_rehearses_nor_holds() {
    let t = Fleet::start(3, |name| gated(&format!("{name}-renamed"), "new"));
    t.set_policy(json!({ "mode": "Immediate" }));

    t.swap_to("new");

    assert_eq!(t.wait_phase(2, "Promoted")["rehearsal"], Value::Null);
    for parent in &t.parents {
        t.config_map(&parent.name).wait_gone();
        t.config_map(&format!("{}-renamed", parent.name)).wait_exists();
    }
}

#[test]
fn a_child_that_would_be_recreated_is_held() {
    let immutable = |value| {
        let mut manifest = config_map("p0", value);
        manifest["immutable"] = json!(true);
        json!([{ "apply": manifest, "recreate": true }])
    };
    let spec = json!({ "children": immutable("old"), "variants": { "new": { "children": immutable("new") } } });
    let t = Fleet::with_specs(json!({}), 1, |_| spec.clone());
    let uid = t.config_map("p0").uid();

    t.swap_to("new");
    let held = t.wait_phase(2, "Held");
    assert_eq!(t.config_map("p0").uid(), uid);

    t.ask("approve", &held);
    t.wait_phase(2, "Promoted");
    t.wait_all("new");
    assert_ne!(t.config_map("p0").uid(), uid);
}
