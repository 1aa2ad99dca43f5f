//! What a v1 CRD says.

use rehook_sdk::prelude::*;

use crate::resource::{group, items, text};

pub const API_VERSION: &str = "apiextensions.k8s.io/v1";
pub const KIND: &str = "CustomResourceDefinition";

/// Checks the fields that the Bundle itself relies on. The server checks the rest.
pub fn check(crd: &Value) -> Result<(), String> {
    let spec = &crd["spec"];
    if items(&spec["versions"]).is_empty() {
        return Err("it has no versions; list at least one in spec.versions".into());
    }
    if !matches!(text(&spec["scope"]), "Namespaced" | "Cluster") {
        return Err(format!("spec.scope is {}; write Namespaced or Cluster", spec["scope"]));
    }
    Ok(())
}

pub fn defines(crd: &Value, object: &ObjectRef) -> bool {
    crd["spec"]["group"] == group(object) && crd["spec"]["names"]["kind"] == object.kind
}

/// The storage version comes first, as reading it needs no conversion.
pub fn served_versions(crd: &Value) -> Vec<&str> {
    let mut served: Vec<_> = items(&crd["spec"]["versions"]).iter().filter(|it| it["served"] == true).collect();
    served.sort_by_key(|version| version["storage"] != true);
    served.into_iter().map(|version| text(&version["name"])).collect()
}

/// The `Established` condition, or null.
pub fn established(crd: &Value) -> &Value {
    items(&crd["status"]["conditions"]).iter().find(|it| it["type"] == "Established").unwrap_or(&Value::Null)
}
