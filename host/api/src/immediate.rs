//! The annotation `rehook.dev/immediate`, which lets one swap go unchecked. It may stay on the Plugin, or in git, for
//! good, so it names both the revision and the occasion.

use k8s_openapi::jiff::Timestamp;

use crate::{Phase, PluginStatus, Revision};

/// For the rollout after the one of this number, which is 0 for a new Plugin.
pub fn after_rollout(revision: &Revision, number: u32) -> String {
    format!("{}/{number}", revision.identity())
}

/// For a file, whose writer sees no cluster. It holds for a swap from whatever serves at this time.
pub fn printed_at(revision: &Revision, time: Timestamp) -> String {
    format!("{}@{time:.0}", revision.identity())
}

/// Whether the note holds for a rollout of `revision` with this number.
pub fn holds(note: &str, revision: &Revision, number: u32, status: &PluginStatus) -> bool {
    match note.split_once('@') {
        None => note == after_rollout(revision, number.saturating_sub(1)),
        Some((identity, time)) => {
            let times = time.parse().ok().zip(serving_since(status));
            identity == revision.identity() && times.is_some_and(|(printed, since): (Timestamp, _)| since <= printed)
        }
    }
}

/// No earlier than the last promotion, which failed rollouts may have pushed out of the history.
fn serving_since(status: &PluginStatus) -> Option<Timestamp> {
    let promotion = status.history.iter().find(|past| past.phase == Phase::Promoted);
    status.active.as_ref().and(promotion.or(status.history.last())).map(|past| past.ended_at.0)
}
