//! What goes, and in which order, when a Bundle is deleted or drops a resource.

use super::*;

fn assert_stays(object: &Object) {
    assert_eq!(object.at("/metadata/deletionTimestamp"), Value::Null, "{object}");
}

#[test]
fn resources_go_before_crds_and_lifecycles_are_honoured() {
    let t = Model::new();
    let unserved = json!([{ "name": "v0", "served": false }, { "name": "v1", "served": true, "storage": true }]);
    let roles =
        [with_lifecycle(t.cluster_role("model"), "model"), with_lifecycle(t.cluster_role("kept"), "persistent")];
    let resources = json!([
        with(t.crd("Plain"), &["spec", "versions"], unserved),
        with_lifecycle(t.crd("Model"), "model"),
        with_lifecycle(t.crd("Persistent"), "persistent"),
        with(t.resource("v1", "Plain", "p"), &["metadata", "finalizers"], json!(["tests.rehook.dev/hold"])),
        with_lifecycle(config_map("other", "1"), "unheard-of"),
        with_lifecycle(config_map("model", "1"), "model"),
        roles[0],
        roles[1],
    ]);
    let bundle = t.bundle("app", json!({ "deleteCrds": true, "resources": resources }));
    bundle.wait_ready();
    let [model_role, persistent_role] = roles.map(|role| Object::of(&role, ""));

    bundle.delete();
    assert_mentions(&bundle.wait_problem("Waiting"), &["Plain", "tests.rehook.dev/hold"]);
    assert_stays(&t.live_crd("Plain"));
    t.live("Plain", "p").patch(json!({ "metadata": { "finalizers": null } }));
    bundle.wait_gone();
    assert!(!t.live_crd("Plain").exists() && !t.config_map("other").exists());
    let lasting = [t.live_crd("Model"), t.live_crd("Persistent"), persistent_role];
    lasting.iter().chain([&model_role, &t.config_map("model")]).for_each(assert_stays);

    t.object("v1", "Namespace", &t.name).delete();
    model_role.wait_gone();
    for object in lasting {
        assert_eq!(object.at("/metadata/ownerReferences"), Value::Null, "{object}");
    }
}

#[test]
fn a_crd_goes_only_when_asked_and_harmless() {
    let t = Model::new();
    let pair = |kind| [t.crd(kind), t.resource("v1", kind, "ours")];
    let spec = |resources: &[Value]| json!({ "deleteCrds": true, "resources": resources });
    let lasting = [t.crd("Used"), t.resource("v1", "Used", "ours"), t.crd("Shared")];
    let kept = [t.crd("Kept"), with_lifecycle(t.resource("v1", "Kept", "ours"), "persistent")];
    let bundle = t.bundle("app", spec(&[&pair("Unused")[..], &pair("Borrowed"), &lasting, &kept].concat()));
    let unasked = t.bundle("unasked", json!({ "resources": pair("Unasked") }));
    bundle.wait_ready();
    let theirs = ["Borrowed", "Shared"].map(|kind| t.apply(t.resource("v1", kind, "theirs")));

    t.bundle("app", spec(&[&lasting[1..], &kept].concat())).wait_ready();
    t.live_crd("Unused").wait_gone();
    assert!(!t.live("Borrowed", "ours").exists());
    assert_stays(&t.live("Used", "ours"));
    eventually("an event says why the CRD stays", || {
        let selector = format!("--field-selector=involvedObject.name={}", bundle.name);
        let events = Run::kubectl(["get", "events", "--namespace=default", &selector]).ok();
        ensure(events.contains(&format!("Borrowed {}/theirs would go with it", t.name)), events)
    });

    unasked.wait_ready();
    for bundle in [bundle, unasked] {
        bundle.delete();
        bundle.wait_gone();
    }
    assert!(!t.live("Unasked", "ours").exists());
    ["Borrowed", "Shared", "Used", "Kept", "Unasked"].map(|kind| t.live_crd(kind)).iter().for_each(assert_stays);
    theirs.iter().chain([&t.live("Kept", "ours")]).for_each(assert_stays);
}

#[test]
fn a_volume_stays_with_its_claim() {
    let t = Model::new();
    let spec =
        json!({ "capacity": { "storage": "1Gi" }, "accessModes": ["ReadWriteOnce"], "hostPath": { "path": "/data" } });
    let volume =
        json!({ "apiVersion": "v1", "kind": "PersistentVolume", "metadata": { "name": t.name }, "spec": spec });
    let bundle = t.bundle("app", json!({ "resources": [volume] }));
    bundle.wait_ready();

    bundle.delete();

    bundle.wait_gone();
    assert_stays(&Object::of(&volume, ""));
}
