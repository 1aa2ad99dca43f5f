//! Deletes the roles that a plugin no longer needs. The host may write no RBAC, but each role may delete itself.

use rehook_api::RoleSet;
use rehook_core::{
    names,
    object::{ApiKind, ObjectId, live::Live},
};
use rehook_install::rbac;
use serde_json::json;

use crate::api::{Api, ApiError};

/// The kinds of a role and of its binding.
fn kinds(namespace: &str) -> [ApiKind; 2] {
    let kind = |name: &str| ApiKind::new("rbac.authorization.k8s.io/v1", name, &format!("{}s", name.to_lowercase()));
    if namespace.is_empty() { ["ClusterRole", "ClusterRoleBinding"] } else { ["Role", "RoleBinding"] }.map(kind)
}

/// One that has gone takes along the right to ask for it.
async fn find(api: &Api, kind: &ApiKind, namespace: &str, name: &str) -> Result<Option<Live>, ApiError> {
    match api.get_live(kind, &ObjectId::new(kind.group(), &kind.kind, namespace, name)).await {
        Err(error) if error.is_denied() => Ok(None),
        found => found,
    }
}

/// Whether the set was applied. One that only an edit to the Plugin calls for was not, and older roles stand in for it.
/// One binding will do, since a namespace may have been deleted.
pub async fn exists(host_api: &Api, plugin: &str, set: &RoleSet) -> Result<bool, ApiError> {
    let api = host_api.as_plugin(plugin);
    for namespace in &set.namespaces {
        let [_, binding] = kinds(namespace);
        if find(&api, &binding, namespace, &set.name).await?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Deleting a binding ends the right to delete its role. So the role is left to the garbage collector.
pub async fn retire(host_api: &Api, plugin: &str, set: &RoleSet) -> Result<(), ApiError> {
    let api = host_api.as_plugin(plugin);
    for namespace in &set.namespaces {
        let [role, binding] = kinds(namespace);
        let Some(bound) = find(&api, &binding, namespace, &set.name).await? else { continue };
        let id = ObjectId::new(role.group(), &role.kind, namespace, &set.name);
        let owned = json!({ "metadata": { "ownerReferences": [bound.as_owner(false)] } });
        api.merge(&role, &id, names::FIELD_MANAGER, &owned).await?;
        api.delete(&binding, &bound).await?;
        tracing::info!(plugin, role = %id, "retired");
    }
    Ok(())
}

/// The roles of release 0.1.0 cannot delete themselves, so the installer may.
pub async fn retire_unversioned(host_api: &Api, plugin: &str, namespaces: &[&String]) -> Result<(), ApiError> {
    let (api, name) = (host_api.as_installer(plugin), rbac::role_prefix(plugin));
    for namespace in namespaces {
        for kind in kinds(namespace) {
            if let Some(live) = find(&api, &kind, namespace, &name).await? {
                api.delete(&kind, &live).await?;
            }
        }
    }
    Ok(())
}
