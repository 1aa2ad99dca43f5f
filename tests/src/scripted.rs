//! Driving the `scripted` guest. `tests/guests/scripted` says what its config and its parents' specs may hold.

use serde_json::{Value, json};

use crate::{Object, Run, Test, eventually, modules};

impl Test {
    /// The API group of the test's own `Script` kind.
    pub fn group(&self) -> String {
        format!("{}.tests.rehook.dev", self.name)
    }

    /// The guest's config, with defaults: the test's own group, and managing ConfigMaps.
    pub fn scripted_config(&self, overrides: Value) -> Value {
        let mut config = json!({ "group": self.group(), "manages": [kind("v1", "ConfigMap", "configmaps")] });
        for (key, value) in overrides.as_object().expect("a config object") {
            config[key] = value.clone();
        }
        config
    }

    /// The CLI's flags for [`Self::scripted_config`].
    pub fn scripted_flags(&self, overrides: Value) -> [String; 2] {
        ["--config".into(), self.file("config.json", self.scripted_config(overrides).to_string())]
    }

    /// `rehook install` of the guest as the test's Plugin.
    pub fn scripted(&self, overrides: Value) -> Run {
        self.install(&modules::path("scripted")).args(self.scripted_flags(overrides))
    }

    #[track_caller]
    pub fn install_scripted(&self, overrides: Value) {
        self.scripted(overrides).ok();
    }

    /// Creates a parent.
    #[track_caller]
    pub fn script(&self, name: &str, spec: Value) -> Object {
        let api_version = format!("{}/v1", self.group());
        self.apply(json!({ "apiVersion": api_version, "kind": "Script", "metadata": { "name": name }, "spec": spec }))
    }

    /// The garbage collector learns of a new kind late, and can orphan only what it knows.
    pub fn wait_for_the_garbage_collector(&self) {
        let probe = self.script("probe", json!({}));
        let owner =
            json!({ "apiVersion": probe.at("/apiVersion"), "kind": "Script", "name": "probe", "uid": probe.uid() });
        let mut owned = config_map("probe", "1");
        owned["metadata"]["ownerReferences"] = json!([owner]);
        let owned = self.apply(owned);
        probe.delete();
        owned.wait_gone();
    }

    /// The message of an Event with this reason, once there is one.
    #[track_caller]
    pub fn wait_event(&self, reason: &str) -> String {
        eventually(&format!("there is an Event {reason}"), || {
            let found = self.list("v1", "Event").into_iter().find(|event| event["reason"] == reason);
            found.map(|event| event["message"].as_str().unwrap_or_default().to_owned()).ok_or("none".into())
        })
    }

    /// Installs the guest, and returns a ready parent named `name`, whose one child is `config_map(name, "1")`.
    #[track_caller]
    pub fn serving(&self, name: &str) -> Object {
        self.install_scripted(json!({}));
        let parent = self.script(name, json!({ "children": [{ "apply": config_map(name, "1") }] }));
        parent.wait_ready();
        parent
    }
}

/// A kind, as the guest's config names it.
pub fn kind(api_version: &str, kind: &str, plural: &str) -> Value {
    json!({ "apiVersion": api_version, "kind": kind, "plural": plural })
}

/// The manifest of a ConfigMap that holds `value` at `/data/value`.
pub fn config_map(name: &str, value: &str) -> Value {
    json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": name }, "data": { "value": value } })
}

/// The manifest of a Secret with no data of its own.
pub fn secret(name: &str) -> Value {
    json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": name } })
}

/// Names a core object in the parent's namespace, as a script does.
pub fn core_ref(kind: &str, name: &str) -> Value {
    json!({ "apiVersion": "v1", "kind": kind, "name": name })
}

/// The CRD of a namespaced `Widget` in `group`, which may hold anything.
pub fn widget_crd(group: &str) -> Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("widgets.{group}") },
        "spec": {
            "group": group, "scope": "Namespaced", "names": { "kind": "Widget", "plural": "widgets" },
            "versions": [{ "name": "v1", "served": true, "storage": true,
                "schema": { "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } } }],
        },
    })
}
