//! What a running host tells of itself: whether it is well, and its metrics.

mod census;
mod health;
mod metrics;
mod shards;

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::{
    Timing,
    cache::Watch,
    meters::{Meters, Reviews},
    runtime::Runtime,
};

pub struct Monitor {
    shard: String,
    timing: Timing,
    is_leader: AtomicBool,
    is_stopping: AtomicBool,
    /// What the host still lacks to answer the API server.
    starting: Mutex<Option<String>>,
    /// By plugin and hook.
    reviews: Mutex<BTreeMap<(String, &'static str), Reviews>>,
    plugins_watch: Mutex<Weak<Watch>>,
    /// A plugin's series last as long as its task.
    plugins: Mutex<BTreeMap<String, Weak<PluginMonitor>>>,
    /// The plugin whose task has panicked. Only a restart brings that back.
    crashed: Mutex<Option<String>>,
    scraped: Notify,
    /// As of the scrape before.
    served: Mutex<Vec<shards::Served>>,
}

/// What is known of one plugin.
#[derive(Default)]
pub(crate) struct PluginMonitor {
    pub meters: Arc<Meters>,
    runtime: Mutex<Weak<Runtime>>,
    /// As of the last scrape.
    census: Mutex<census::Census>,
}

impl PluginMonitor {
    pub fn follow(&self, runtime: &Arc<Runtime>) {
        *self.runtime.lock() = Arc::downgrade(runtime);
    }

    fn runtime(&self) -> Option<Arc<Runtime>> {
        self.runtime.lock().upgrade()
    }
}

/// Tells the monitor if the task that holds it panics.
pub(crate) struct Registration {
    monitor: Arc<Monitor>,
    name: String,
    pub plugin: Arc<PluginMonitor>,
}

impl Monitor {
    pub fn new(shard: Option<&str>, timing: Timing) -> Arc<Self> {
        Arc::new(Self {
            shard: shard.unwrap_or_default().to_owned(),
            timing,
            is_leader: AtomicBool::default(),
            is_stopping: AtomicBool::default(),
            starting: Mutex::default(),
            reviews: Mutex::default(),
            plugins_watch: Mutex::default(),
            plugins: Mutex::default(),
            crashed: Mutex::default(),
            scraped: Notify::new(),
            served: Mutex::default(),
        })
    }

    pub(crate) fn set_leader(&self, is_leader: bool) {
        self.is_leader.store(is_leader, Relaxed);
    }

    pub(crate) fn set_starting(&self, lack: Option<String>) {
        *self.starting.lock() = lack;
    }

    pub(crate) fn reviewed(&self, plugin: &str, hook: &'static str, outcome: &'static str, took: Duration) {
        self.reviews.lock().entry((plugin.to_owned(), hook)).or_default().add(outcome, took);
    }

    pub fn begin_stopping(&self) {
        self.is_stopping.store(true, Relaxed);
    }

    pub(crate) fn follow_plugins(&self, watch: &Arc<Watch>) {
        *self.plugins_watch.lock() = Arc::downgrade(watch);
    }

    pub(crate) fn register(self: &Arc<Self>, name: &str) -> Registration {
        let (plugin, mut plugins) = (Arc::new(PluginMonitor::default()), self.plugins.lock());
        plugins.retain(|_, plugin| plugin.strong_count() > 0);
        plugins.insert(name.to_owned(), Arc::downgrade(&plugin));
        Registration { monitor: self.clone(), name: name.to_owned(), plugin }
    }

    fn plugins(&self) -> Vec<(String, Arc<PluginMonitor>)> {
        self.plugins.lock().iter().filter_map(|(name, plugin)| Some((name.clone(), plugin.upgrade()?))).collect()
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        if std::thread::panicking() {
            *self.monitor.crashed.lock() = Some(self.name.clone());
        }
    }
}
