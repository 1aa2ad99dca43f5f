//! Gathers what a plan needs. Nothing here writes.

use std::time::Duration;

use anyhow::{Result, bail};
use rehook_api::Plugin;
use rehook_core::{
    names,
    object::{ObjectId, text_at},
};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::{Caller, Driver};
use crate::{
    cluster::{Cluster, POLL},
    installation::Installation,
    kinds,
    marks::owned_by,
    plan::{
        self, Live, Plan, preflight,
        pruning::{self, Prunable},
    },
    webhooks::Endpoint,
};

impl<C: Caller> Driver<'_, C> {
    /// Compares the installation with the cluster.
    pub async fn plan(&self, wanted: &Installation) -> Result<Plan> {
        plan::plan(&live(self.cluster, wanted).await?, wanted)
    }

    /// As [`Self::plan`], and also checks that the plan can be performed now, with these credentials.
    pub async fn checked_plan(&self, plugin: Option<&Plugin>, wanted: &Installation) -> Result<Plan> {
        let cluster = self.cluster;
        preflight::check_plugin(plugin, wanted)?;
        preflight::check_overlap(&cluster.other_plugins(&wanted.name).await?, wanted)?;
        let plan = self.plan(wanted).await?;
        for (namespace, rule) in preflight::required_namespaces(plugin, wanted) {
            if cluster.get(&kinds::NAMESPACE, "", &namespace).await?.is_none() {
                bail!(
                    "cannot grant {rule}, as that namespace does not exist; run `kubectl create namespace {namespace}`"
                );
            }
        }
        for role in plan.before.rights.iter().filter(|object| kinds::CLUSTER_ROLE.matches(object)) {
            cluster.dry_run(role).await?;
        }
        Ok(plan)
    }
}

async fn live(cluster: &Cluster, wanted: &Installation) -> Result<Live> {
    let own_crds = cluster.list(&kinds::CRD, &owned_by(&wanted.name)).await?;
    let mut live = Live { own_crds, endpoint: endpoint(cluster, wanted).await?, ..Live::default() };
    for manifest in wanted.static_manifests() {
        let (id, existing) = (ObjectId::of(&manifest), cluster.live(&manifest).await?);
        if plan::needs_dry_run(&wanted.name, &manifest, existing.as_ref()) {
            // The plan reports a refusal, unless it has a better reason, such as stranded objects.
            live.dry_runs.insert(id.clone(), cluster.dry_run(&manifest).await.map_err(|error| format!("{error:#}")));
        }
        live.existing.extend(existing.map(|existing| (id, existing)));
    }
    live.prunable = prunable(cluster, &wanted.name, &wanted.description.manifests).await?;
    Ok(live)
}

/// A host that is not behind the chart's Service says on its Lease where it is.
async fn endpoint(cluster: &Cluster, wanted: &Installation) -> Result<Endpoint> {
    const HOST_PATIENCE: Duration = Duration::from_secs(5);
    if wanted.endpoint.is_some() || !wanted.description.needs_webhooks() {
        return Ok(wanted.endpoint.clone().unwrap_or_default());
    }
    let plugin = cluster.get(&kinds::PLUGIN, "", &wanted.name).await?.unwrap_or_default();
    let shard = wanted.shard(plugin["metadata"]["labels"][names::SHARD_LABEL].as_str());
    let deadline = Instant::now() + HOST_PATIENCE;
    loop {
        let lease = cluster.get(&kinds::LEASE, names::HOST_NAMESPACE, &names::lease(shard)).await?.unwrap_or_default();
        if !text_at(&lease, "/spec/holderIdentity").is_empty() || Instant::now() >= deadline {
            let url = lease["metadata"]["annotations"][names::WEBHOOK_URL_ANNOTATION].as_str();
            return Ok(url.and_then(|url| url.parse().ok()).unwrap_or_else(|| Endpoint::of_shard(shard)));
        }
        sleep(POLL).await;
    }
}

pub(super) async fn prunable(cluster: &Cluster, plugin: &str, kept: &[Value]) -> Result<Prunable> {
    let mut prunable = Prunable::default();
    for kind in pruning::KINDS {
        prunable.objects.extend(cluster.list(&kind, &owned_by(plugin)).await?);
    }
    if prunable.dropped(plugin, kept).iter().any(|dropped| kinds::CLUSTER_ROLE.matches(&dropped.live)) {
        prunable.other_plugins = cluster.other_plugins(plugin).await?;
    }
    Ok(prunable)
}
