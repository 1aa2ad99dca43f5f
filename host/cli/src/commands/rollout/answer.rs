//! `rehook rollout approve` and `abort`

use anyhow::{Result, bail};
use rehook_api::Rollout;
use rehook_install::{
    plan::edits,
    rollout::{
        self, Approval, Awaited, Fallback, Outcome,
        choice::{self, Approvable},
        wording,
    },
};

use super::{Found, Named};
use crate::{
    commands::{Global, Patience},
    installation::{self, driver, review, swap},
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
        let Found { cluster, console, name, plugin, .. } = &found;
        let approvable = choice::to_approve(name, plugin)?;
        let revision = match approvable {
            Approvable::Rollout(held) => held.candidate.clone(),
            Approvable::CrdChanges => plugin.spec.revision(),
        };
        let new = installation::of_revision(cluster, &self.loading.open()?, plugin, &revision).await?;
        let driver = driver(cluster, *console);
        let plan = driver.plan(Some(plugin), &new).await?;
        if approvable == Approvable::CrdChanges
            && plan.static_manifests.iter().all(|item| item.crd_changes.destructive.is_empty())
        {
            return Err(choice::nothing_held(name));
        }
        console.say(review::summary(&new, Some(plugin), &plan));

        if let Approvable::Rollout(held) = approvable {
            // If the swap began as an edit to the Plugin, nobody has applied these yet.
            driver.apply_manifests(&plan.before.manifests).await?;
            match self.answer(&found, held, rollout::Answer::Approve).await? {
                Outcome::Serving => {}
                Outcome::Held(rollout) => bail!(wording::explain(name, &rollout, Fallback::PreviousModule)),
                Outcome::Failed { rollout, fallback } => {
                    found.take_rights_back(&self.loading).await;
                    bail!(wording::explain(name, &rollout, fallback));
                }
            }
        }
        driver.finish(&new, Approval::Given).await?;
        swap::print_plugin(cluster, *console, name).await
    }

    pub async fn abort(self, global: &Global) -> Result<()> {
        let found = self.named.find(global).await?;
        let Found { cluster, console, name, plugin, .. } = &found;
        match self.answer(&found, choice::to_abort(name, plugin)?, rollout::Answer::Abort).await? {
            Outcome::Serving => bail!("the rollout was promoted first; `rehook rollout undo {name}` goes back"),
            Outcome::Held(rollout) => bail!(wording::explain(name, &rollout, Fallback::PreviousModule)),
            Outcome::Failed { rollout, fallback } => {
                found.take_rights_back(&self.loading).await;
                console.say(wording::explain(name, &rollout, fallback));
            }
        }
        swap::print_plugin(cluster, *console, name).await
    }

    /// Names the rollout in an annotation, and waits for the outcome.
    async fn answer(&self, found: &Found, rollout: &Rollout, answer: rollout::Answer) -> Result<Outcome> {
        let Found { cluster, console, name, .. } = found;
        let plugin = cluster.edit_plugin(name, |plugin| edits::answer(plugin, rollout, answer)).await?;
        let verb = match answer {
            rollout::Answer::Approve => "Approved",
            rollout::Answer::Abort => "Aborting",
        };
        console.say(format!("{verb} rollout {} of {name}", rollout.number));
        driver(cluster, *console).wait(&Awaited::of(&plugin), self.patience.duration()).await
    }
}
