//! One host process: a standby until it holds its shard's Lease, and the leader for as long as it does.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, bail};
use rehook_core::{names, object::labels};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::{
    Api, Candidacy, Monitor, Timing,
    backends::Backends,
    leader,
    lease::Election,
    plugin_watch::PluginWatch,
    services::Services,
    standby::Standby,
    term::Term,
    webhooks::{WebhookOptions, Webhooks},
};

/// How long the work in flight may take after a signal. What is cut short is left to the next leader, as after a crash.
const DRAIN: Duration = Duration::from_secs(1);
/// How long a new leader holds on to what it loaded as a standby, while its plugins start.
const HANDOVER: Duration = Duration::from_secs(60);

pub struct Host {
    pub config: kube::Config,
    pub backends: Backends,
    /// Serve the Plugins with this shard label. Without it, those that have none.
    pub shard: Option<String>,
    /// Passes at a time, for each plugin.
    pub workers: usize,
    pub candidacy: Candidacy,
    pub timing: Timing,
    pub monitor: Arc<Monitor>,
    pub webhooks: Option<WebhookOptions>,
}

/// Serves until `shutdown`, and then hands the Lease on.
pub async fn run(host: Host, shutdown: CancellationToken) -> Result<()> {
    let Host { mut config, backends, shard, workers, candidacy, timing, monitor, webhooks } = host;
    // A resent write could land long after the pass that decided on it.
    config.default_retry = false;
    let client = rehook_connect::client(config.clone()).context("setting up the Kubernetes client")?;
    let api = Api::new(client).with_timing(timing);
    let selector = match &shard {
        Some(shard) if labels::is_label_value(shard) => format!("{}={shard}", names::SHARD_LABEL),
        Some(shard) => bail!("{shard:?} cannot name a shard; use at most 63 letters, digits and inner - _ ."),
        None => format!("!{}", names::SHARD_LABEL),
    };
    let (revisions, workers) = (Arc::default(), workers.max(1));
    let services = Services { api, backends, revisions, workers, monitor: monitor.clone(), identity: None };
    let start = |options| Webhooks::start(options, config.clone(), &services, &selector, shutdown.clone());
    let webhooks = webhooks.map(start).transpose()?;
    let services = Arc::new(Services { identity: webhooks.as_ref().map(|it| it.identity.clone()), ..services });
    let url = services.identity.as_ref().and_then(|identity| identity.endpoint.url());
    let election = Election::start(config, names::lease(shard.as_deref()), candidacy, url)?;
    let _shards = AbortOnDropHandle::new(tokio::spawn(monitor.clone().follow_shards(services.api.clone())));
    tracing::info!(shard, "watching Plugins");

    let serve = async {
        while let Some(won) = shutdown.run_until_cancelled(stand_by(&election, &services, &selector)).await {
            let (term, standby) = won?;
            monitor.set_leader(true);
            let _handover = AbortOnDropHandle::new(tokio::spawn(async move {
                tokio::time::sleep(HANDOVER).await;
                drop(standby);
            }));
            let services = Services { api: services.api.during(term.clone()), ..Services::clone(&services) };
            let stop = shutdown.child_token();
            let _stop = stop.clone().drop_guard();
            let drained = async {
                shutdown.cancelled().await;
                tokio::time::sleep(DRAIN).await;
            };
            // Whatever is still winding down after this belongs to the old term, and cannot write.
            tokio::select! {
                served = leader::serve(Arc::new(services), &selector, stop) => served?,
                () = term.over() => {}
                () = drained => {}
            }
            monitor.set_leader(false);
        }
        Ok(())
    };
    let outcome = serve.await;
    election.resign().await;
    if let Some(webhooks) = webhooks {
        webhooks.stop().await;
    }
    outcome
}

async fn stand_by(election: &Election, services: &Arc<Services>, selector: &str) -> Result<(Term, Standby)> {
    let mut standby = Standby::default();
    let follow = async {
        election.deferred().await;
        let plugins = PluginWatch::watch(&services.api, &services.monitor, selector);
        loop {
            let (id, plugin) = plugins.next_change().await?;
            standby.follow(services, id, plugin);
        }
    };
    let term = tokio::select! {
        term = election.won() => term,
        failed = follow => failed,
    };
    Ok((term?, standby))
}
