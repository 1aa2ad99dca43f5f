//! Writes a plugin's RBAC.

use std::time::Duration;

use anyhow::Result;
use rehook_api::{Plugin, PluginSpec};
use rehook_core::{object::ObjectId, policy::selection::Selection};
use serde_json::Value;

use super::{Caller, Driver};
use crate::{cluster::Cluster, kinds, marks::owned_by, plan::edits, rbac};

/// The host may take a minute to finish a rollback that needs the wider rights.
pub(super) const HOST_PATIENCE: Duration = Duration::from_secs(70);

impl<C: Caller> Driver<'_, C> {
    /// Once the rollout of `tried` has failed, takes back the rights that it added, and gives the Plugin these `parents`.
    pub async fn take_rights_back(&self, name: &str, tried: &PluginSpec, parents: &Selection) {
        self.narrow_rights(name, |plugin| edits::narrow_grants(plugin, tried, parents)).await
    }

    /// The same for a rollout that something else started. A spec that another tool applies is left to that tool.
    pub async fn take_rights_back_from(&self, name: &str, tried: &PluginSpec) {
        let edit = |plugin: &mut Plugin| match edits::is_free_to_edit(plugin) {
            true => edits::narrow_grants(plugin, tried, &edits::served_parents(plugin)),
            false => Ok(()),
        };
        self.narrow_rights(name, edit).await
    }

    /// Leaves only the serving revision's roles. A failure is only a warning, so that it does not hide why the swap failed.
    async fn narrow_rights(&self, name: &str, edit: impl FnMut(&mut Plugin) -> Result<()>) {
        let narrowed = async {
            let plugin = self.cluster.edit_plugin(name, edit).await?;
            let Some(serving) = plugin.status.and_then(|status| status.active) else { return Ok(()) };
            // The host first gets a chance to move the parents back, and to close the watches that it may no longer hold.
            self.wait_until_observed(name, HOST_PATIENCE).await?;
            let rights = rbac::objects(name, &serving.all_grants());
            grant(self.cluster, &rights).await?;
            delete_except(
                self.cluster,
                name,
                &[rights, rbac::installer_objects(name, &[], &Default::default())].concat(),
            )
            .await
        };
        if let Err(error) = narrowed.await {
            self.caller.warn(format!("the added rights could not be taken back: {error:#}"));
        }
    }
}

/// Adds to the rights that the plugin has.
pub(super) async fn grant(cluster: &Cluster, objects: &[Value]) -> Result<()> {
    for object in objects {
        // An earlier grant may name a namespace that has since been deleted.
        let namespace = ObjectId::of(object).namespace;
        if namespace.is_empty() || cluster.get(&kinds::NAMESPACE, "", &namespace).await?.is_some() {
            cluster.apply(object).await?;
        }
    }
    Ok(())
}

/// Deletes the roles and bindings, but not the account.
pub(super) async fn revoke(cluster: &Cluster, plugin: &str) -> Result<()> {
    delete_except(cluster, plugin, &[]).await
}

pub(super) async fn delete_except(cluster: &Cluster, plugin: &str, kept: &[Value]) -> Result<()> {
    for kind in [kinds::ROLE_BINDING, kinds::ROLE, kinds::CLUSTER_ROLE_BINDING, kinds::CLUSTER_ROLE] {
        for live in cluster.list(&kind, &owned_by(plugin)).await? {
            if rbac::is_stale(plugin, &live, kept) {
                cluster.delete(&live).await?;
            }
        }
    }
    Ok(())
}
