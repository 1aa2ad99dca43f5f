//! `rehook rollout undo`

use anyhow::Result;
use rehook_api::Revision;
use rehook_install::{
    plan::edits,
    rollout::{Awaited, choice},
};

use super::{Found, Named};
use crate::{
    commands::{Global, Patience},
    installation::{
        self, driver,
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
        let Found { cluster, console, name, plugin, .. } = &found;
        let target = match choice::to_undo(name, plugin, self.to)? {
            choice::Undo::PointBack(active) => return self.point_back(active.clone(), found).await,
            choice::Undo::Swap(target) => target,
        };
        let mut new = installation::of_revision(cluster, &self.loading.open()?, plugin, target).await?;
        installation::rehearse_again(&mut new.spec);
        Swap { cluster, console: *console, new: &new }.run(Some(plugin), self.yes, self.patience.duration()).await
    }

    /// The revision already serves, so there is no rollout and nothing to review.
    async fn point_back(&self, active: Revision, mut found: Found) -> Result<()> {
        let edit =
            found.cluster.edit_plugin(&found.name, |plugin| edits::point_back(plugin, &found.plugin.spec, &active));
        found.plugin = edit.await?;
        let Found { cluster, console, name, plugin, .. } = &found;
        driver(cluster, *console).wait(&Awaited::of(plugin), self.patience.duration()).await?;
        found.take_rights_back().await;
        console.say(format!("The Plugin {name} names the serving module ({})", active.module.digest));
        swap::print_plugin(cluster, *console, name).await
    }
}
