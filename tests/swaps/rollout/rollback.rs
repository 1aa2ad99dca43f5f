//! A candidate's rights last until what it made is gone.

use rehook_tests::*;

use super::fleet::*;

/// Under the variant `new` each parent gains a ServiceAccount, whose readiness is as given.
fn gaining_a_kind(ready_when: Value) -> (Fleet, Value) {
    let t = Fleet::start(8, |name| {
        let account = json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": { "name": name } });
        json!({ "children": [{ "apply": config_map(name, "new") }, { "apply": account, "readyWhen": ready_when }] })
    });
    t.set_policy(json!({ "steps": [100] }));
    let manages = [kind("v1", "ConfigMap", "configmaps"), kind("v1", "ServiceAccount", "serviceaccounts")];
    (t, json!({ "variant": "new", "manages": manages }))
}

#[track_caller]
fn assert_no_trace(t: &Fleet) {
    t.wait_all("old");
    for parent in &t.parents {
        assert!(!t.object("v1", "ServiceAccount", &parent.name).exists(), "{parent} keeps the candidate's child");
    }
    assert!(!t.plugin().at("/spec/grants").to_string().contains("serviceaccounts"));
}

#[test]
fn a_failed_install_prunes_children_of_a_new_kind_before_it_takes_back_the_right_to_them() {
    let (t, config) = gaining_a_kind(json!({ "failed": "it gave up" }));

    assert_mentions(&t.scripted(config).fails(), &["rolled back", "ServiceAccount", "it gave up"]);

    assert_no_trace(&t);
}

#[test]
fn reverting_the_config_and_the_grants_in_one_edit_still_prunes_children_of_a_new_kind() {
    let (t, config) = gaining_a_kind(json!({ "pending": "the gate is shut" }));
    let spec = t.plugin().at("/spec");
    let manifest = t.manifest(&modules::path("scripted")).args(t.scripted_flags(config)).ok();
    Run::kubectl(["apply", "--server-side", "--force-conflicts", "-f", "-"]).stdin(&manifest).ok();
    for parent in &t.parents {
        t.object("v1", "ServiceAccount", &parent.name).wait_exists();
    }

    t.plugin().set("/spec", spec);

    t.plugin().wait_ready();
    assert_no_trace(&t);
}
