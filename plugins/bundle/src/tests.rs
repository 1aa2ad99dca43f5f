use k8s_openapi::jiff::Timestamp;
use rehook_sdk::{
    prelude::*,
    testing::{Outcome, Scenario},
};

use crate::spec::Spec;

fn parent(mut spec: Value) -> Value {
    spec["namespace"] = json!("shop");
    let metadata = json!({ "name": "app", "uid": "bundle", "generation": 2 });
    json!({ "apiVersion": "plugins.rehook.dev/v1alpha1", "kind": "Bundle", "metadata": metadata, "spec": spec })
}

fn scenario(parent: Value) -> Scenario {
    Scenario::new(parent)
        .served_kind(ApiKind::new("v1", "ConfigMap", "configmaps"), true)
        .served_kind(ApiKind::new("v1", "PersistentVolume", "persistentvolumes"), false)
        .served_kind(ApiKind::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", "crds"), false)
}

fn reconcile(spec: Value) -> Outcome {
    scenario(parent(spec)).reconcile::<Spec>()
}

fn core(kind: &str, name: &str) -> Value {
    json!({ "apiVersion": "v1", "kind": kind, "metadata": { "name": name, "uid": name } })
}

fn crd() -> Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": "widgets.a.example", "uid": "crd" },
        "spec": {
            "group": "a.example",
            "scope": "Cluster",
            "names": { "kind": "Widget" },
            "versions": [{ "name": "v1", "served": true }],
        },
        "status": { "acceptedNames": { "kind": "Widget" }, "conditions": [{ "type": "Established", "status": "True" }] },
    })
}

#[test]
fn legacy_labels_replace_the_current_ones() {
    let bundle = parent(json!({ "legacyLabels": true, "resources": [crd(), core("ConfigMap", "a")] }));
    let outcome = scenario(bundle).child(crd(), Readiness::Ready).reconcile::<Spec>();
    let labels: Vec<_> = outcome.children.iter().map(|child| &child.manifest["metadata"]["labels"]).collect();
    let of_resource = json!({ "juju-app": "app", "app.kubernetes.io/managed-by": "juju" });
    assert_eq!(labels, [&json!({ "juju-app": "app", "juju-model": "shop" }), &of_resource]);
}

#[test]
fn each_resource_gets_the_applications_annotations() {
    let mut annotated = core("ConfigMap", "a");
    annotated["metadata"]["annotations"] = json!({ "own": "kept", "model.juju.is/id": "stale" });
    let bundle = parent(json!({ "annotations": { "model.juju.is/id": "7" }, "resources": [crd(), annotated] }));
    let outcome = scenario(bundle).child(crd(), Readiness::Ready).reconcile::<Spec>();
    let annotations: Vec<_> = outcome.children.iter().map(|child| &child.manifest["metadata"]["annotations"]).collect();
    assert_eq!(annotations, [&json!({ "model.juju.is/id": "7" }), &json!({ "own": "kept", "model.juju.is/id": "7" })]);
}

#[test]
fn typed_lists_lend_their_kind_and_named_objects_are_no_lists() {
    let typed = json!({ "apiVersion": "v1", "kind": "ConfigMapList", "items": [{ "metadata": { "name": "a" } }] });
    let named = json!({ "apiVersion": "a.example/v1", "kind": "AllowList", "metadata": { "name": "b" }, "items": [1] });
    let outcome = scenario(parent(json!({ "resources": [typed, named] })))
        .served_kind(ApiKind::new("a.example/v1", "AllowList", "allowlists"), true)
        .reconcile::<Spec>();
    assert_eq!(outcome.names(), ["ConfigMap/a", "AllowList/b"]);
}

