//! `rehook diff`

use std::sync::Arc;

use anyhow::{Context, Result};
use rehook_api::Plugin;
use rehook_controller::{
    Api, LoadedRevision,
    rehearsal::{Finding, preview},
};
use rehook_core::policy::preflight::Vetting;
use rehook_engine::hooks::Hooks;
use rehook_install::Installation;

use super::Global;
use crate::{
    cluster::Cluster,
    console,
    difference::Difference,
    installation::{Shape, driver},
    module::{LoadedModule, Loader},
};

#[derive(clap::Args)]
pub struct Diff {
    #[command(flatten)]
    shape: Shape,
}

impl Diff {
    /// Says whether there is any difference.
    pub async fn execute(self, global: &Global) -> Result<bool> {
        let loader = self.shape.module.loading.open()?;
        let module = loader.named(&self.shape.module).await?;
        let name = self.shape.name(&module)?;
        let cluster = global.cluster().await?;
        let live = cluster.plugin(&name).await?;
        let new = self.shape.installation(name, &module, live.as_ref()).await?;

        let plan = driver(&cluster, global.console()).plan(live.as_ref(), &new).await?;
        let mut difference = Difference::new(&new, live.as_ref(), &plan);
        if let Some(live) = &live {
            difference.add_parents(rehearse(&cluster, &loader, live, &new, &module, |hooks| hooks).await?);
        }
        match global.output {
            Some(_) => global.console().print_objects(&[difference.to_json()])?,
            None => console::print_diff(&difference.to_text())?,
        }
        Ok(difference.exists())
    }
}

/// Both modules are called through `wrap`.
pub async fn rehearse(
    cluster: &Cluster,
    loader: &Loader<'_>,
    live: &Plugin,
    new: &Installation,
    module: &LoadedModule,
    wrap: fn(Arc<dyn Hooks>) -> Arc<dyn Hooks>,
) -> Result<Vec<Finding>> {
    let Some(serving) = live.status.as_ref().and_then(|status| status.active.as_ref()) else { return Ok(Vec::new()) };
    let limits = live.spec.limits.unwrap_or_default();
    let old = loader.installed(cluster, &new.name, &serving.module).await?;
    let active =
        LoadedRevision::new(wrap(old.hooks), serving, limits, Vetting::Accepted).await.map_err(console::failure)?;
    let candidate = LoadedRevision::new(wrap(module.hooks.clone()), &new.spec.revision(), limits, Vetting::Candidate)
        .await
        .map_err(console::failure)?;
    let (api, backends) = (Api::new(cluster.client()), loader.backends()?);
    let findings = preview(&api, &backends, live, &active, &candidate, &new.spec.all_grants()).await;
    findings
        .map_err(console::failure)
        .context("cannot rehearse as the plugin, whose account you must be able to impersonate")
}
