//! What a running host tells of itself: whether it is well, and its metrics.

mod health;
mod meters;
mod metrics;
mod spans;

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

pub(crate) use meters::{Meters, PassResult};
use parking_lot::Mutex;
pub use spans::SPANS;
pub(crate) use spans::{fail, span};

use crate::{Timing, cache::Watch};

pub struct Monitor {
    shard: String,
    timing: Timing,
    is_leader: AtomicBool,
    is_stopping: AtomicBool,
    plugins_watch: Mutex<Weak<Watch>>,
    /// A plugin's series last as long as its task.
    plugins: Mutex<BTreeMap<String, Weak<Meters>>>,
    /// The plugin whose task has panicked. Only a restart brings that back.
    crashed: Mutex<Option<String>>,
}

/// Tells the monitor if the task that holds it panics.
pub(crate) struct Registration {
    monitor: Arc<Monitor>,
    plugin: String,
    pub meters: Arc<Meters>,
}

impl Monitor {
    pub fn new(shard: Option<&str>, timing: Timing) -> Arc<Self> {
        Arc::new(Self {
            shard: shard.unwrap_or_default().to_owned(),
            timing,
            is_leader: AtomicBool::default(),
            is_stopping: AtomicBool::default(),
            plugins_watch: Mutex::default(),
            plugins: Mutex::default(),
            crashed: Mutex::default(),
        })
    }

    pub(crate) fn set_leader(&self, is_leader: bool) {
        self.is_leader.store(is_leader, Relaxed);
    }

    pub fn begin_stopping(&self) {
        self.is_stopping.store(true, Relaxed);
    }

    pub(crate) fn follow_plugins(&self, watch: &Arc<Watch>) {
        *self.plugins_watch.lock() = Arc::downgrade(watch);
    }

    pub(crate) fn register(self: &Arc<Self>, plugin: &str) -> Registration {
        let (meters, mut plugins) = (Arc::new(Meters::default()), self.plugins.lock());
        plugins.retain(|_, meters| meters.strong_count() > 0);
        plugins.insert(plugin.to_owned(), Arc::downgrade(&meters));
        Registration { monitor: self.clone(), plugin: plugin.to_owned(), meters }
    }

    fn plugins(&self) -> Vec<(String, Arc<Meters>)> {
        self.plugins.lock().iter().filter_map(|(name, meters)| Some((name.clone(), meters.upgrade()?))).collect()
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        if std::thread::panicking() {
            *self.monitor.crashed.lock() = Some(self.plugin.clone());
        }
    }
}
