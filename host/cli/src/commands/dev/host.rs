//! The host inside `dev`. It has a shard of its own, so it never meets the cluster's hosts or their plugins.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use jiff::{SignedDuration, Timestamp};
use rehook_controller::{Candidacy, Host, Monitor, Timing, WebhookOptions};
use rehook_core::{
    digest::fingerprint,
    names::{self, HOST_NAMESPACE},
    object::text_at,
};
use rehook_install::host_namespaces;
use serde_json::Value;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::dev_cluster::DevCluster;
use crate::{
    cluster::{Cluster, kinds},
    commands::run::new_identity,
    module::Loader,
};

const LEASE_TIME: Duration = Duration::from_secs(30);
const WORKERS: usize = 4;

pub fn shard(plugin: &str) -> String {
    format!("dev-{}", fingerprint(plugin))
}

pub async fn lease(cluster: &Cluster, plugin: &str) -> Result<Option<Value>> {
    cluster.get(&kinds::LEASE, HOST_NAMESPACE, &names::lease(Some(&shard(plugin)))).await
}

pub async fn refuse_rival(cluster: &Cluster, plugin: &str) -> Result<()> {
    let lease = lease(cluster, plugin).await?.unwrap_or_default();
    let age = text_at(&lease, "/spec/renewTime").parse().map(|renewed| Timestamp::now().duration_since(renewed));
    let is_fresh = age.is_ok_and(|age: SignedDuration| age.as_secs_f64() < LEASE_TIME.as_secs_f64());
    if is_fresh && !text_at(&lease, "/spec/holderIdentity").is_empty() {
        bail!(
            "another `rehook dev` serves {plugin} on this cluster; stop it, or if it was killed, try again in {} s",
            LEASE_TIME.as_secs()
        );
    }
    Ok(())
}

pub struct DevHost {
    shutdown: CancellationToken,
    task: JoinHandle<Result<()>>,
}

impl DevHost {
    /// It shares the loader's sandbox, so that each module is compiled once.
    pub async fn start(
        dev_cluster: &DevCluster,
        loader: &Loader<'_>,
        plugin: &str,
        webhooks: Option<WebhookOptions>,
    ) -> Result<Self> {
        for namespace in host_namespaces() {
            dev_cluster.cluster.apply_if_missing(&namespace).await?;
        }
        let host = Host {
            backends: loader.backends()?,
            config: dev_cluster.config.clone(),
            shard: Some(shard(plugin)),
            workers: WORKERS,
            webhooks,
            candidacy: Candidacy { identity: new_identity(), lease_time: LEASE_TIME },
            timing: Timing::default(),
            monitor: Monitor::new(None, Timing::default()),
        };
        let shutdown = CancellationToken::new();
        Ok(Self { task: tokio::spawn(rehook_controller::run(host, shutdown.clone())), shutdown })
    }

    pub fn has_stopped(&self) -> bool {
        self.task.is_finished()
    }

    pub async fn stop(self) -> Result<()> {
        self.shutdown.cancel();
        self.task.await.map_err(|error| anyhow!(error)).flatten()
    }
}
