//! Derives a parent's status, and `Ready` and `Synced` in it, in one place.

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use crate::{
    Problem, names,
    object::{
        fields::is_hollow,
        list_at,
        live::{Live, Part},
        readiness,
    },
    problem::truncate,
    reason,
    result::{
        desired::{Condition, Truth},
        report::{MAX_CONDITIONS, MAX_MESSAGE_BYTES, Report},
    },
};

/// The conditions of kstatus that are there only while they hold.
const ABNORMAL: [&str; 2] = ["Reconciling", "Stalled"];

/// How far a pass got.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    /// All that was returned is applied. `unready` tells of the first child that is not ready.
    Applied {
        unready: Option<Problem>,
    },
    Waiting(Problem),
    Failed {
        problem: Problem,
        children_ready: bool,
    },
}

/// The status that the host last applied, as it now stands.
pub fn applied(parent: &Live) -> Value {
    parent.applied_by(names::FIELD_MANAGER, Part::Status)["status"].take()
}

/// The status to apply. `current` is the parent, and `before` is what [`applied`] says of it.
pub fn compose(current: &Value, before: &Value, report: &Report, progress: &Progress, now: Timestamp) -> Value {
    let generation = &current["metadata"]["generation"];
    let complete = matches!(progress, Progress::Applied { .. });
    let mut status: Map<String, Value> = match &report.fields {
        Some(fields) => fields.clone(),
        None if complete => Map::new(),
        None => before.as_object().cloned().unwrap_or_default(),
    };

    let host_set: Vec<_> =
        [synced(progress), ready(current, report, progress)].into_iter().chain(abnormal(report, progress)).collect();
    let hook_set = report.conditions.iter().filter(|condition| condition.type_ != "Ready");
    let mut conditions: Vec<Value> = (host_set.iter().chain(hook_set))
        .map(|condition| {
            let status = json!(condition.status);
            let unchanged = readiness::condition(current, &condition.type_).filter(|old| old["status"] == status);
            let since = unchanged.and_then(|old| old["lastTransitionTime"].as_str());
            json!({
                "type": condition.type_,
                "status": status,
                "reason": condition.reason,
                "message": truncate(&condition.message, MAX_MESSAGE_BYTES),
                "observedGeneration": generation,
                "lastTransitionTime": since.map_or_else(|| format!("{now:.0}"), str::to_owned),
            })
        })
        .collect();
    if !complete {
        let is_new = |old: &&Value| {
            !ABNORMAL.iter().any(|type_| old["type"] == *type_)
                && !conditions.iter().any(|new| new["type"] == old["type"])
        };
        // Or a hook that waits, and names its conditions anew each time, would pile them up.
        let room = (MAX_CONDITIONS + host_set.len()).saturating_sub(conditions.len());
        let kept: Vec<Value> = list_at(before, "/conditions").iter().filter(is_new).take(room).cloned().collect();
        conditions.extend(kept);
    }
    conditions.sort_by(|a, b| a["type"].as_str().cmp(&b["type"].as_str()));
    status.insert("conditions".into(), conditions.into());
    status.insert("observedGeneration".into(), generation.clone());
    Value::Object(status)
}

/// Whether applying `next` over `before` would change nothing.
pub fn is_unchanged(before: &Value, next: &Value) -> bool {
    match (before, next) {
        (Value::Object(a), Value::Object(b)) => {
            a.keys().chain(b.keys()).all(|key| is_unchanged(&before[key], &next[key]))
        }
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_unchanged(a, b)),
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        _ => before == next || (is_hollow(before) && is_hollow(next)),
    }
}

fn holding(type_: &str, reason: &str) -> Condition {
    Condition { type_: type_.into(), status: Truth::True, reason: reason.into(), message: String::new() }
}

fn failing(type_: &str, problem: &Problem) -> Condition {
    Condition { status: Truth::False, message: problem.message.clone(), ..holding(type_, &problem.reason) }
}

fn synced(progress: &Progress) -> Condition {
    match progress {
        Progress::Applied { .. } => holding("Synced", reason::APPLIED),
        Progress::Waiting(problem) | Progress::Failed { problem, .. } => failing("Synced", problem),
    }
}

