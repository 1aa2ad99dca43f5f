//! `rehook dev`

mod dev_cluster;
mod examples;
mod host;
mod saves;
mod session;
mod silent;
mod workshop;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use dev_cluster::DevCluster;
use session::Session;
use tokio::signal::unix::{Signal, SignalKind, signal};
use workshop::Workshop;

use super::Global;
use crate::{
    installation::capability_settings::CapabilityArgs,
    module::LoaderArgs,
    settings::{ConfigArgs, GrantArgs, parse_plugin_name},
    webhook_options::WebhookArgs,
};

#[derive(clap::Args)]
pub struct Dev {
    /// The project's folder
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// The Plugin's name [default: the one that the first module gives itself]
    #[arg(long, value_parser = parse_plugin_name)]
    name: Option<String>,
    /// With --context: grant rights, change CRDs and delete children without asking
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    grants: GrantArgs,
    #[command(flatten)]
    capabilities: CapabilityArgs,
    #[command(flatten)]
    webhooks: WebhookArgs,
    #[command(flatten)]
    loading: LoaderArgs,
}

impl Dev {
    pub async fn execute(self, global: &Global) -> Result<()> {
        ensure!(
            global.kubeconfig.is_none() || global.context.is_some(),
            "dev never takes a kubeconfig's current context; name one with --context, or leave out --kubeconfig to \
             get a local cluster"
        );
        let mut signals = Signals::listen()?;
        let (workshop, loader) = (Workshop::open(&self.folder)?, self.loading.open_for_author()?);
        let dev_cluster = tokio::select! {
            dev_cluster = DevCluster::open(global, &workshop) => dev_cluster?,
            () = signals.next() => return Ok(()),
        };
        let webhooks = match self.webhooks.listen(None)? {
            None if dev_cluster.is_disposable() => Some(self.webhooks.listen_on_loopback()?),
            asked => asked,
        };
        let mut session = Session::new(&self, &workshop, &loader, &dev_cluster, webhooks, global.console());
        let ended = tokio::select! {
            // A Ctrl-C also ends the compiler, which is no failure.
            biased;
            () = signals.next() => Ok(()),
            error = session.run() => Err(error),
        };
        let closed = tokio::select! {
            closed = session.close() => closed,
            () = signals.next() => bail!("stopped by a second signal; `rehook uninstall` removes what is left"),
        };
        ended.and(closed.context("cannot clean up; `rehook uninstall` removes what is left"))
    }
}

struct Signals([Signal; 3]);

impl Signals {
    fn listen() -> Result<Self> {
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate, hangup] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    }
}
