//! A test takes away its Plugins and its kinds, since each one left makes every later request and host slower.
//!
//! Its namespace stays. That costs nothing at rest, and deleting it takes a request for every kind.

use std::thread;

use rehook_core::names::{INSTALLED_FOR_LABEL, SHARD_LABEL, webhook_configuration};
use serde_json::{Value, json};

use crate::{Test, cluster};

const API_SERVICES: &str = "/apis/apiregistration.k8s.io/v1/apiservices";
const PLUGINS: &str = "/apis/rehook.dev/v1alpha1/plugins";

impl Drop for Test {
    fn drop(&mut self) {
        // The server may be what failed, and a second panic would end all the other tests.
        if thread::panicking() {
            return;
        }
        self.host.kill();
        for sort in ["validating", "mutating"] {
            let name = webhook_configuration(&self.name);
            delete(&format!("/apis/admissionregistration.k8s.io/v1/{sort}webhookconfigurations/{name}"));
        }
        // While an APIService is down, no namespace can be deleted.
        for service in list(&format!("{API_SERVICES}?labelSelector={INSTALLED_FOR_LABEL}%3D{}", self.name)) {
            delete(&format!("{API_SERVICES}/{}", text(&service, "name")));
        }
        for plugin in list(&format!("{PLUGINS}?labelSelector={SHARD_LABEL}%3D{}", self.name)) {
            let path = format!("{PLUGINS}/{}", text(&plugin, "name"));
            release(&path);
            delete(&path);
        }
        let group = self.group();
        for plural in ["scripts", "widgets", "shelves"] {
            // A held object would tie up one of the server's few workers that delete CRDs, which other tests wait for.
            let objects = list(&format!("/apis/{group}/v1/{plural}"));
            for held in objects.iter().filter(|object| !object["metadata"]["finalizers"].is_null()) {
                let place = match text(held, "namespace") {
                    "" => String::new(),
                    namespace => format!("/namespaces/{namespace}"),
                };
                release(&format!("/apis/{group}/v1{place}/{plural}/{}", text(held, "name")));
            }
            delete(&format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{plural}.{group}"));
        }
    }
}

/// Empty if the kind is not served.
fn list(path: &str) -> Vec<Value> {
    let reply: Value = cluster().admin.get(path).text.parse().unwrap_or_default();
    reply["items"].as_array().cloned().unwrap_or_default()
}

fn text<'a>(object: &'a Value, field: &str) -> &'a str {
    object["metadata"][field].as_str().unwrap_or_default()
}

fn release(path: &str) {
    cluster().admin.send("PATCH", path, "application/merge-patch+json", &json!({ "metadata": { "finalizers": null } }));
}

fn delete(path: &str) {
    cluster().admin.send("DELETE", path, "application/json", &Value::Null);
}
