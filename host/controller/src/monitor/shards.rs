//! Which Plugins have a host, in every shard. A shard with no host has nobody else to say so.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use rehook_core::{
    names,
    object::{ApiKind, text_at},
};
use serde_json::Value;
use tokio::time::Instant;

use super::Monitor;
use crate::api::{Api, ApiError, plugins};

const SHORTEST_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Served {
    pub plugin: String,
    pub shard: String,
    pub is_served: bool,
}

/// By shard, each Lease and since when it has been like that. No clock but this machine's is trusted.
type Leases = BTreeMap<String, (Value, Instant)>;

impl Monitor {
    /// Looks after each scrape, so a host that nobody scrapes makes no request.
    pub(crate) async fn follow_shards(self: Arc<Self>, api: Api) {
        let mut leases = Leases::new();
        loop {
            self.scraped.notified().await;
            match survey(&api, &mut leases).await {
                Ok(served) => *self.served.lock() = served,
                Err(error) => tracing::debug!(%error, "cannot tell which Plugins have a host"),
            }
            tokio::time::sleep(SHORTEST_INTERVAL).await;
        }
    }
}

async fn survey(api: &Api, leases: &mut Leases) -> Result<Vec<Served>, ApiError> {
    let unserved = |plugin: Value| Served {
        plugin: text_at(&plugin, "/metadata/name").into(),
        shard: plugin["metadata"]["labels"][names::SHARD_LABEL].as_str().unwrap_or_default().into(),
        is_served: false,
    };
    let (mut all, _) = api.list_metadata(&plugins(), "", &[], unserved).await?;
    let (kind, mut found) = (ApiKind::new("coordination.k8s.io/v1", "Lease", "leases"), Leases::new());
    for Served { shard, is_served, .. } in &mut all {
        if !found.contains_key(shard) {
            let name = names::lease(Some(&**shard).filter(|shard| !shard.is_empty()));
            let spec = api.get(&kind, names::HOST_NAMESPACE, &name).await?.unwrap_or_default()["spec"].take();
            let unchanged = leases.get(shard).filter(|(earlier, _)| *earlier == spec);
            found.insert(shard.clone(), (spec, unchanged.map_or_else(Instant::now, |(_, since)| *since)));
        }
        let (spec, since) = &found[shard];
        let term = Duration::from_secs(spec["leaseDurationSeconds"].as_u64().unwrap_or_default());
        *is_served = !text_at(spec, "/holderIdentity").is_empty() && since.elapsed() < term;
    }
    *leases = found;
    Ok(all)
}
