//! The one call of a live parent's hook that `record` and `explain` both make.

use std::sync::Arc;

use anyhow::{Context, Result};
use rehook_controller::{Api, DryCall, Loaded, dry_call};
use rehook_core::ports::Hooks;

use crate::{
    cluster::{Cluster, Parent},
    console,
    module::Loader,
};

/// `hooks` are those of the parent's revision.
pub async fn call(cluster: &Cluster, loader: &Loader<'_>, parent: &Parent, hooks: Arc<dyn Hooks>) -> Result<DryCall> {
    let limits = parent.plugin.spec.limits.unwrap_or_default();
    let loaded = Loaded::new(hooks, parent.revision()?, limits).await.map_err(console::failure)?;
    let (api, sources) = (Api::new(cluster.client()), Arc::new(loader.remote()?));
    dry_call(&api, loader.sandbox.clone(), sources, &parent.plugin, &loaded, &parent.live.id)
        .await
        .map_err(console::failure)
        .context("cannot run the hook as the plugin, whose account you must be able to impersonate")
}
