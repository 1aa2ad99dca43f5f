//! Runs a live parent's hook inside a command.

use std::sync::Arc;

use anyhow::{Context, Result};
use rehook_api::Plugin;
use rehook_controller::{
    Api, LoadedRevision,
    explain::{Explanation, Randomness, explain},
};
use rehook_core::{Problem, policy::preflight::Vetting};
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
    let revision = with_hooks(parent, hooks).await?;
    explain(&Api::new(cluster.client()), &loader.backends()?, &parent.plugin, &revision, &parent.live.id, randomness)
        .await
        .map_err(failure)
}

async fn with_hooks(parent: &Parent, hooks: Arc<dyn Hooks>) -> Result<Arc<LoadedRevision>> {
    let limits = parent.plugin.spec.limits.unwrap_or_default();
    LoadedRevision::new(hooks, parent.revision()?, limits, Vetting::Accepted).await.map_err(console::failure)
}

/// The module that the parent runs on.
pub async fn load(cluster: &Cluster, loader: &Loader<'_>, parent: &Parent) -> Result<Arc<LoadedRevision>> {
    with_hooks(parent, loader.installed(cluster, parent.plugin_name(), &parent.revision()?.module).await?.hooks).await
}

pub async fn load_serving(cluster: &Cluster, loader: &Loader<'_>, plugin: &Plugin) -> Result<Arc<LoadedRevision>> {
    let name = plugin.metadata.name.as_deref().unwrap_or_default();
    let status = plugin.status.as_ref().filter(|it| it.rollout.as_ref().is_none_or(|last| last.phase.has_ended()));
    let revision = status.and_then(|status| status.active.as_ref());
    let revision =
        revision.with_context(|| format!("{name} has no settled module; see `rehook rollout status {name}`"))?;
    let (hooks, limits) = (loader.installed(cluster, name, &revision.module).await?.hooks, plugin.spec.limits);
    LoadedRevision::new(hooks, revision, limits.unwrap_or_default(), Vetting::Accepted).await.map_err(console::failure)
}

pub fn failure(problem: Problem) -> anyhow::Error {
    console::failure(problem)
        .context("cannot run the hook as the plugin, whose account you must be able to impersonate")
}
