//! The ended rollouts that a Plugin remembers.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use rehook_api::{PastRollout, Phase, Revision, Rollout};
use serde_json::json;

use super::State;

/// Each entry holds a config, and the Plugin as a whole must fit into etcd.
const MAX_BYTES: usize = 256 << 10;

pub(super) fn digests(revision: &Revision) -> Vec<String> {
    revision.modules().map(|module| module.digest.clone()).collect()
}

impl State {
    /// Adds a rollout that has ended. Drops the oldest that no longer fit, and gives their modules' digests.
    pub(super) fn record(&mut self, ended: Rollout, limit: u32, now: Timestamp) -> Vec<String> {
        let Rollout { number, candidate: revision, phase, problem, canary, trail, .. } = ended;
        let moved_at = canary.and_then(|canary| canary.steps.into_iter().next()?.started_at);
        let history = &mut self.status.history;
        history.insert(0, PastRollout { number, revision, phase, moved_at, ended_at: Time(now), problem, trail });
        let mut bytes = 0;
        let fits = |past: &&PastRollout| {
            bytes += json!(past).to_string().len();
            bytes <= MAX_BYTES
        };
        let kept = history.iter().take(limit as usize).take_while(fits).count().max(1);
        history.drain(kept..).flat_map(|past| digests(&past.revision)).collect()
    }

    /// When the earliest canary began that was undone after `since`, and after the last promotion.
    pub fn undone_canary_start(&self, since: Timestamp) -> Option<Timestamp> {
        let undone = self.status.history.iter().take_while(|past| past.phase != Phase::Promoted);
        undone.filter(|past| past.ended_at.0 > since).filter_map(|past| Some(past.moved_at.as_ref()?.0)).min()
    }
}
