//! Hosts that serve webhooks, and the conformance plugin's `Shelf`, whose API changes.

use std::sync::atomic::{AtomicU8, Ordering};

use rehook_core::names;
use serde_json::{Value, json};

use crate::{Object, Reply, Run, Test, cluster, eventually};

/// For `rehook run`. Each host gets a loopback address of its own, which it has again after a restart.
pub fn webhook_flags() -> [String; 2] {
    static HOSTS: AtomicU8 = AtomicU8::new(2);
    let [_, _, high, low] = std::process::id().to_be_bytes();
    let address = format!("127.{high}.{low}.{}:19443", HOSTS.fetch_add(1, Ordering::Relaxed));
    [format!("--webhook-address={address}"), format!("--webhook-url=https://{address}")]
}

impl Test {
    pub fn with_webhooks(more_flags: &[&str]) -> Self {
        let [address, url] = webhook_flags();
        Self::start_with(&[&[&*address, &url], more_flags].concat())
    }

    /// `Validating` or `Mutating`.
    pub fn webhook_configuration(&self, sort: &str) -> Object {
        let kind = format!("{sort}WebhookConfiguration");
        self.object("admissionregistration.k8s.io/v1", &kind, &names::webhook_configuration(&self.name))
    }

    pub fn shelf_flags(&self, release: &str) -> [String; 2] {
        let config = json!({ "shelf": { "group": self.group(), "release": release } });
        ["--config".into(), self.file("config.json", config.to_string())]
    }

    /// `rehook install` of a conformance plugin, as one release of the Shelf's.
    pub fn shelves(&self, module: &str, release: &str) -> Run {
        self.install(module).args(self.shelf_flags(release))
    }

    pub fn shelf_crd(&self) -> Object {
        self.object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &format!("shelves.{}", self.group()))
    }

    pub fn shelf(&self, version: &str, name: &str) -> Object {
        self.object(&format!("{}/{version}", self.group()), "Shelf", name)
    }

    pub fn shelf_manifest(&self, version: &str, name: &str, spec: Value) -> Value {
        let api_version = format!("{}/{version}", self.group());
        json!({ "apiVersion": api_version, "kind": "Shelf", "metadata": { "name": name }, "spec": spec })
    }

    /// As [`Self::apply`], for a request that may be refused.
    pub fn try_apply(&self, manifest: &Value) -> Reply {
        cluster().admin.apply(&Object::of(manifest, &self.name).path(), manifest)
    }

    /// The API server takes a moment to learn of a webhook. Gives its refusal of a dry run.
    #[track_caller]
    pub fn wait_refused(&self, manifest: &Value) -> String {
        let path = Object::of(manifest, &self.name).path() + "?fieldManager=test&force=true&dryRun=All";
        eventually(&format!("{manifest} is refused"), || {
            let reply = cluster().admin.send("PATCH", &path, "application/apply-patch+yaml", manifest);
            if reply.code >= 400 { Ok(reply.text) } else { Err(reply.text) }
        })
    }
}
