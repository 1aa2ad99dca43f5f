//! `rehook rollout undo`

use anyhow::{Context, Result, bail};
use rehook_api::{Phase, Revision};

use super::{Found, Named};
use crate::{
    commands::{Global, Patience},
    installation::{
        Installation,
        outcome::{self, Awaited, is_same},
        swap::{self, Swap},
    },
    module::LoaderArgs,
};

#[derive(clap::Args)]
pub struct Undo {
    #[command(flatten)]
    named: Named,
    /// The number of a promoted rollout in `rehook rollout history` [default: the one before the serving one]
    #[arg(long, value_name = "NUMBER")]
    to: Option<u32>,
    /// Grant the rights without asking
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    patience: Patience,
    #[command(flatten)]
    loading: LoaderArgs,
}

impl Undo {
    pub async fn execute(self, global: &Global) -> Result<()> {
        let found = self.named.find(global).await?;
        let Found { cluster, console, name, plugin, status } = &found;
        let active = status.active.as_ref().with_context(|| {
            format!("no module of {name} has served yet; install another, or run `rehook uninstall {name}`")
        })?;
        let mut promoted = status.history.iter().filter(|past| past.phase == Phase::Promoted);
        let target = match self.to {
            Some(number) => promoted.find(|past| past.number == number).map(|past| &past.revision),
            None if !is_same(&plugin.spec.revision(), active) => Some(active),
            None => promoted.map(|past| &past.revision).find(|revision| !is_same(revision, active)),
        };
        let target = target.with_context(|| {
            let wanted = self.to.map_or("to go back to".into(), |number| format!("with the number {number}"));
            format!("{name} has no promoted rollout {wanted}; see `rehook rollout history {name}`")
        })?;
        if is_same(target, active) {
            return self.point_back(active.clone(), found).await;
        }
        let new = Installation::of_revision(cluster, &self.loading.open()?, plugin, target).await?;
        Swap { cluster, console: *console, new: &new }.run(Some(plugin), self.yes, self.patience.duration()).await
    }

    /// The serving module needs no rollout, and nothing that it does not have.
    async fn point_back(&self, active: Revision, mut found: Found) -> Result<()> {
        let edit = found.cluster.edit_plugin(&found.name, |plugin| {
            let serving = plugin.status.as_ref().and_then(|status| status.active.as_ref());
            if plugin.spec != found.plugin.spec || serving != Some(&active) {
                bail!("the Plugin {0} has just changed; see `rehook rollout status {0}`", found.name);
            }
            (plugin.spec.module, plugin.spec.config) = (active.module.clone(), active.config.clone());
            Ok(())
        });
        found.plugin = edit.await?;
        let Found { cluster, console, name, plugin, .. } = &found;
        outcome::wait(cluster, *console, &Awaited::of(plugin), self.patience.duration()).await?;
        swap::warn_of_rights(found.take_rights_back(&self.loading).await);
        console.say(format!("The Plugin {name} names the serving module ({})", active.module.digest));
        swap::print_plugin(cluster, *console, name).await
    }
}
