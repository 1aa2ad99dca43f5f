//! Applies and deletes static manifests.

use std::time::Duration;

use anyhow::{Result, bail};
use rehook_core::object::{ObjectId, list_at, text_at};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::{Caller, Driver};
use crate::{
    cluster::{Cluster, POLL},
    kinds,
    plan::pruning::Dropped,
};

impl<C: Caller> Driver<'_, C> {
    /// Applies the CRDs and waits until they are served, then applies the rest.
    pub async fn apply_manifests(&self, manifests: &[Value]) -> Result<()> {
        let (crds, others): (Vec<&Value>, Vec<&Value>) = manifests.iter().partition(|it| kinds::CRD.matches(it));
        for crd in &crds {
            self.cluster.apply(crd).await?;
        }
        for crd in crds {
            wait_until_established(self.cluster, crd).await?;
        }
        for manifest in others {
            self.cluster.apply(manifest).await?;
        }
        Ok(())
    }

    pub(super) async fn prune(&self, dropped: &[Dropped]) -> Result<()> {
        for Dropped { live, bound_by } in dropped {
            let id = ObjectId::of(live);
            match bound_by {
                Some(other) => self.caller.progress(format!("Kept {id}, which the Plugin {other} binds")),
                None => {
                    self.cluster.delete(live).await?;
                    self.caller.progress(format!("Deleted {id}"));
                }
            }
        }
        Ok(())
    }
}

async fn wait_until_established(cluster: &Cluster, crd: &Value) -> Result<()> {
    const PATIENCE: Duration = Duration::from_secs(60);
    let (id, deadline) = (ObjectId::of(crd), Instant::now() + PATIENCE);
    while Instant::now() < deadline {
        let live = cluster.live(crd).await?.unwrap_or_default();
        let conditions = list_at(&live, "/status/conditions");
        let find = |type_: &str, status: &str| conditions.iter().find(|c| c["type"] == type_ && c["status"] == status);
        if let Some(clash) = find("NamesAccepted", "False") {
            bail!("{id} clashes with another CRD of its group: {}; remove one of them", text_at(clash, "/message"));
        }
        if find("Established", "True").is_some() {
            return Ok(());
        }
        sleep(POLL).await;
    }
    bail!("{id} was not established in {} s; see `kubectl describe crd {}`", PATIENCE.as_secs(), id.name)
}
