//! `rehook rollout`

mod answer;
mod report;
mod undo;

use anyhow::Result;
use rehook_api::{Plugin, PluginStatus};

use super::Global;
use crate::{cluster::Cluster, console::Console, installation::driver, settings::parse_plugin_name};

#[derive(clap::Subcommand)]
pub enum Rollout {
    /// Follow the latest rollout until it ends or is held
    Status(report::Status),
    /// List the rollouts that have ended
    History(Named),
    /// Let the losses that are held go ahead, and see the rollout through
    Approve(answer::Answer),
    /// Let a paused rollout take its next step
    Resume(answer::Answer),
    /// Stop the rollout, and move every parent back
    Abort(answer::Answer),
    /// Go back to an earlier module and config
    Undo(undo::Undo),
}

impl Rollout {
    pub async fn execute(self, global: &Global) -> Result<()> {
        match self {
            Self::Status(command) => command.execute(global).await,
            Self::History(named) => report::history(&named.find(global).await?),
            Self::Approve(answer) => answer.approve(global).await,
            Self::Resume(answer) => answer.resume(global).await,
            Self::Abort(answer) => answer.abort(global).await,
            Self::Undo(command) => command.execute(global).await,
        }
    }
}

#[derive(clap::Args)]
pub struct Named {
    /// The Plugin's name
    #[arg(value_parser = parse_plugin_name)]
    name: String,
}

/// A Plugin, as it was when the command began.
struct Found {
    cluster: Cluster,
    console: Console,
    name: String,
    plugin: Plugin,
    status: PluginStatus,
}

impl Named {
    async fn find(&self, global: &Global) -> Result<Found> {
        let (cluster, name) = (global.cluster().await?, self.name.clone());
        let plugin = cluster.installed_plugin(&name).await?;
        let status = plugin.status.clone().unwrap_or_default();
        Ok(Found { cluster, console: global.console(), name, plugin, status })
    }
}

impl Found {
    /// Narrows the rights to those of the module that was serving, and only warns if that fails.
    async fn take_rights_back(&self) {
        driver(&self.cluster, self.console).take_rights_back_from(&self.name, &self.plugin.spec).await;
    }
}
