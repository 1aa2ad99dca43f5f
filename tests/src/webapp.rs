//! Tests of the bundled `webapp` plugin. Its kind is fixed, so they take turns.

use std::{ops::Deref, thread};

use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};

use crate::{Object, Test, cluster, modules};

const API_VERSION: &str = "plugins.rehook.dev/v1alpha1";

static TURN: Mutex<()> = Mutex::new(());

/// A [`Test`] that has the WebApp kind to itself. On drop it removes its WebApps and its Plugin.
pub struct WebApps {
    test: Test,
    _turn: MutexGuard<'static, ()>,
}

impl WebApps {
    /// With a running host, and nothing installed.
    pub fn start() -> Self {
        Self { _turn: TURN.lock(), test: Test::start() }
    }

    #[track_caller]
    pub fn installed() -> Self {
        let test = Self::start();
        test.install(&modules::path("webapp")).ok();
        test
    }

    /// Creates a WebApp.
    #[track_caller]
    pub fn webapp(&self, name: &str, spec: Value) -> Object {
        self.apply(json!({ "apiVersion": API_VERSION, "kind": "WebApp", "metadata": { "name": name }, "spec": spec }))
    }

    /// The handles of a WebApp's ConfigMap, Service and Deployment.
    pub fn children(&self, name: &str) -> [Object; 3] {
        [self.config_map(name), self.service(name), self.deployment(name)]
    }
}

impl Deref for WebApps {
    type Target = Test;

    fn deref(&self) -> &Test {
        &self.test
    }
}

impl Drop for WebApps {
    fn drop(&mut self) {
        let webapps = format!("/apis/{API_VERSION}/namespaces/{}/webapps", self.name);
        cluster().admin.send("DELETE", &webapps, "application/json", &Value::Null);
        if thread::panicking() {
            // The host may be what failed, so this does without it.
            self.host.kill();
            let (plugin, release) = (self.plugin().path(), json!({ "metadata": { "finalizers": null } }));
            cluster().admin.send("PATCH", &plugin, "application/merge-patch+json", &release);
            cluster().admin.send("DELETE", &plugin, "application/json", &Value::Null);
        } else if self.plugin().exists() {
            self.uninstall().ok();
        }
    }
}