/// `Stalled` if someone has to step in, and `Reconciling` if the host is still at it. A hook may set either itself.
fn abnormal(report: &Report, progress: &Progress) -> Option<Condition> {
    use reason::*;
    const STALLING: [&str; 7] =
        [ACTION_HALTED, CHILD_FAILED, HOOK_TRAPPED, INVALID_RESULT, LIMIT_EXCEEDED, NEEDS_APPROVAL, OWNED_BY_OTHER];
    let is_set = |type_: &str| report.conditions.iter().any(|condition| condition.type_ == type_);
    let problem = match progress {
        Progress::Applied { unready } => unready.as_ref().filter(|it| it.reason == CHILD_FAILED && !is_set("Ready"))?,
        Progress::Waiting(problem) | Progress::Failed { problem, .. } => problem,
    };
    let type_ = if report.has_given_up || STALLING.contains(&&*problem.reason) { "Stalled" } else { "Reconciling" };
    (problem.reason != SUSPENDED && !ABNORMAL.into_iter().any(is_set))
        .then(|| Condition { status: Truth::True, ..failing(type_, problem) })
}

fn ready(current: &Value, report: &Report, progress: &Progress) -> Condition {
    let by_hook = report.conditions.iter().find(|condition| condition.type_ == "Ready");
    // A failure does not unmake a spec that was already running.
    let was_ready = readiness::condition(current, "Ready").is_some()
        && readiness::by_condition(current, "Ready") == crate::object::Readiness::Ready;
    match (progress, by_hook) {
        (Progress::Failed { problem, .. }, Some(set)) if set.status == Truth::True && !was_ready => {
            failing("Ready", problem)
        }
        (_, Some(set)) => set.clone(),
        (Progress::Applied { unready: None }, None) => holding("Ready", reason::CHILDREN_READY),
        (Progress::Failed { children_ready: true, .. }, None) if was_ready => holding("Ready", reason::CHILDREN_READY),
        (
            Progress::Applied { unready: Some(problem) }
            | Progress::Waiting(problem)
            | Progress::Failed { problem, .. },
            None,
        ) => failing("Ready", problem),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DONE: Progress = Progress::Applied { unready: None };

    fn next(generation: u64, before: &Value, report: &Report, progress: &Progress, second: i64) -> Value {
        let current = json!({"metadata": {"generation": generation}, "status": before});
        compose(&current, before, report, progress, Timestamp::from_second(second).unwrap())
    }

    fn summary(status: &Value) -> Vec<String> {
        let line = |c: &Value| format!("{}={}", c["type"].as_str().unwrap(), c["status"].as_str().unwrap());
        list_at(status, "/conditions").iter().map(line).collect()
    }

    fn healthy() -> Report {
        let fields = json!({"url": "u"}).as_object().cloned();
        Report { fields, conditions: vec![holding("Healthy", "Fine")], ..Report::default() }
    }

    #[test]
    fn the_same_outcome_later_is_the_same_status() {
        let first = next(1, &Value::Null, &healthy(), &DONE, 10);
        assert_eq!(first["conditions"][0]["lastTransitionTime"], "1970-01-01T00:00:10Z");
        assert!(is_unchanged(&first, &next(1, &first, &healthy(), &DONE, 99)));
    }

    #[test]
    fn conditions_that_are_kept_do_not_pile_up() {
        let waiting = Progress::Waiting(Problem::new("Waiting", ""));
        let last = (0..100).fold(Value::Null, |before, number| {
            let report = Report { conditions: vec![holding(&format!("Step{number}"), "Done")], ..Report::default() };
            next(1, &before, &report, &waiting, 10)
        });
        assert_eq!(summary(&last).len(), MAX_CONDITIONS + 3);
        assert!(summary(&last).contains(&"Step99=True".to_owned()));
    }

    #[test]
    fn a_failure_keeps_what_was_reported_and_success_replaces_it() {
        let first = next(1, &Value::Null, &healthy(), &DONE, 10);
        let trap = Progress::Failed { problem: Problem::new("HookTrapped", "boom"), children_ready: true };
        let failed = next(1, &first, &Report::default(), &trap, 20);
        assert_eq!(summary(&failed), ["Healthy=True", "Ready=True", "Stalled=True", "Synced=False"]);
        assert_eq!(failed["url"], "u");

        let edited = next(2, &first, &Report::default(), &trap, 20);
        assert_eq!(summary(&edited), ["Healthy=True", "Ready=False", "Stalled=True", "Synced=False"]);

        let waiting = next(2, &edited, &Report::default(), &Progress::Waiting(Problem::new("Waiting", "")), 25);
        assert_eq!(summary(&waiting), ["Healthy=True", "Ready=False", "Reconciling=True", "Synced=False"]);

        let bare = next(1, &failed, &Report::default(), &DONE, 30);
        assert_eq!(summary(&bare), ["Ready=True", "Synced=True"]);
        assert_eq!(bare.get("url"), None);
    }
}
