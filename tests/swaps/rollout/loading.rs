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
    t.wait_phase(3, "Promoted");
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
    let role = t.object("rbac.authorization.k8s.io/v1", "ClusterRole", &format!("rehook:plugin:{}", t.name));
    let granted = || {
        [role.at("/rules"), t.plugin().at("/spec/grants")]
            .map(|rights| ["\"services\"", "\"pods\""].map(|plural| rights.to_string().contains(plural)))
    };
    let config = json!({ "variant": "new", "reads": reading("Pod", "pods") });
    assert_eq!(granted(), [[true, false]; 2]);

    t.scripted(config.clone()).fails();
    assert_eq!(granted(), [[true, true]; 2]);

    t.ask("approve", &t.wait_phase(2, "Held"));
    t.wait_phase(2, "Promoted");
    t.install_scripted(config);
    assert_eq!(granted(), [[false, true]; 2]);
}
