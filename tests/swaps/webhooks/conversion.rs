//! A kind with two versions: using both, dropping one, and removing the plugin.

use rehook_tests::*;

use super::*;

/// A Shelf `a` that was made under the old release and is served by the new one, with a field of each version alone.
fn upgraded() -> Test {
    let t = Test::with_webhooks(&[]);
    shelves(&t, "old").ok();
    t.apply(t.shelf_manifest("v1alpha1", "a", json!({ "size": 3, "legacy": "oak" }))).wait_ready();
    shelves(&t, "new").ok();
    t.shelf("v1", "a").set("/spec/colour", json!("red"));
    t.shelf("v1", "a").wait_ready();
    t
}

/// With no host, the server alone stores an edit whole, and collects the child.
fn assert_stands_alone(t: &Test) {
    t.host.kill();
    let (crd, shelf) = (t.shelf_crd().get(), t.shelf("v1", "a"));
    let versions = crd["spec"]["versions"].as_array().unwrap().iter();
    assert_eq!(Vec::from_iter(versions.filter(|it| it["served"] == true).map(|it| &it["name"])), ["v1"]);
    assert_eq!(
        (&crd["spec"]["conversion"], &crd["status"]["storedVersions"]),
        (&json!({ "strategy": "None" }), &json!(["v1"]))
    );
    assert_eq!(shelf.at("/spec"), json!({ "replicas": 3, "colour": "red" }));
    let edit = t.shelf_manifest("v1", "a", json!({ "replicas": 11 }));
    eventually("the server calls no webhook", || {
        Some(t.try_apply(&edit)).filter(|it| it.code == 200).ok_or("it does".into())
    });
    assert_eq!(shelf.at("/spec"), json!({ "replicas": 11, "colour": "red" }));
    assert_eq!(t.config_map("a").at("/metadata/ownerReferences/0/apiVersion"), edit["apiVersion"]);
    // The collector takes up to 30 s to follow a new version, and would miss a Shelf that went at once.
    t.kubectl(&["delete", &format!("shelves.v1.{}/a", t.group()), "--cascade=foreground", "--wait=false"]).ok();
    t.config_map("a").wait_gone();
}

#[test]
fn a_manifest_moves_to_the_new_version_and_the_host_is_then_silent() {
    let t = upgraded();
    let (old, new) = (t.shelf("v1alpha1", "a"), t.shelf("v1", "a"));
    t.apply(t.shelf_manifest("v1alpha1", "a", json!({ "size": 4, "legacy": "ash" })));
    assert_eq!(new.at("/spec"), json!({ "replicas": 4, "colour": "red" }));
    // The server has the object converted without the fields that this manager applied before.
    t.apply(t.shelf_manifest("v1", "a", json!({ "replicas": 5 })));
    assert_eq!((new.at("/spec"), old.at("/spec/size")), (json!({ "replicas": 5, "colour": "red" }), json!(5)));
    new.wait_ready();
    t.wait_settled();
    let passed = t.writes_during(|| {
        t.host.restart();
        t.host.wait_passes(&new, 1);
        t.wait_refused(&t.shelf_manifest("v1alpha1", "b", json!({ "size": 11 })));
    });
    assert_eq!(passed, NO_WRITES);
}

#[test]
fn an_apply_removes_a_field_that_only_its_own_version_has() {
    let t = upgraded();
    let (old, new) = (t.shelf("v1alpha1", "a"), t.shelf("v1", "a"));
    t.apply(t.shelf_manifest("v1alpha1", "a", json!({ "size": 3 })));
    assert_eq!((old.at("/spec"), new.at("/spec/colour")), (json!({ "size": 3 }), json!("red")));

    let (old, new) = (t.shelf("v1alpha1", "b"), t.shelf("v1", "b"));
    t.apply(t.shelf_manifest("v1", "b", json!({ "replicas": 1, "colour": "red" }))).wait_ready();
    old.set("/spec/legacy", json!("oak"));
    t.apply(t.shelf_manifest("v1", "b", json!({ "replicas": 1 })));
    assert_eq!((new.at("/spec"), old.at("/spec/legacy")), (json!({ "replicas": 1 }), json!("oak")));
}

#[test]
fn an_old_version_can_be_dropped_once_its_objects_have_moved() {
    let t = upgraded();
    assert_mentions(&shelves(&t, "old").fails(), &["StrandsObjects"]);
    assert_mentions(
        &shelves(&t, "last").fails(),
        &["is held", "v1alpha1: the version is no longer served", "/a would lose spec.legacy"],
    );
    t.rehook(&["rollout", "approve", &t.name]).ok();
    assert!(!t.webhook_configuration("Validating").exists());
    assert_stands_alone(&t);
}

#[test]
fn a_plugin_is_uninstalled_while_its_webhooks_are_down() {
    let t = upgraded();
    t.host.kill();
    assert_mentions(&t.uninstall().ok(), &["is now served only as"]);
    assert!(!t.webhook_configuration("Validating").exists() && !t.webhook_configuration("Mutating").exists());
    assert_stands_alone(&t);
}

#[test]
fn deleting_the_plugin_leaves_no_webhook_and_installing_it_again_brings_all_back() {
    let t = upgraded();
    t.plugin().delete();
    t.plugin().wait_gone();
    assert!(in_force(&t.webhook_configuration("Validating").get()).is_empty());
    assert_eq!(t.shelf_crd().at("/spec/conversion"), json!({ "strategy": "None" }));
    shelves(&t, "new").ok();
    t.shelf("v1alpha1", "a").wait_for("/spec", json!({ "size": 3, "legacy": "oak" }));
}

#[test]
fn a_file_changes_the_api_with_no_command() {
    let [address, url] = webhook_flags();
    let t = Test::start_with(&[&address, &url]);
    let commit = |release| {
        let file = t.manifest(&modules::path("conformance")).args(t.shelf_flags(release)).args([&url]).ok();
        Run::kubectl(["apply", "--server-side", "-f", "-"]).stdin(&file).ok();
        t.wait_settled()
    };
    commit("old");
    t.apply(t.shelf_manifest("v1alpha1", "a", json!({ "size": 3 }))).wait_ready();
    assert_eq!(commit("lossy")["status"]["rollout"]["phase"], "Held");
    t.apply(t.shelf_manifest("v1alpha1", "large", json!({ "size": 11 }))).delete();

    assert_eq!(commit("new")["status"]["rollout"]["phase"], "Promoted");
    let before = t.webhook_configuration("Validating").get();
    assert_eq!((t.shelf("v1", "a").at("/spec/replicas"), in_force(&before).len()), (json!(3), 1));
    commit("new");
    assert_eq!(t.webhook_configuration("Validating").get(), before, "the file and the host do not fight");
}
