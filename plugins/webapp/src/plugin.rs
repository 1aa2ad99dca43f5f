use std::collections::BTreeMap;

use k8s_openapi::api::{
    apps::v1::Deployment,
    core::v1::{ConfigMap, Service},
};
use rehook_sdk::prelude::*;

/// A stateless web server behind a Service.
#[derive(Deserialize, JsonSchema)]
pub struct WebApp {
    /// The container image to run.
    #[schemars(length(min = 1))]
    image: String,
    /// How many pods to run.
    #[serde(default = "number::<1>")]
    replicas: u16,
    /// The port of the container and of the Service.
    #[serde(default = "number::<8080>")]
    #[schemars(range(min = 1))]
    port: u16,
    /// Environment variables. A change rolls the pods.
    #[serde(default)]
    config: BTreeMap<String, String>,
}

fn number<const N: u16>() -> u16 {
    N
}

impl Plugin for WebApp {
    fn describe(plugin: &mut Descriptor) -> Result {
        plugin.identify("webapp", env!("CARGO_PKG_VERSION"));
        plugin.serves_crd(Crd::namespaced::<Self>(ApiKind::new("plugins.rehook.dev/v1alpha1", "WebApp", "webapps")));
        plugin.manages(ApiKind::of::<ConfigMap>());
        plugin.manages(ApiKind::of::<Service>());
        plugin.manages(ApiKind::of::<Deployment>());
        Ok(())
    }

    fn reconcile(seen: &Observed, wanted: &mut Desired) -> Result {
        for child in children(&seen.parent()?) {
            wanted.apply(child);
        }
        Ok(())
    }
}

pub fn children(app: &Object<WebApp>) -> [Value; 3] {
    let (name, WebApp { image, replicas, port, config }) = (app.name(), &app.spec);
    let labels = json!({ "app.kubernetes.io/name": "webapp", "app.kubernetes.io/instance": name });
    let metadata = json!({ "name": name, "labels": labels });
    let pod = json!({
        "metadata": { "labels": labels, "annotations": { "plugins.rehook.dev/config-hash": short_hash(config) } },
        "spec": { "containers": [{
            "name": "app",
            "image": image,
            "ports": [{ "name": "http", "containerPort": port }],
            "envFrom": [{ "configMapRef": { "name": name } }],
        }] },
    });
    [
        json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": config }),
        json!({
            "apiVersion": "v1", "kind": "Service", "metadata": metadata,
            "spec": { "selector": labels, "ports": [{ "name": "http", "port": port, "targetPort": "http" }] },
        }),
        json!({
            "apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata,
            "spec": { "replicas": replicas, "selector": { "matchLabels": labels }, "template": pod },
        }),
    ]
}
