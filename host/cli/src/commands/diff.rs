//! `rehook diff`

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rehook_api::{Plugin, Revision};
use rehook_controller::{
    Api, LoadedRevision, explain,
    rehearsal::{preview, preview_webhooks},
};
use rehook_core::{policy::preflight::Vetting, schema::crd};
use rehook_engine::hooks::Hooks;
use rehook_install::{Installation, owned_by};

use super::{Global, live_call};
use crate::{
    cluster::{Cluster, ParentArgs, kinds},
    console,
    difference::{Difference, Pass, Rehearsed},
    installation::{Shape, driver},
    module::{LoadedModule, Loader},
    settings::parse_plugin_name,
};

#[derive(clap::Args)]
pub struct Diff {
    #[command(flatten)]
    shape: Shape,
    /// With KIND/NAME in place of a module: the Plugin, if several serve the parent
    #[arg(long, value_name = "NAME", value_parser = parse_plugin_name)]
    plugin: Option<String>,
}

impl Diff {
    /// Says whether there is any difference.
    pub async fn execute(self, global: &Global) -> Result<bool> {
        let loader = self.shape.module.loading.open()?;
        if let Some(parent) = self.shape.module.as_parent() {
            ensure!(
                !self.shape.changes_revision(),
                "those flags describe a swap; give a module with them, not a parent"
            );
            return next_pass(global, &loader, &ParentArgs { parent, plugin: self.plugin }).await;
        }
        let module = loader.named(&self.shape.module).await?;
        let name = self.shape.name(&module)?;
        let cluster = global.cluster().await?;
        let live = cluster.plugin(&name).await?;
        let new = self.shape.installation(name, &module, live.as_ref()).await?;

        let plan = driver(&cluster, global.console()).plan(&new).await?;
        let mut difference = Difference::new(&new, live.as_ref(), &plan);
        difference.add(rehearse(&cluster, &loader, live.as_ref(), &new, &module, |hooks| hooks).await?);
        match global.output {
            Some(_) => global.console().print_objects(&[difference.to_json()])?,
            None => console::print_diff(&difference.to_text())?,
        }
        Ok(difference.exists())
    }
}

async fn next_pass(global: &Global, loader: &Loader<'_>, args: &ParentArgs) -> Result<bool> {
    let (cluster, (kind, name)) = (global.cluster().await?, &args.parent);
    let parent = cluster.parent(args, global.namespace.as_deref()).await;
    let parent = parent.with_context(|| format!("{kind}/{name} is neither a file nor a parent"))?;
    let (api, revision) = (Api::new(cluster.client()), live_call::load(&cluster, loader, &parent).await?);
    let found = explain::next_pass(&api, &loader.backends()?, &parent.plugin, &revision, &parent.live.id).await;
    let pass = Pass::new(found.map_err(live_call::failure)?);
    match global.output {
        Some(_) => global.console().print_objects(&[pass.to_json()])?,
        None if pass.is_idle() => {
            console::print(&format!("The next pass over {} changes no object\n", parent.live.id))?
        }
        None => console::print_diff(&pass.lines().join("\n"))?,
    }
    Ok(!pass.is_idle())
}

/// Both modules are called through `wrap`.
pub async fn rehearse(
    cluster: &Cluster,
    loader: &Loader<'_>,
    live: Option<&Plugin>,
    new: &Installation,
    module: &LoadedModule,
    wrap: fn(Arc<dyn Hooks>) -> Arc<dyn Hooks>,
) -> Result<Rehearsed> {
    let live = live.filter(|live| live.status.as_ref().is_some_and(|status| status.active.is_some()));
    let plugin = live.cloned().unwrap_or_else(|| Plugin::new(&new.name, new.spec.clone()));
    let load = async |hooks, revision: &Revision, vetting| {
        let limits = plugin.spec.limits.unwrap_or_default();
        LoadedRevision::new(wrap(hooks), revision, limits, vetting).await.map_err(console::failure)
    };
    let active = match plugin.status.as_ref().and_then(|status| status.active.as_ref()) {
        Some(serving) => {
            let old = loader.installed(cluster, &new.name, &serving.module).await?;
            Some(load(old.hooks, serving, Vetting::Accepted).await?)
        }
        None => None,
    };
    let candidate = load(module.hooks.clone(), &new.spec.revision(), Vetting::Candidate).await?;
    let own_crds = cluster.list(&kinds::CRD, &owned_by(&new.name)).await?;
    let serving = active.as_ref().map(|active| &*active.description().manifests);
    let crd_losses = crd::losses(serving, &own_crds, &new.description.manifests);
    let (api, backends) = (Api::new(cluster.client()), loader.backends()?);
    let stored = preview_webhooks(&api, &backends, &new.name, &new.spec, active.as_ref(), &candidate).await;
    let stored = stored.map_err(console::failure).context("cannot try the webhooks on the stored objects")?;
    let findings = preview(&api, &backends, &plugin, active, &candidate).await.map_err(console::failure);
    let findings = findings.context("cannot rehearse as the plugin, whose account you must be able to impersonate")?;
    Ok(Rehearsed { findings, crd_losses, stored })
}
