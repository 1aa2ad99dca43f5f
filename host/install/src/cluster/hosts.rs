//! Whether a host serves a shard, by its Lease.

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp, fmt::rfc2822};
use rehook_core::{
    names,
    object::{list_at, text_at},
};

use super::{Cluster, REQUEST_TIMEOUT};
use crate::kinds;

impl Cluster {
    /// The identity of the host that leads the shard, if one does.
    pub async fn leader(&self, shard: Option<&str>) -> Result<Option<String>> {
        let now = self.time().await.context("cannot ask the API server for the time")?;
        let lease = self.get(&kinds::LEASE, names::HOST_NAMESPACE, &names::lease(shard)).await?.unwrap_or_default();
        // The server stamps each write with its own clock, so neither the host's nor this machine's matters.
        let by_host =
            list_at(&lease, "/metadata/managedFields").iter().filter(|it| it["manager"] == names::FIELD_MANAGER);
        let renewed = by_host.filter_map(|entry| text_at(entry, "/time").parse::<Timestamp>().ok()).max();
        let term = SignedDuration::from_secs(lease["spec"]["leaseDurationSeconds"].as_i64().unwrap_or_default());
        let is_current = renewed.is_some_and(|renewed| now.duration_since(renewed) <= term);
        Ok(lease["spec"]["holderIdentity"].as_str().filter(|it| is_current && !it.is_empty()).map(str::to_owned))
    }

    async fn time(&self) -> Result<Timestamp> {
        let request = http::Request::get("/version").body(Vec::new().into())?;
        let response = tokio::time::timeout(REQUEST_TIMEOUT, self.client.send(request)).await??;
        let date = response.headers().get(http::header::DATE).context("its reply has no date")?;
        Ok(rfc2822::parse(date.to_str()?)?.timestamp())
    }
}
