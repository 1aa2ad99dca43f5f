//! `rehook rollout approve`, `resume` and `abort`

use anyhow::{Result, bail};
use rehook_core::text::one_line;
use rehook_install::{
    Installation,
    plan::edits,
    rollout::{
        self, Approval, Awaited, Outcome,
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
        let new = self.wanted(&found).await?;
        let driver = driver(cluster, *console);
        if let (Approvable::Losses, Some(held)) = (&approvable, &found.status.held) {
            console.say(format!("Approving {} ({} in all):", held.token, held.count));
            held.examples.iter().for_each(|example| console.say(format!("  {}", one_line(example))));
        }
        // After a rollback, the spec names a module that must not be installed.
        if found.status.rollout.as_ref().is_some_and(|last| last.phase.has_failed()) && approvable == Approvable::Losses
        {
            self.answer(&found, rollout::Answer::Approve).await?;
            return swap::print_plugin(cluster, *console, name).await;
        }
        let plan = driver.plan(&new).await?;
        if approvable == Approvable::CrdChanges && plan.after.destructive.is_empty() {
            return Err(choice::nothing_held(name));
        }
        console.say(review::summary(&new, Some(plugin), &plan));
        // If the swap began as an edit to the Plugin, nobody has applied these yet.
        driver.prepare(&plan).await?;
        let awaited = match approvable {
            Approvable::Losses => self.answer(&found, rollout::Answer::Approve).await?,
            Approvable::Approved => Awaited::of(plugin),
            Approvable::CrdChanges => {
                driver.finish(None, &new, Approval::Given).await?;
                return swap::print_plugin(cluster, *console, name).await;
            }
        };
        driver.see_through(&awaited, Some(plugin), &new, self.patience.duration()).await?;
        swap::print_plugin(cluster, *console, name).await
    }

    pub async fn resume(self, global: &Global) -> Result<()> {
        let found = self.named.find(global).await?;
        let Found { cluster, console, name, plugin, .. } = &found;
        choice::to_resume(name, plugin)?;
        let new = self.wanted(&found).await?;
        let driver = driver(cluster, *console);
        driver.prepare(&driver.plan(&new).await?).await?;
        let awaited = self.answer(&found, rollout::Answer::Resume).await?;
        driver.see_through(&awaited, Some(plugin), &new, self.patience.duration()).await?;
        swap::print_plugin(cluster, *console, name).await
    }

    pub async fn abort(self, global: &Global) -> Result<()> {
        let found = self.named.find(global).await?;
        let Found { cluster, console, name, plugin, .. } = &found;
        choice::to_abort(name, plugin)?;
        let (driver, awaited) = (driver(cluster, *console), self.answer(&found, rollout::Answer::Abort).await?);
        match driver.wait(&awaited, self.patience.duration()).await? {
            Outcome::Serving => bail!("the rollout was promoted first; `rehook rollout undo {name}` goes back"),
            Outcome::Held { rollout, fallback } => bail!(wording::explain(name, &rollout, fallback)),
            Outcome::Failed { rollout, fallback } => {
                found.take_rights_back().await;
                console.say(wording::explain(name, &rollout, fallback));
            }
        }
        swap::print_plugin(cluster, *console, name).await
    }

    /// What the spec names. A right that it withholds from the module stays withheld.
    async fn wanted(&self, Found { cluster, plugin, .. }: &Found) -> Result<Installation> {
        let mut new =
            installation::of_revision(cluster, &self.loading.open()?, plugin, &plugin.spec.revision()).await?;
        if !plugin.spec.grants.covers(&new.spec.grants) {
            new.spec.grants = plugin.spec.grants.clone();
        }
        Ok(new)
    }

    /// Writes the annotation.
    async fn answer(&self, found: &Found, answer: rollout::Answer) -> Result<Awaited> {
        let Found { cluster, console, name, plugin: seen, status } = found;
        let plugin = cluster.edit_plugin(name, |plugin| edits::answer(plugin, seen, answer)).await?;
        let verb = match answer {
            rollout::Answer::Approve => "Approved",
            rollout::Answer::Abort => "Aborting",
            rollout::Answer::Resume => "Resuming",
        };
        console.say(format!("{verb} rollout {} of {name}", status.rollout.as_ref().map_or(0, |last| last.number)));
        Ok(Awaited::of(&plugin))
    }
}
