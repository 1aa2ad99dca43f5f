//! A host is unhealthy only when a restart could help. An outage or a missing right is retried, and so does not count.

use std::sync::atomic::Ordering::Relaxed;

use super::Monitor;
use crate::cache::Watch;

impl Monitor {
    /// Fails with one line for each loop that is stuck and each watch that is dead.
    pub fn health(&self) -> Result<(), String> {
        let crashed = self.crashed.lock().clone();
        let mut faults = Vec::from_iter(crashed.map(|plugin| format!("{plugin}: its task has crashed")));
        let plugins_watch = self.plugins_watch.lock().upgrade();
        faults.extend(plugins_watch.and_then(|watch| self.why_dead(&watch)));
        for (plugin, monitor) in self.plugins() {
            let Some(runtime) = monitor.runtime() else { continue };
            let watches = runtime.cache.all_watches();
            faults.extend(watches.iter().filter_map(|watch| Some(format!("{plugin}: {}", self.why_dead(watch)?))));
            let stalled = runtime.cache.waker().queue.busy_for().unwrap_or_default().min(monitor.meters.quiet_for());
            if stalled > self.timing.stall {
                faults.push(format!("{plugin}: it has work, and has done none for {} s", stalled.as_secs()));
            }
        }
        if faults.is_empty() { Ok(()) } else { Err(faults.join("\n")) }
    }

    fn why_dead(&self, watch: &Watch) -> Option<String> {
        let silent = watch.silent_for();
        (!watch.has_ended() && silent > self.timing.watch + self.timing.stall).then(|| {
            format!("the watch on {} has neither answered nor failed for {} s", watch.kind(), silent.as_secs())
        })
    }

    /// A standby is ready too, or an upgrade that waits for the new Pod before it stops the old would never end.
    pub fn readiness(&self) -> Result<(), String> {
        if self.is_stopping.load(Relaxed) {
            return Err("the host is stopping".into());
        }
        self.starting.lock().clone().map_or(Ok(()), Err)?;
        match self.plugins_watch.lock().upgrade().and_then(|watch| watch.health()) {
            Some(health) => health.map_err(|problem| problem.message),
            None => Err("the host has yet to list the Plugins".into()),
        }
    }
}
