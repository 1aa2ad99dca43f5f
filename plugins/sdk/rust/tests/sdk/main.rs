//! The SDK as a plugin's author uses it.

mod crds;
mod git;
mod hooks;
mod machine;
mod outside;
mod reads;
mod schemas;

use rehook_sdk::{prelude::*, testing::Scenario};

fn widget_kind() -> ApiKind {
    ApiKind::new("example.com/v1", "Widget", "widgets")
}

fn widget(spec: Value) -> Scenario {
    let metadata = json!({ "name": "w", "namespace": "shop" });
    Scenario::new(json!({ "apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata, "spec": spec }))
}

fn config_map(namespace: &str, name: &str, labels: Value) -> Value {
    let metadata = json!({ "name": name, "namespace": namespace, "labels": labels });
    json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata })
}
