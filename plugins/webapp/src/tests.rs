use rehook_sdk::{
    prelude::*,
    testing::{Outcome, Scenario, describe},
};

use crate::plugin::WebApp;

fn reconcile(spec: Value) -> Outcome {
    let api_version = "plugins.rehook.dev/v1alpha1";
    Scenario::new(json!({ "apiVersion": api_version, "kind": "WebApp", "metadata": { "name": "hello" }, "spec": spec }))
        .reconcile::<WebApp>()
}

fn pod(spec: Value) -> Value {
    reconcile(spec).child("Deployment", "hello").manifest["spec"]["template"].clone()
}

#[test]
fn yields_three_children_and_leaves_the_rest_to_the_host() {
    let outcome = reconcile(json!({ "image": "web:1" }));
    assert_eq!(outcome.names(), ["ConfigMap/hello", "Service/hello", "Deployment/hello"]);
    assert!(outcome.children.iter().all(|child| child.options == Default::default()));
    assert_eq!(outcome.child("Deployment", "hello").manifest["spec"]["replicas"], 1);
    assert_eq!(outcome.child("Service", "hello").manifest["spec"]["ports"][0]["port"], 8080);
    assert_eq!((outcome.status, outcome.conditions, outcome.events), (Value::Null, vec![], vec![]));
    assert!(!outcome.reads.children);
}

#[test]
fn the_spec_reaches_the_children() {
    let outcome = reconcile(json!({ "image": "web:1", "replicas": 0, "port": 80, "config": { "A": "1" } }));
    let [config_map, service, deployment] =
        ["ConfigMap", "Service", "Deployment"].map(|kind| &outcome.child(kind, "hello").manifest);
    let pod = &deployment["spec"]["template"];
    assert_eq!(config_map["data"], json!({ "A": "1" }));
    assert_eq!(service["spec"]["selector"], pod["metadata"]["labels"]);
    assert_eq!(deployment["spec"]["replicas"], 0);
    assert_eq!(pod["spec"]["containers"][0]["image"], "web:1");
    assert_eq!(pod["spec"]["containers"][0]["ports"][0]["containerPort"], 80);
}

#[test]
fn a_config_change_rolls_the_pods_and_scaling_does_not() {
    let before = pod(json!({ "image": "web:1", "config": { "A": "1" } }));
    assert_ne!(before, pod(json!({ "image": "web:1", "config": { "A": "2" } })));
    assert_eq!(before, pod(json!({ "image": "web:1", "config": { "A": "1" }, "replicas": 5 })));
}

#[test]
fn a_bad_spec_names_the_field() {
    let failure = reconcile(json!({ "image": "web:1", "port": "http" })).failure.unwrap();
    assert!(failure.problem().message.contains("spec.port"), "{failure}");
}

#[test]
fn the_crd_has_the_defaults() {
    let plugin = describe::<WebApp>(json!({})).unwrap();
    assert_eq!(plugin.identity.unwrap().0, "webapp");
    assert_eq!(plugin.manifests[0]["metadata"]["name"], "webapps.plugins.rehook.dev");
    let spec = &plugin.manifests[0]["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    assert_eq!(spec["required"], json!(["image"]));
    assert_eq!([&spec["properties"]["replicas"]["default"], &spec["properties"]["port"]["default"]], [1, 8080]);
}
