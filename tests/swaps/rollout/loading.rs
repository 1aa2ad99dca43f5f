//! How a rollout starts, and what it needs first.

use rehook_tests::*;

use super::fleet::*;

#[test]
fn an_install_a_config_change_and_an_edit_of_the_module_take_the_same_road() {
    let t = Fleet::start(1, renamed);

    assert_mentions(&t.scripted(json!({ "variant": "new" })).fails(), &["held", "approve"]);
    let installed = t.wait_phase(2, "Held");
    t.plugin().patch(json!({ "spec": { "config": { "version": "2.0.0" } } }));
    let configured = t.wait_phase(3, "Held");
    t.plugin().set("/spec/module/digest", json!(t.store_copy("a")));
    let edited = t.wait_phase(4, "Held");

    assert_eq!(installed["rehearsal"]["destructive"], 1);
    assert_eq!([&configured["rehearsal"], &edited["rehearsal"]], [&installed["rehearsal"]; 2]);
    assert!(t.config_map("p0").exists());
}

#[test]
fn missing_rights_and_crds_are_listed_and_the_rollout_goes_ahead_when_they_arrive() {
    let t = Fleet::start(1, |name| holding(name, "new"));
    let (plugin, group) = (t.plugin(), format!("parts.{}", t.group()));
    let config = json!({ "variant": "new", "reads": [kind(&format!("{group}/v1"), "Widget", "widgets")] });

    plugin.patch(json!({ "spec": { "config": config } }));
    assert_mentions(&plugin.wait_problem("MissingRights"), &["spec.grants lacks", "widgets", "is not served"]);
    t.parents[0].set("/spec/children/0/apply/data/value", json!("still served"));
    t.wait_all("still served");

    let manifest = t.manifest(&modules::path("scripted")).args(t.scripted_flags(config)).ok();
    Run::kubectl(["apply", "--server-side", "--force-conflicts", "-f", "-"]).stdin(&manifest).ok();
    assert_mentions(&plugin.wait_problem("MissingKinds"), &["Widget", "is not served"]);
    assert_eq!(plugin.condition("Ready")["status"], "True");

    t.apply(widget_crd(&group));
    t.wait_phase(4, "Promoted");
    t.wait_all("new");
}

#[test]
fn rights_are_only_added_before_promotion() {
    let reading = |name, plural| json!([kind("v1", name, plural)]);
    let t = Fleet::with_specs(
        json!({ "reads": reading("Service", "services") }),
        1,
        |name| json!({ "children": holding(name, "old")["children"], "variants": { "new": renamed(name) } }),
    );
    let account = format!("--as={}", rehook_core::names::account_user(&t.name));
    let may_list = |plural| t.kubectl(&["auth", "can-i", "list", plural, &account]).output().code == Some(0);
    let wait_granted = |expected: [bool; 2]| {
        eventually("the rights are as expected", || {
            ensure(["services", "pods"].map(may_list) == expected, "they are not")
        })
    };
    let config = json!({ "variant": "new", "reads": reading("Pod", "pods") });
    wait_granted([true, false]);

    t.scripted(config).fails();
    wait_granted([true, true]);

    t.ask("approve", &t.wait_phase(2, "Held"));
    t.wait_phase(2, "Promoted");
    wait_granted([false, true]);
}
