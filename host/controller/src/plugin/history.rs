//! The ended rollouts that a Plugin remembers.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use rehook_api::{PastRollout, Phase, Rollout};
use serde_json::json;

use super::{Plugin, publish::whole_second};

/// Each entry holds a config, and the Plugin as a whole must fit into etcd.
const MAX_BYTES: usize = 256 << 10;

impl Plugin {
    /// Adds a rollout that has ended, and drops the oldest that no longer fit.
    pub(super) fn record(&mut self, ended: Rollout) {
        let Rollout { number, candidate: revision, phase, problem, canary, .. } = ended;
        let moved_at = canary.and_then(|canary| canary.steps.into_iter().next()?.started_at);
        let history = &mut self.status.history;
        history.insert(0, PastRollout { number, revision, phase, moved_at, ended_at: Time(whole_second()), problem });

        let limit = self.spec.rollout.clone().unwrap_or_default().history_limit as usize;
        let mut bytes = 0;
        let fits = |past: &&PastRollout| {
            bytes += json!(past).to_string().len();
            bytes <= MAX_BYTES
        };
        let kept = history.iter().take(limit).take_while(fits).count().max(1);
        self.dropped.extend(history.drain(kept..).filter_map(|past| past.revision.module.digest.parse().ok()));
    }

    /// When the earliest canary began that was undone within `period`, and since the last promotion.
    pub(super) fn undone_canary_start(&self, period: SignedDuration) -> Option<Timestamp> {
        let is_recent = |past: &&PastRollout| Timestamp::now().duration_since(past.ended_at.0) < period;
        let undone = self.status.history.iter().take_while(|past| past.phase != Phase::Promoted);
        undone.filter(is_recent).filter_map(|past| Some(past.moved_at.as_ref()?.0)).min()
    }
}