#[test]
fn malformed_resources_fail_for_good_and_name_the_place() {
    let (mut labelled, mut scoped) = (core("ConfigMap", "a"), crd());
    labelled["metadata"]["labels"] = json!(["a"]);
    scoped["spec"]["scope"] = json!("Global");
    for (resource, expected) in [
        (json!("text"), "spec.resources[0] is not an object"),
        (json!({ "apiVersion": "v1", "kind": "List", "items": [{}] }), "spec.resources[0].items[0].apiVersion"),
        (json!({ "apiVersion": "v1", "kind": "List", "items": 1 }), "spec.resources[0].items is not a list"),
        (labelled, "metadata.labels is not a map"),
        (scoped, "write Namespaced or Cluster"),
    ] {
        let failure = reconcile(json!({ "resources": [resource] })).failure;
        assert!(matches!(&failure, Some(Failure::Permanent(it)) if it.message.contains(expected)), "{failure:?}");
    }
}

#[test]
fn a_model_resource_waits_for_its_owner() {
    let mut volume = core("PersistentVolume", "v");
    volume["metadata"]["labels"] = json!({ "juju-resource-lifecycle": "model" });
    let outcome = reconcile(json!({ "resources": [volume, core("ConfigMap", "a")] }));
    assert_eq!(outcome.names(), ["ConfigMap/a"]);
    assert_eq!(outcome.wait.unwrap().reason, "ModelNotFound");
}

#[test]
fn a_crd_is_not_deleted_while_its_resources_cannot_be_listed() {
    let deleting = || scenario(parent(json!({ "deleteCrds": true }))).child(crd(), Readiness::Ready);
    assert!(matches!(deleting().finalize::<Spec>().failure, Some(Failure::Retryable(_))));
    let listable = deleting().served_kind(ApiKind::new("a.example/v1", "Widget", "widgets"), false);
    assert_eq!(listable.finalize::<Spec>().disposals[0].1, Disposal::Delete);
}

#[test]
fn a_refusal_ends_an_attempt_only_once_it_has_lasted() {
    let start = Timestamp::UNIX_EPOCH;
    let condition = |type_, reason| json!({ "type": type_, "status": "False", "reason": reason, "message": "", "lastTransitionTime": start });
    let failure_after = |synced, seconds| {
        let mut bundle = parent(json!({ "atomic": true }));
        let conditions = [condition("Attempting", "Retrying"), condition("Synced", synced)];
        bundle["status"] = json!({ "attempt": { "generation": 2, "startedAt": start }, "conditions": conditions });
        let outcome = scenario(bundle).now(Timestamp::from_second(seconds).unwrap()).reconcile::<Spec>();
        outcome.status["attempt"]["failure"]["reason"].clone()
    };
    assert_eq!(failure_after("ChildRejected", 1), Value::Null);
    assert_eq!(failure_after("ChildRejected", 3), "ChildRejected");
    assert_eq!(failure_after("CrdPending", 299), Value::Null);
    assert_eq!(failure_after("CrdPending", 300), "CrdPending");
    assert_eq!(failure_after("Unavailable", 9999), Value::Null);
}

#[test]
fn a_rollback_spares_a_new_namespace_that_owns_an_older_object() {
    let mut bundle = parent(json!({ "atomic": true }));
    let failure = json!({ "reason": "ChildRejected", "message": "" });
    bundle["status"] = json!({ "attempt": { "generation": 2, "startedAt": "", "failure": failure } });
    let mut volume = core("PersistentVolume", "old");
    volume["metadata"]["ownerReferences"] = json!([{ "uid": "shop" }]);
    let outcome = scenario(bundle)
        .created_child(core("Namespace", "shop"), Readiness::Ready, 2)
        .created_child(core("Namespace", "extra"), Readiness::Ready, 2)
        .created_child(volume, Readiness::Ready, 1)
        .reconcile::<Spec>();
    let disposal = |name| outcome.disposals.iter().find(|(child, _)| child.name == name).map(|(_, how)| *how);
    assert_eq!(["shop", "extra", "old"].map(disposal), [Some(Disposal::Retain), Some(Disposal::Delete), None]);
    assert_eq!(outcome.kept[0].0.name, "old");
}
