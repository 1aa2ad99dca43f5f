//! `rehook install`

use std::time::Duration;

use anyhow::{Result, bail};
use rehook_api::{Plugin, PluginSpec};
use rehook_core::names::RETRY_ANNOTATION;
use serde_json::json;

use super::Global;
use crate::{
    cluster::{Cluster, kinds},
    console::{self, Console},
    installation::{
        Installation, Shape, host_namespaces,
        outcome::{self, Awaited, Outcome},
        review, rights, statics,
    },
};

#[derive(clap::Args)]
pub struct Install {
    #[command(flatten)]
    shape: Shape,
    /// Grant the rights without asking
    #[arg(short, long)]
    yes: bool,
    /// How long to wait for the result, in seconds
    #[arg(long, value_name = "SECS", default_value_t = 600, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
}

impl Install {
    pub async fn execute(self, global: &Global) -> Result<()> {
        let console = global.console();
        let module = self.shape.module.load().await?;
        let name = self.shape.name(&module)?;
        let cluster = global.cluster().await?;
        let live = cluster.plugin(&name).await?;
        if live.as_ref().is_some_and(|plugin| plugin.metadata.deletion_timestamp.is_some()) {
            bail!("the Plugin {name} is being deleted; finish that with `rehook uninstall {name}`, then install again");
        }
        let new = Installation::new(name, &self.shape, &module, live.as_ref())?;
        let statics = statics::check(&cluster, &new).await?;
        rights::check(&cluster, &new, live.as_ref()).await?;

        console.say(review::summary(&new, live.as_ref(), &statics));
        if !self.yes {
            console::confirm(&format!("Install {} with these rights?", new.name))?;
        }

        for namespace in host_namespaces() {
            cluster.apply_if_missing(&namespace).await?;
        }
        statics::apply(&cluster, &statics).await?;
        let awaited = register(&cluster, &new, live.as_ref()).await?;
        console.say(format!("Applied the Plugin {}; waiting for the host", new.name));
        let timeout = Duration::from_secs(self.timeout.into());
        let outcome = outcome::wait(&cluster, console, &awaited, timeout).await?;
        conclude(&cluster, console, &new, live.as_ref(), outcome).await
    }
}

/// Stores the module and points the Plugin at it. Rights are only added, as the old module still needs its own.
async fn register(cluster: &Cluster, new: &Installation, live: Option<&Plugin>) -> Result<Awaited> {
    let grants = live.map_or(new.spec.grants.clone(), |live| live.spec.grants.union(&new.spec.grants));
    let spec = PluginSpec { grants, ..new.spec.clone() };
    rights::grant(cluster, &new.name, &spec.all_grants()).await?;
    for piece in &new.pieces {
        cluster.apply(piece).await?;
    }

    let revision_key = spec.revision().key();
    let mut retried = None;
    let plugin = match live {
        None => cluster.apply(&new.plugin()?).await?,
        // Not an apply, which would leave behind the config keys and the URL that someone else once set.
        Some(live) => {
            let edit = cluster.edit_plugin(&new.name, |plugin| {
                if plugin.spec != live.spec {
                    bail!("the Plugin {} changed after it was shown; install again", new.name);
                }
                let rollout = plugin.status.as_ref().and_then(|status| status.rollout.as_ref());
                let failed = rollout.filter(|last| last.phase.has_failed() && last.candidate.key() == revision_key);
                retried = failed.map(|failed| failed.number);
                if let Some(id) = failed.map(|failed| failed.id.clone()) {
                    plugin.metadata.annotations.get_or_insert_default().insert(RETRY_ANNOTATION.into(), id);
                }
                new.label(&mut plugin.metadata.labels);
                plugin.spec = spec.clone();
                Ok(())
            });
            json!(edit.await?)
        }
    };
    let generation = plugin["metadata"]["generation"].as_i64().unwrap_or_default();
    Ok(Awaited { name: new.name.clone(), revision_key, generation, after_rollout: retried.unwrap_or(0) })
}

async fn conclude(
    cluster: &Cluster,
    console: Console,
    new: &Installation,
    before: Option<&Plugin>,
    outcome: Outcome,
) -> Result<()> {
    let name = &new.name;
    match outcome {
        Outcome::Serving => {
            rights::settle(cluster, new, &new.spec).await?;
            statics::prune(cluster, console, name, &new.description.manifests).await?;
            console.say(format!("{name} {} is serving ({})", new.description.version, new.spec.module.digest));
            if console.format.is_some() {
                console.print_objects(cluster.get(&kinds::PLUGIN, "", name).await?.as_slice())?;
            }
            Ok(())
        }
        Outcome::Held(rollout) => bail!(outcome::explain(name, &rollout, true)),
        Outcome::Failed { rollout, old_serves } => {
            if let Some(before) = before.filter(|_| old_serves)
                && let Err(error) = rights::settle(cluster, new, &before.spec).await
            {
                console::note(format!("warning: the added rights could not be taken back: {error:#}"));
            }
            bail!(outcome::explain(name, &rollout, old_serves))
        }
    }
}
