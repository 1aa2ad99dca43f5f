//! Plugins and manifests for the unit tests.

use rehook_api::{Plugin, PluginSpec, Revision};
use rehook_core::{
    object::ApiKind,
    policy::{
        description::{Description, ParentKind},
        grants::{Grants, Rule, Verbs},
    },
};
use serde_json::{Value, json};

use crate::installation::Installation;

pub fn app() -> ApiKind {
    ApiKind::new("a.test/v1", "App", "apps")
}

pub fn revision(digest: &str) -> Revision {
    serde_json::from_value(json!({"module": {"digest": digest}, "grants": {}})).unwrap()
}

pub fn spec(digest: &str) -> PluginSpec {
    PluginSpec { module: revision(digest).module, ..PluginSpec::default() }
}

pub fn managing(resource: &str) -> Grants {
    Grants { rules: vec![Rule::on("", resource, Verbs::MANAGE)], ..Grants::default() }
}

/// The plugin `web` with the module `new`, which serves Apps.
pub fn wanted(manifests: Vec<Value>) -> Installation {
    let parents = vec![ParentKind::new(app())];
    Installation::new("web".into(), spec("new"), Description { manifests, parents, ..Description::default() }).unwrap()
}

pub fn plugin(name: &str, digest: &str, status: Value) -> Plugin {
    let mut plugin = Plugin::new(name, spec(digest));
    plugin.status = serde_json::from_value(status).unwrap();
    plugin
}

/// `web`, with `old` serving and rollout 3 of `new` in some phase.
pub fn swapping(phase: &str) -> Plugin {
    let rollout = json!({"id": "r3", "number": 3, "candidate": revision("new"), "phase": phase});
    plugin("web", "new", json!({"observedGeneration": 1, "active": revision("old"), "rollout": rollout}))
}

/// The CRD of Apps, with these fields in `spec`.
pub fn crd(fields: &[&str]) -> Value {
    let fields: Value = fields.iter().map(|name| (*name, json!({"type": "string"}))).collect();
    let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
    let mut crd = crate::kinds::CRD.object("", "apps.a.test");
    crd["spec"] = json!({"group": "a.test", "scope": "Namespaced", "names": {"kind": "App", "plural": "apps"},
        "versions": [{"name": "v1", "served": true, "storage": true, "subresources": {"status": {}},
            "schema": {"openAPIV3Schema": schema}}]});
    crd
}

pub fn role(name: &str, resources: &[&str]) -> Value {
    let mut role = crate::kinds::CLUSTER_ROLE.object("", name);
    role["rules"] =
        resources.iter().map(|it| json!({"apiGroups": [""], "resources": [it], "verbs": ["get"]})).collect();
    role
}

pub fn assert_refused<T: std::fmt::Debug>(result: anyhow::Result<T>, cause: &str) {
    let error = result.unwrap_err().to_string();
    assert!(error.contains(cause), "{error} should say {cause}");
}
