//! What goes into packages.

use rehook_test_registry::Layer;
use rehook_tests::*;

pub fn meta(kind: &str, name: &str, spec: Value) -> Value {
    json!({ "apiVersion": "meta.pkg.crossplane.io/v1", "kind": kind, "metadata": { "name": name }, "spec": spec })
}

/// A cluster-scoped kind with any fields.
pub fn crd_in(group: &str, kind: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("{plural}.{group}"), "creationTimestamp": null },
        "spec": {
            "group": group, "scope": "Cluster", "names": { "kind": kind, "plural": plural },
            "versions": [{ "name": "v1", "served": true, "storage": true, "schema": schema }],
        },
    })
}

pub fn crd(kind: &str) -> Value {
    crd_in("acme.example", kind)
}

/// It has one version, so the server never calls the webhook.
pub fn converting_crd(kind: &str) -> Value {
    let mut crd = crd(kind);
    let webhook = json!({ "conversionReviewVersions": ["v1"], "clientConfig": placeholder("/convert") });
    crd["spec"]["conversion"] = json!({ "strategy": "Webhook", "webhook": webhook });
    crd
}

/// It has no rules, so the server never calls it.
pub fn webhooks(kind: &str) -> Value {
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": { "name": "generated" },
        "webhooks": [{
            "name": "check.acme.example", "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "clientConfig": placeholder("/check"),
        }],
    })
}

fn placeholder(path: &str) -> Value {
    json!({ "service": { "name": "placeholder", "namespace": "placeholder", "path": path } })
}

pub fn stream(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{}\n", serde_saphyr::to_string(object).unwrap())).collect()
}

pub fn layer(package_yaml: &str) -> Layer {
    Layer::tar_gz(&[("package.yaml", package_yaml.as_bytes())]).unwrap()
}

pub fn base_layer(package_yaml: &str) -> Layer {
    layer(package_yaml).annotated("io.crossplane.xpkg", "base")
}
