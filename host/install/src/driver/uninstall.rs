//! Removes a plugin. Every step can be repeated, and the account goes last, so a second run finishes the job.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use rehook_api::PluginStatus;
use rehook_core::{
    names,
    names::{ACCOUNTS_NAMESPACE, PLUGIN_FINALIZER},
    object::ObjectId,
    policy::webhook::AdmissionHook,
    schema::crd,
};
use serde_json::Value;

use super::{Caller, Driver, read, rights};
use crate::{
    cluster::Cluster,
    kinds,
    marks::{is_own, owned_by},
    plan::uninstall::{self, Crds, Installed, Removal},
    webhooks,
};

const HOST_PATIENCE: Duration = Duration::from_secs(5);
const DELETE_PATIENCE: Duration = Duration::from_secs(60);

impl<C: Caller> Driver<'_, C> {
    pub async fn plan_removal(&self, name: &str, fate: Crds) -> Result<Removal> {
        let mut installed = Installed {
            plugin: self.cluster.plugin(name).await?,
            account: self.cluster.get(&kinds::SERVICE_ACCOUNT, ACCOUNTS_NAMESPACE, name).await?,
            crds: self.cluster.list(&kinds::CRD, &owned_by(name)).await?,
            other_plugins: Vec::new(),
        };
        if fate == Crds::Delete && !installed.crds.is_empty() {
            installed.other_plugins = self.cluster.other_plugins(name).await?;
        }
        uninstall::plan(name, installed, fate)
    }

    pub async fn uninstall(&self, removal: &Removal) -> Result<()> {
        let (Self { cluster, caller }, name) = (self, &removal.name);
        if let (Some(account), Some(patch)) = (&removal.account, &removal.account_patch) {
            cluster.merge(account, patch).await?;
        }
        self.leave_webhooks(removal).await?;
        delete_plugin(cluster, caller, removal).await?;
        // After the Plugin, or its host would put them back. One that leads nowhere holds up every namespace's deletion.
        for service in cluster.list(&kinds::API_SERVICE, &owned_by(name)).await? {
            cluster.delete(&service).await?;
            caller.progress(format!("Deleted {}", ObjectId::of(&service)));
        }
        rights::revoke(cluster, name).await?;
        self.prune(&read::prunable(cluster, name, &[]).await?.dropped(name, &[])).await?;
        caller.delete_stored_modules(name).await.context("cannot delete the stored modules")?;
        if let Some(account) = &removal.account {
            cluster.delete(account).await?;
        }
        caller.progress(format!("Removed the rights, the account and the stored modules of {name}"));

        if !removal.kept_crds.is_empty() {
            let kept = uninstall::names(&removal.kept_crds);
            caller.progress(format!("Kept {kept}, with all parents and children; --delete-crds deletes them"));
        }
        delete_crds(cluster, caller, &removal.deleted_crds).await
    }

    /// Comes first, since only a host that still serves the Plugin can convert.
    async fn leave_webhooks(&self, removal: &Removal) -> Result<()> {
        let (Self { cluster, caller }, name) = (self, &removal.name);
        for crd in removal.kept_crds.iter().filter(|crd| crd::is_converted(crd)) {
            let remedy = "cannot migrate the stored objects, so nothing was removed; start a host that serves webhooks";
            caller.migrate_storage(crd).await.context(remedy)?;
        }
        for hook in AdmissionHook::ALL {
            let configuration = cluster.get(&webhooks::kind(hook), "", &names::webhook_configuration(name)).await?;
            if let Some(configuration) = configuration.filter(|it| is_own(it, name)) {
                cluster.delete(&configuration).await?;
                caller.progress(format!("Deleted {}", ObjectId::of(&configuration)));
            }
        }
        for crd in removal.converted_crds() {
            caller.leave_versions(name, &crd::initial(crd)).await?;
        }
        Ok(())
    }
}

async fn delete_plugin(cluster: &Cluster, caller: &impl Caller, removal: &Removal) -> Result<()> {
    let (name, parents) = (&removal.name, &removal.parent_kinds);
    let plugin = cluster.get(&kinds::PLUGIN, "", name).await?;
    let mut lingering = None;
    if let Some(plugin) = &plugin {
        cluster.delete(plugin).await?;
        lingering = (!cluster.vanishes(plugin, HOST_PATIENCE).await?).then_some(plugin);
    }
    for crd in removal.converted_crds() {
        caller.stop_converting(&crd::initial(crd)).await?;
        caller.progress(format!("{} is now served only as {}", ObjectId::of(crd), crd::stored_kind(crd).api_version));
    }
    // Even if the Plugin is gone: its finalizer may have been removed by hand.
    caller
        .release_parents(name, parents)
        .await
        .context("cannot release the parents, so the rights were left in place")?;
    if let Some(plugin) = lingering {
        caller.progress("No host released the parents, so they were released from here".into());
        let status: PluginStatus = serde_json::from_value(plugin["status"].clone()).unwrap_or_default();
        caller.release_children(name, &status.child_kinds).await?;
        let edit = cluster.edit_plugin(name, |plugin| {
            plugin.metadata.finalizers.get_or_insert_default().retain(|finalizer| finalizer != PLUGIN_FINALIZER);
            Ok(())
        });
        let edited = edit.await;
        if !cluster.vanishes(plugin, HOST_PATIENCE).await? {
            let holders = edited?.metadata.finalizers.unwrap_or_default().join(", ");
            bail!("the Plugin {name} is still held by {holders}; once that finalizer is gone, uninstall again");
        }
    }
    if plugin.is_some() {
        caller.progress(format!("Deleted the Plugin {name}"));
    }
    Ok(())
}

async fn delete_crds(cluster: &Cluster, caller: &impl Caller, crds: &[Value]) -> Result<()> {
    for crd in crds {
        cluster.delete(crd).await?;
    }
    for crd in crds {
        let id = ObjectId::of(crd);
        if !cluster.vanishes(crd, DELETE_PATIENCE).await? {
            bail!("{id} is still being deleted; `kubectl get {} -A` shows the objects that finalizers hold", id.name);
        }
        caller.progress(format!("Deleted {id}"));
    }
    Ok(())
}
