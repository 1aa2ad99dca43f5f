//! Behaviour of the API server that the host relies on, and that is not documented.

use rehook_tests::*;

fn samples(t: &Test) -> [Value; 5] {
    let version = json!({ "name": "v1", "served": true, "storage": true,
        "schema": { "openAPIV3Schema": { "type": "object" } } });
    t.apply(json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("things.{}", t.group()) },
        "spec": { "group": t.group(), "scope": "Namespaced", "names": { "kind": "Thing", "plural": "things" },
            "versions": [version] },
    }));
    let (metadata, labels) = (json!({ "name": "a" }), json!({ "app": "a" }));
    let pod = json!({ "metadata": { "labels": labels }, "spec": { "containers": [{ "name": "a", "image": "a" }] } });
    [
        config_map("a", "1"),
        json!({ "apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": { "ports": [{ "port": 80 }] } }),
        json!({ "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": metadata }),
        json!({ "apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata,
            "spec": { "replicas": 0, "selector": { "matchLabels": labels }, "template": pod } }),
        json!({ "apiVersion": format!("{}/v1", t.group()), "kind": "Thing", "metadata": metadata }),
    ]
}

#[test]
fn an_apply_with_resource_version_1_creates_but_never_updates() {
    let t = Test::without_host();
    for mut manifest in samples(&t) {
        let object = Object::of(&manifest, &t.name);
        manifest["metadata"]["resourceVersion"] = json!("1");
        assert_eq!(cluster().admin.apply(&object.path(), &manifest).code, 201, "{object} when absent");

        assert_eq!(cluster().admin.apply(&object.path(), &manifest).code, 409, "{object} when it is the same");
        manifest["metadata"]["labels"] = json!({ "taken": "over" });
        assert_eq!(cluster().admin.apply(&object.path(), &manifest).code, 409, "{object} when it differs");
        assert_eq!(object.at("/metadata/labels/taken"), Value::Null);
    }
}

#[test]
fn an_apply_with_a_uid_updates_but_never_creates() {
    let t = Test::without_host();
    for plain in samples(&t) {
        let object = t.apply(plain.clone());
        let mut pinned = plain.clone();
        pinned["metadata"]["uid"] = object.uid();
        let apply = || cluster().admin.apply(&object.path(), &pinned).code;
        assert_eq!(apply(), 200, "{object} when it exists");

        object.delete();
        object.wait_gone();
        assert_eq!(apply(), 409, "{object} when it is gone");

        t.apply(plain);
        assert_eq!(apply(), 422, "{object} when it was replaced");
    }
}

#[test]
fn an_appliers_field_set_changes_with_drift_and_with_nothing_else() {
    let t = Test::without_host();
    let [.., manifest, _] = samples(&t);
    let deployment = t.apply(manifest.clone());
    let fields = || {
        let entries = deployment.at("/metadata/managedFields");
        entries.as_array().unwrap().iter().find(|entry| entry["manager"] == "test").unwrap()["fieldsV1"].clone()
    };
    let applied = fields();

    deployment.wait_for("/status/observedGeneration", 1);
    deployment.patch(json!({ "spec": { "template": { "metadata": { "labels": { "added": "later" } } } } }));
    assert_eq!(fields(), applied, "after a status write and an addition");

    t.kubectl(&["scale", "deployment/a", "--replicas=1"]).ok();
    assert_ne!(fields(), applied, "after a scale");

    t.apply(manifest);
    assert_eq!(fields(), applied, "after a repair");
    deployment.set("/spec/template/spec/containers/0/image", json!("b"));
    assert_ne!(fields(), applied, "after an edit");
}
