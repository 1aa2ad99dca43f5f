//! `rehook rollout approve` and `abort`

use anyhow::{Result, bail};
use rehook_api::{Phase, Rollout};
use rehook_core::names::{ABORT_ANNOTATION, APPROVE_ANNOTATION};

use super::{Found, Named};
use crate::{
    commands::{Global, Patience},
    installation::{
        Installation,
        outcome::{self, Awaited, Outcome},
        review, statics,
        swap::{self, Swap},
    },
    module::LoaderArgs,
};

#[derive(clap::Args)]
pub struct Answer {
    #[command(flatten)]
    named: Named,
    #[command(flatten)]
    patience: Patience,
    #[command(flatten)]
    loading: LoaderArgs,
}

impl Answer {
    pub async fn approve(self, global: &Global) -> Result<()> {
        let found = self.named.find(global).await?;
        let Found { cluster, console, name, plugin, status } = &found;
        // One that is approved already is followed again, so a second run finishes an interrupted one.
        let awaits = |last: &&Rollout| {
            last.phase == Phase::Held || (!last.phase.has_ended() && outcome::is_asked(plugin, APPROVE_ANNOTATION))
        };
        let held = status.rollout.as_ref().filter(awaits);
        let nothing_held = || format!("no rollout of {name} is held; see `rehook rollout status {name}`");
        let revision = match held {
            Some(held) => held.candidate.clone(),
            None if Awaited::of(plugin).look(plugin) == Ok(Outcome::Serving) => plugin.spec.revision(),
            None => bail!(nothing_held()),
        };
        let new = Installation::of_revision(cluster, &self.loading.open()?, plugin, &revision).await?;
        let statics = statics::check(cluster, &new).await?;
        if held.is_none() && statics.iter().all(|item| item.crd_changes.destructive.is_empty()) {
            bail!(nothing_held());
        }
        console.say(review::summary(&new, Some(plugin), &statics));

        if let Some(held) = held {
            // A swap that began as an edit to the Plugin has not had this done.
            statics::prepare(cluster, &statics).await?;
            match self.answer(&found, held, APPROVE_ANNOTATION, "Approved").await? {
                Outcome::Serving => {}
                Outcome::Held(rollout) => bail!(outcome::explain(name, &rollout, true)),
                Outcome::Failed { rollout, old_serves } => {
                    swap::warn_of_rights(found.take_rights_back(&self.loading).await);
                    bail!(outcome::explain(name, &rollout, old_serves));
                }
            }
        }
        Swap { cluster, console: *console, new: &new }.finish(true).await
    }

    pub async fn abort(self, global: &Global) -> Result<()> {
        let found = self.named.find(global).await?;
        let Found { cluster, console, name, status, .. } = &found;
        let Some(rollout) = status.rollout.as_ref().filter(|last| !last.phase.has_ended()) else {
            bail!("no rollout of {name} is under way; `rehook rollout undo {name}` goes back from one that has ended");
        };
        match self.answer(&found, rollout, ABORT_ANNOTATION, "Aborting").await? {
            Outcome::Serving => bail!("the rollout was promoted first; `rehook rollout undo {name}` goes back"),
            Outcome::Held(rollout) => bail!(outcome::explain(name, &rollout, true)),
            Outcome::Failed { rollout, old_serves } => {
                swap::warn_of_rights(found.take_rights_back(&self.loading).await);
                console.say(outcome::explain(name, &rollout, old_serves));
            }
        }
        swap::print_plugin(cluster, *console, name).await
    }

    /// Names the rollout in an annotation, and waits for what comes of that.
    async fn answer(&self, found: &Found, rollout: &Rollout, annotation: &str, verb: &str) -> Result<Outcome> {
        let Found { cluster, console, name, .. } = found;
        let edit = cluster.edit_plugin(name, |plugin| {
            if !outcome::is_same(&plugin.spec.revision(), &rollout.candidate) {
                bail!("rollout {} has been superseded; see `rehook rollout status {name}`", rollout.number);
            }
            plugin.metadata.annotations.get_or_insert_default().insert(annotation.into(), rollout.id.clone());
            Ok(())
        });
        let plugin = edit.await?;
        console.say(format!("{verb} rollout {} of {name}", rollout.number));
        outcome::wait(cluster, *console, &Awaited::of(&plugin), self.patience.duration()).await
    }
}
