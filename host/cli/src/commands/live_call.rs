//! The one call of a live parent's hook that `record` and `explain` both make.

use std::sync::Arc;

use anyhow::{Context, Result};
use rehook_controller::{
    Api, LoadedRevision,
    explain::{Explanation, Randomness, explain},
};
use rehook_core::policy::preflight::Vetting;
use rehook_engine::hooks::Hooks;

use crate::{
    cluster::{Cluster, Parent},
    console,
    module::Loader,
};

/// `hooks` are those of the parent's revision.
pub async fn explain_parent(
    cluster: &Cluster,
    loader: &Loader<'_>,
    parent: &Parent,
    hooks: Arc<dyn Hooks>,
    randomness: Randomness,
) -> Result<Explanation> {
    let limits = parent.plugin.spec.limits.unwrap_or_default();
    let revision =
        LoadedRevision::new(hooks, parent.revision()?, limits, Vetting::Accepted).await.map_err(console::failure)?;
    explain(&Api::new(cluster.client()), &loader.backends()?, &parent.plugin, &revision, &parent.live.id, randomness)
        .await
        .map_err(console::failure)
        .context("cannot run the hook as the plugin, whose account you must be able to impersonate")
}
