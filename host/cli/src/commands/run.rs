//! `rehook run`

use rehook_sandbox::Tier;
use std::{
    env,
    hash::{BuildHasher, RandomState},
    net::SocketAddr,
    time::Duration,
};

use anyhow::{Result, bail};
use rehook_controller::{Candidacy, Host, Monitor};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::Global;
use crate::{
    host_options::{SandboxOptions, SourceOptions, SourcePolicy},
    settings::parse_shard,
    telemetry::{TelemetryOptions, endpoints},
    timing_options::TimingOptions,
    webhook_options::{WebhookArgs, parse_address},
};

#[derive(clap::Args)]
pub struct Run {
    /// How many parents are reconciled at once
    #[arg(long, env = "REHOOK_WORKERS", value_name = "N", default_value_t = 16)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    workers: u16,
    /// Serve only the Plugins that were installed with this shard
    #[arg(long, env = "REHOOK_SHARD", value_name = "NAME", value_parser = parse_shard)]
    shard: Option<String>,
    /// A standby takes over from a silent leader within this many seconds
    #[arg(long, env = "REHOOK_LEASE_TIME", value_name = "SECS", default_value_t = 15)]
    #[arg(value_parser = clap::value_parser!(u16).range(2..=3600))]
    lease_time: u16,
    /// This host's name in the Lease, which no other running host may have [default: a new one]
    #[arg(long, env = "REHOOK_IDENTITY", value_name = "NAME")]
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    identity: Option<String>,
    /// Serve /healthz, /readyz and /metrics here, such as 0.0.0.0:8080 [default: no port is opened]
    #[arg(long, env = "REHOOK_HTTP_ADDRESS", value_name = "IP:PORT", value_parser = parse_address)]
    http_address: Option<SocketAddr>,
    #[command(flatten)]
    webhooks: WebhookArgs,
    #[command(flatten)]
    pub telemetry: TelemetryOptions,
    #[command(flatten)]
    timing: TimingOptions,
    #[command(flatten)]
    sandbox: SandboxOptions,
    #[command(flatten)]
    sources: SourceOptions,
    #[command(flatten)]
    policy: SourcePolicy,
}

impl Run {
    pub async fn execute(self, global: &Global) -> Result<()> {
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let config = global.target().config().await?;
        let cache = self.sandbox.cache()?;
        let workers = usize::from(self.workers);
        let monitor = Monitor::new(self.shard.as_deref(), self.timing.timing());
        let _endpoints = match self.http_address {
            Some(address) => Some(endpoints::serve(address, monitor.clone()).await?),
            None => None,
        };
        let shard = self.shard.filter(|shard| !shard.is_empty());
        let host = Host {
            webhooks: self.webhooks.listen(shard.as_deref())?,
            config,
            backends: self.sources.backends(
                &cache,
                &self.policy,
                self.sandbox.open(&cache, workers, Tier::Optimizing)?.into(),
            )?,
            shard,
            workers,
            candidacy: Candidacy {
                identity: self.identity.unwrap_or_else(new_identity),
                lease_time: Duration::from_secs(self.lease_time.into()),
            },
            timing: self.timing.timing(),
            monitor: monitor.clone(),
        };

        let shutdown = CancellationToken::new();
        let mut running = std::pin::pin!(rehook_controller::run(host, shutdown.clone()));
        loop {
            tokio::select! {
                result = &mut running => return result,
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            if shutdown.is_cancelled() {
                bail!("aborted by a second signal; the next host picks up the unfinished work");
            }
            tracing::info!("finishing the work in flight; signal again to abort");
            monitor.begin_stopping();
            shutdown.cancel();
        }
    }
}

pub fn new_identity() -> String {
    let machine = env::var("HOSTNAME").unwrap_or_else(|_| "rehook".to_owned());
    format!("{machine}-{:016x}", RandomState::new().hash_one(()))
}
