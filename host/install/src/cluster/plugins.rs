//! Reading and changing Plugins.

use anyhow::{Context, Result, bail};
use kube::api::PostParams;
use rehook_api::Plugin;
use rehook_core::names::INSTALL_MANAGER;
use serde_json::Value;

use super::{Cluster, status_code};
use crate::kinds;

fn parse(plugin: Value) -> Result<Plugin> {
    let mut plugin: Plugin =
        serde_json::from_value(plugin).context("cannot read a Plugin; use the rehook version that the host runs")?;
    plugin.status = plugin.status.map(|status| status.completed(&plugin.spec));
    Ok(plugin)
}

impl Cluster {
    /// Fails if the cluster has no Plugin CRD.
    pub async fn plugin(&self, name: &str) -> Result<Option<Plugin>> {
        let plugin = self.get(&kinds::PLUGIN, "", name).await?;
        if plugin.is_none() && self.get(&kinds::CRD, "", "plugins.rehook.dev").await?.is_none() {
            bail!("this cluster has no Plugin CRD; add it with `rehook crds | kubectl apply --server-side -f -`");
        }
        plugin.map(parse).transpose()
    }

    pub async fn installed_plugin(&self, name: &str) -> Result<Plugin> {
        let plugin = self.plugin(name).await?;
        plugin.with_context(|| format!("no plugin named {name} is installed; `kubectl get plugins` lists them"))
    }

    pub async fn plugins(&self) -> Result<Vec<Plugin>> {
        self.other_plugins("").await
    }

    pub async fn other_plugins(&self, name: &str) -> Result<Vec<Plugin>> {
        let all = self.list(&kinds::PLUGIN, "").await?;
        all.into_iter().filter(|plugin| plugin["metadata"]["name"] != name).map(parse).collect()
    }

    /// Reads, changes and writes a Plugin, and starts over if the host wrote its status in between.
    pub async fn edit_plugin(&self, name: &str, mut edit: impl FnMut(&mut Plugin) -> Result<()>) -> Result<Plugin> {
        const ATTEMPTS: usize = 20;
        let params = PostParams { field_manager: Some(INSTALL_MANAGER.into()), dry_run: false };
        for _ in 0..ATTEMPTS {
            let before = self.plugin(name).await?.with_context(|| format!("the Plugin {name} is gone"))?;
            let mut plugin = before.clone();
            edit(&mut plugin)?;
            if plugin.spec == before.spec && plugin.metadata == before.metadata {
                return Ok(plugin);
            }
            let request = kinds::PLUGIN.requests("").replace(name, &params, serde_json::to_vec(&plugin)?)?;
            match self.send(request).await {
                Err(error) if status_code(&error) == Some(409) => {}
                result => return parse(result.with_context(|| format!("cannot update the Plugin {name}"))?),
            }
        }
        bail!("the Plugin {name} keeps changing; try again once it has settled")
    }
}
