//! The labels and annotations on what is installed for a plugin.

use rehook_core::names::{INSTALLED_FOR_LABEL, plugin_id};
use serde_json::Value;

use crate::kinds;

/// The label selector for what was installed for a plugin.
pub fn owned_by(plugin: &str) -> String {
    format!("{INSTALLED_FOR_LABEL}={}", plugin_id(plugin))
}

pub fn mark_owner(mut object: Value, plugin: &str) -> Value {
    object["metadata"]["labels"][INSTALLED_FOR_LABEL] = plugin_id(plugin).into();
    object
}

/// A static manifest as it is applied.
pub fn marked(manifest: &Value, plugin: &str) -> Value {
    let manifest = mark_owner(manifest.clone(), plugin);
    let is_policy = kinds::POLICY.matches(&manifest) || kinds::POLICY_BINDING.matches(&manifest);
    if is_policy { manifest } else { never_prune(manifest) }
}

pub fn owner(object: &Value) -> Option<&str> {
    object["metadata"]["labels"][INSTALLED_FOR_LABEL].as_str()
}

pub fn is_own(object: &Value, plugin: &str) -> bool {
    owner(object).is_some_and(|owner| owner == plugin_id(plugin))
}

/// Pruning a CRD or a Namespace destroys workloads, and pruning rights strands the parents' finalizers.
pub fn never_prune(mut object: Value) -> Value {
    for (key, value) in [
        ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
        ("argocd.argoproj.io/sync-options", "Prune=false,Delete=false"),
        ("helm.sh/resource-policy", "keep"),
    ] {
        object["metadata"]["annotations"][key] = value.into();
    }
    object
}
