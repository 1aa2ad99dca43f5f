//! The Plugins of one shard, as they change.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use rehook_core::{
    object::{ObjectId, labels::Selector, live::Live},
    policy::grants::Scope,
};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    api::{Api, plugins},
    cache::{Change, Subject, Watch},
    monitor::Monitor,
    queue::Queue,
};

pub struct PluginWatch {
    watch: Arc<Watch>,
    changed: Arc<Queue>,
    kind_gone: CancellationToken,
    _watching: DropGuard,
}

impl PluginWatch {
    /// Starts from a fresh list.
    pub fn watch(api: &Api, monitor: &Monitor, selector: &str) -> Self {
        let plugins = Self::unmonitored(api, selector);
        monitor.follow_plugins(&plugins.watch);
        plugins
    }

    /// One that the host's health does not rest on.
    pub fn unmonitored(api: &Api, selector: &str) -> Self {
        let (changed, kind_gone, stop) = (Arc::new(Queue::new()), CancellationToken::new(), CancellationToken::new());
        let (queue, gone) = (changed.clone(), kind_gone.clone());
        let subject =
            Subject { kind: plugins(), scope: Scope::default(), selector: selector.to_owned(), lookups: None };
        let watch = Watch::start(api.clone(), subject, stop.clone(), move |change| match change {
            Change::FirstList(objects) | Change::Objects(objects) => {
                objects.iter().for_each(|plugin| queue.add(&plugin.id))
            }
            Change::Availability { kind_gone: true } => gone.cancel(),
            Change::Availability { .. } => {}
        });
        Self { watch, changed, kind_gone, _watching: stop.drop_guard() }
    }

    /// Waits for the first list.
    pub async fn listed(&self) -> Vec<ObjectId> {
        while self.watch.synced().await.is_err() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        self.watch.list("", &Selector::default()).iter().map(|plugin| plugin.id.clone()).collect()
    }

    /// A Plugin as it now is, or nothing if it has gone.
    pub async fn next_change(&self) -> Result<(ObjectId, Option<Arc<Live>>)> {
        let id = self.kind_gone.run_until_cancelled(self.changed.next(1)).await;
        let (id, _) =
            id.context("the cluster has no Plugin CRD; add it with `rehook crds | kubectl apply --server-side -f -`")?;
        self.changed.done(&id);
        let plugin = self.watch.get(&id);
        Ok((id, plugin))
    }
}
