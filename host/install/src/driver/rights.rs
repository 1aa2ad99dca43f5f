//! Writes a plugin's RBAC.

use std::time::Duration;

use anyhow::Result;
use rehook_api::PluginSpec;
use rehook_core::{object::ObjectId, policy::grants::Grants};
use serde_json::Value;

use super::{Caller, Driver};
use crate::{cluster::Cluster, kinds, marks::owned_by, plan::edits, rbac};

/// The host may take a minute to finish a rollback that needs the wider rights.
const HOST_PATIENCE: Duration = Duration::from_secs(70);

impl<C: Caller> Driver<'_, C> {
    /// Once the rollout of `tried` has ended, narrows the rights to those of `serving`, the spec whose module serves.
    pub async fn narrow_rights(&self, name: &str, tried: &PluginSpec, serving: &PluginSpec) -> Result<()> {
        let plugin = self.cluster.edit_plugin(name, |plugin| edits::narrow_grants(plugin, tried, serving)).await?;
        // The host first gets a chance to close the watches that it may no longer hold.
        self.wait_until_observed(name, HOST_PATIENCE).await?;
        grant(self.cluster, name, &plugin.spec.all_grants()).await
    }

    /// Reports a failure to narrow the rights as a warning, so that it does not hide why the swap failed.
    pub fn warn_of_rights(&self, narrowed: Result<()>) {
        if let Err(error) = narrowed {
            self.caller.warn(format!("the added rights could not be taken back: {error:#}"));
        }
    }
}

/// Makes the RBAC say exactly what `grants` say.
pub(super) async fn grant(cluster: &Cluster, plugin: &str, grants: &Grants) -> Result<()> {
    let objects = rbac::objects(plugin, grants);
    for object in &objects {
        // An earlier grant may name a namespace that has since been deleted.
        let namespace = ObjectId::of(object).namespace;
        if namespace.is_empty() || cluster.get(&kinds::NAMESPACE, "", &namespace).await?.is_some() {
            cluster.apply(object).await?;
        }
    }
    delete_except(cluster, plugin, &objects).await
}

/// Deletes the roles and bindings, but not the account.
pub(super) async fn revoke(cluster: &Cluster, plugin: &str) -> Result<()> {
    delete_except(cluster, plugin, &[]).await
}

async fn delete_except(cluster: &Cluster, plugin: &str, kept: &[Value]) -> Result<()> {
    for kind in [kinds::ROLE_BINDING, kinds::ROLE, kinds::CLUSTER_ROLE_BINDING, kinds::CLUSTER_ROLE] {
        for live in cluster.list(&kind, &owned_by(plugin)).await? {
            if rbac::is_stale(plugin, &live, kept) {
                cluster.delete(&live).await?;
            }
        }
    }
    Ok(())
}
