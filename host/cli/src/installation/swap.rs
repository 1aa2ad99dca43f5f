//! The road from a reviewed installation to a serving module. Until the promotion, it only adds.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use rehook_api::{Plugin, PluginSpec, RolloutMode};
use rehook_core::names::{APPROVE_ANNOTATION, RETRY_ANNOTATION};

use super::{
    Installation, host_namespaces, leftovers,
    outcome::{self, Awaited, Outcome, is_same},
    review, rights,
    statics::{self, Static},
};
use crate::{
    cluster::{Cluster, kinds},
    console::{self, Console},
};

pub struct Swap<'a> {
    pub cluster: &'a Cluster,
    pub console: Console,
    pub new: &'a Installation,
}

impl Swap<'_> {
    /// Shows the installation, asks unless `yes`, applies it and sees it through.
    pub async fn run(&self, live: Option<&Plugin>, yes: bool, timeout: Duration) -> Result<()> {
        let Self { console, new, .. } = *self;
        let statics = self.check(live).await?;
        console.say(review::summary(new, live, &statics));
        if !yes {
            console::confirm(&format!("Install {} with these rights?", new.name))?;
        }
        self.apply(live, &statics, timeout).await
    }

    /// Has the server try the installation, with nothing written.
    pub async fn check(&self, live: Option<&Plugin>) -> Result<Vec<Static>> {
        let Self { cluster, new, .. } = *self;
        let name = &new.name;
        if live.is_some_and(|plugin| plugin.metadata.deletion_timestamp.is_some()) {
            bail!("the Plugin {name} is being deleted; finish that with `rehook uninstall {name}`, then install again");
        }
        if new.spec.suspend {
            bail!("the Plugin {name} is suspended, so no swap would go ahead; run `rehook resume {name}` first");
        }
        let selected = new.spec.parents.check()?;
        for other in cluster.other_plugins(name).await? {
            let (other, status) = (other.metadata.name.unwrap_or_default(), other.status.unwrap_or_default());
            status.check_clash(&other, &new.description, &selected).map_err(console::failure)?;
        }
        let statics = statics::check(cluster, new).await?;
        rights::check(cluster, new, live).await?;
        Ok(statics)
    }

    /// Applies what was checked, and sees it through.
    pub async fn apply(&self, live: Option<&Plugin>, statics: &[Static], timeout: Duration) -> Result<()> {
        let Self { cluster, console, new } = *self;
        let name = &new.name;
        for namespace in host_namespaces() {
            cluster.apply_if_missing(&namespace).await?;
        }
        statics::prepare(cluster, statics).await?;
        let awaited = self.register(live).await?;
        console.say(format!("Applied the Plugin {name}; waiting for the host"));
        match outcome::wait(cluster, console, &awaited, timeout).await? {
            Outcome::Serving => self.finish(false).await,
            Outcome::Held(rollout) => bail!(outcome::explain(name, &rollout, true)),
            Outcome::Failed { rollout, old_serves } => {
                if let Some(before) = live.filter(|_| old_serves) {
                    warn_of_rights(rights::settle(cluster, name, &new.spec, &before.spec).await);
                }
                bail!(outcome::explain(name, &rollout, old_serves))
            }
        }
    }

    /// Stores the module and points the Plugin at it. Rights are only added, as the old module still needs its own.
    async fn register(&self, live: Option<&Plugin>) -> Result<Awaited> {
        let Self { cluster, new, .. } = *self;
        let grants = live.map_or(new.spec.grants.clone(), |live| live.spec.grants.union(&new.spec.grants));
        let spec = PluginSpec { grants, ..new.spec.clone() };
        rights::grant(cluster, &new.name, &spec.all_grants()).await?;
        for piece in &new.pieces {
            cluster.apply(piece).await?;
        }

        let Some(live) = live else {
            return Ok(Awaited::of(&serde_json::from_value(cluster.apply(&new.plugin()?).await?)?));
        };
        let mut retried = None;
        // Not an apply, which would leave behind the config keys and the URL that someone else once set.
        let edit = cluster.edit_plugin(&new.name, |plugin| {
            if plugin.spec != live.spec {
                bail!("the Plugin {} changed after it was shown; install again", new.name);
            }
            let rollout = plugin.status.as_ref().and_then(|status| status.rollout.as_ref());
            let failed = rollout.filter(|last| last.phase.has_failed() && is_same(&last.candidate, &spec.revision()));
            retried = failed.map(|failed| failed.number);
            if let Some(id) = failed.map(|failed| failed.id.clone()) {
                plugin.metadata.annotations.get_or_insert_default().insert(RETRY_ANNOTATION.into(), id);
            }
            new.label(&mut plugin.metadata.labels);
            plugin.spec = spec.clone();
            Ok(())
        });
        let plugin = edit.await?;
        Ok(Awaited { after_rollout: retried.unwrap_or(0), ..Awaited::of(&plugin) })
    }

    /// Once the module serves, takes away what only the old one needed. The Plugin may also carry the approval.
    pub async fn finish(&self, approved: bool) -> Result<()> {
        let Self { cluster, console, new } = *self;
        let name = &new.name;
        if let Err(error) = leftovers::see_off(cluster, name, &new.spec.all_grants()).await {
            console::note(format!("warning: children of a kind that the module gave up may stay: {error:#}"));
        }
        rights::settle(cluster, name, &new.spec, &new.spec).await?;
        let plugin = cluster.plugin(name).await?.with_context(|| format!("the Plugin {name} is gone"))?;
        let last = plugin.status.as_ref().and_then(|status| status.rollout.as_ref());
        let was_approved = outcome::is_asked(&plugin, APPROVE_ANNOTATION)
            && last.is_some_and(|last| is_same(&last.candidate, &new.spec.revision()));
        let is_immediate = plugin.spec.rollout.is_some_and(|policy| policy.mode == RolloutMode::Immediate);
        let finished = statics::finish(cluster, console, new, approved || was_approved || is_immediate).await;
        finished.context("the module serves, but its static manifests are not final; fix this and install again")?;
        console.say(format!("{name} {} is serving ({})", new.description.version, new.spec.module.digest));
        print_plugin(cluster, console, name).await
    }
}

/// Under `-o`, a command that changes a Plugin ends by printing it.
pub async fn print_plugin(cluster: &Cluster, console: Console, name: &str) -> Result<()> {
    match console.format {
        Some(_) => console.print_objects(cluster.get(&kinds::PLUGIN, "", name).await?.as_slice()),
        None => Ok(()),
    }
}

/// For when the failure of the swap is the news.
pub fn warn_of_rights(taken_back: Result<()>) {
    if let Err(error) = taken_back {
        console::note(format!("warning: the added rights could not be taken back: {error:#}"));
    }
}
