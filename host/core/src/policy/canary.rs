//! Which parents move in which step, and whether a parent that has moved is well.
//!
//! Nothing is stored on a parent: its rank follows from its UID, and its past from its conditions' times.

use jiff::Timestamp;
use serde_json::Value;

use crate::{
    digest::fingerprint,
    object::{readiness::condition, text_at},
};

/// A cut-off that every parent is within.
pub const EVERYONE: &str = "ffffffffffffffff";

/// Ranks are hex strings of one length, so they order as text. Each candidate picks other parents to go first.
pub fn rank(parent_uid: &str, candidate: &str) -> String {
    fingerprint(format!("{parent_uid}/{candidate}"))
}

/// For each step: how many of the changed parents it reaches, and its cut-off. Steps that add no one are left out.
pub fn steps(mut changed_ranks: Vec<String>, percentages: &[u32]) -> Vec<(usize, String)> {
    changed_ranks.sort();
    let total = changed_ranks.len();
    let mut steps: Vec<(usize, String)> = Vec::new();
    for &percent in percentages {
        let count = (total * percent as usize).div_ceil(100);
        if count < total && count > steps.last().map_or(0, |(reached, _)| *reached) {
            steps.push((count, changed_ranks[count - 1].clone()));
        }
    }
    steps.push((total, EVERYONE.to_owned()));
    steps
}

/// Whether a condition of the parent was already not true when its step began, so that the candidate is not to blame.
pub fn was_unmet(parent: &Value, type_: &str, step_start: Timestamp) -> bool {
    unmet_since(parent, type_).is_some_and(|since| since < step_start)
}

/// Whether the parent was well when an earlier canary began, and is not now.
pub fn has_fallen(parent: &Value, canary_start: Timestamp) -> bool {
    let fell = |type_| unmet_since(parent, type_).is_some_and(|since| since >= canary_start);
    !is_newcomer(parent, canary_start) && (fell("Synced") || fell("Ready"))
}

/// When a condition stopped being true.
pub fn unmet_since(parent: &Value, type_: &str) -> Option<Timestamp> {
    time_at(condition(parent, type_).filter(|found| found["status"] != "True")?, "/lastTransitionTime")
}

/// Whether the parent was created after its step began, and so was never ready under the serving module.
pub fn is_newcomer(parent: &Value, step_start: Timestamp) -> bool {
    time_at(parent, "/metadata/creationTimestamp").is_some_and(|created| created >= step_start)
}

/// Whether a manifest keeps Pods running, whatever its kind. A Job shows how it fares by finishing.
pub fn is_workload(manifest: &Value) -> bool {
    let has_containers = |pointer| manifest.pointer(pointer).is_some_and(Value::is_array);
    manifest["kind"] != "Job" && ["/spec/containers", "/spec/template/spec/containers"].into_iter().any(has_containers)
}

fn time_at(value: &Value, pointer: &str) -> Option<Timestamp> {
    text_at(value, pointer).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counts(parents: usize, percentages: &[u32]) -> Vec<usize> {
        let ranks: Vec<String> = (0..parents).map(|uid| rank(&uid.to_string(), "c")).collect();
        let reached = |(count, cutoff): (usize, String)| {
            assert_eq!(ranks.iter().filter(|rank| **rank <= cutoff).count(), count);
            count
        };
        steps(ranks.clone(), percentages).into_iter().map(reached).collect()
    }

    #[test]
    fn steps_reach_exact_shares_and_always_end_with_everyone() {
        assert_eq!(counts(200, &[10, 50, 100]), [20, 100, 200]);
        assert_eq!(counts(3, &[10, 20, 50]), [1, 2, 3]);
        assert_eq!(counts(0, &[10, 50, 100]), [0]);
        assert_eq!(counts(1, &[10, 50, 100]), [1]);
        assert_eq!(counts(10, &[50, 10]), [5, 10]);
    }
}
