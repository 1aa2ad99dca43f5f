//! `spec.atomic`: each generation gets one attempt, which is undone if it fails.
//!
//! The condition `Attempting` is set only by calls that apply nothing. The host keeps it while passes fail or wait, and
//! drops it in the write that first reports success. So a later failure finds no attempt to undo.

use std::time::Duration;

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Condition as StoredCondition, jiff::Timestamp};
use rehook_sdk::prelude::*;

use crate::{
    reason, removal,
    spec::{Attempt, Bundle, Cause, Status},
};

const ATTEMPTING: &str = "Attempting";
/// The server may refuse a resource for a moment after its CRD has changed.
const GRACE_SECONDS: i64 = 3;
/// The host's own status writes do not run the hook, so an open attempt looks at them this often.
const POLL: Duration = Duration::from_secs(1);

const REFUSALS: [&str; 9] = [
    "ChildRejected",
    "OwnedByOther",
    "NotGranted",
    "InvalidResult",
    "InvalidRequest",
    reason::INVALID_RESOURCE,
    reason::DUPLICATE_RESOURCE,
    reason::UNSERVED_VERSION,
    reason::CRD_NOT_ESTABLISHED,
];
const DELAYS: [&str; 3] = [reason::CRD_PENDING, reason::KIND_NOT_SERVED, reason::MODEL_NOT_FOUND];

pub enum Step {
    Apply,
    /// The result is complete as it stands.
    Done,
}

pub fn advance(bundle: &Bundle, seen: &Observed, wanted: &mut Desired) -> Result<Step> {
    if !bundle.spec.atomic {
        wanted.set_status(Status { attempt: None });
        return Ok(Step::Apply);
    }
    let generation = bundle.metadata.generation.unwrap_or_default();
    let latest = bundle.status.as_ref().and_then(|status| status.attempt.as_ref());
    let Some(attempt) = latest.filter(|attempt| attempt.generation == generation) else {
        wanted.set_status(Status {
            attempt: Some(Attempt { generation, started_at: seen.now().to_string(), failure: None }),
        });
        return Ok(note(true.into(), reason::STARTING, "the attempt has begun", wanted));
    };
    wanted.set_status(Status { attempt: Some(attempt.clone()) });
    if let Some(cause) = &attempt.failure {
        return undo(bundle, cause, seen, wanted);
    }
    let Some((attempting, synced)) = condition(bundle, ATTEMPTING).zip(condition(bundle, "Synced")) else {
        return Ok(Step::Apply);
    };

    wanted.run_again_after(POLL);
    let age = |since: Timestamp| seen.now().as_second() - since.as_second();
    let timeout = bundle.spec.timeout_seconds;
    let is_overdue = attempt.started_at.parse().is_ok_and(|start| age(start) >= timeout.into());
    let is_refused = REFUSALS.contains(&&*synced.reason);
    let message = if is_refused && attempting.reason != reason::RETRYING {
        return Ok(note(Truth::Unknown, reason::RETRYING, &synced.message, wanted));
    } else if is_refused && age(attempting.last_transition_time.0) >= GRACE_SECONDS {
        synced.message.clone()
    } else if is_overdue && DELAYS.contains(&&*synced.reason) {
        format!("after {timeout} s: {}", synced.message)
    } else {
        return Ok(Step::Apply);
    };

    // The cause is stored before anything is deleted, since deleting may take the cause away.
    let cause = Cause { reason: synced.reason.clone(), message };
    wanted.wait(&cause.reason, &cause.message);
    wanted.set_status(Status { attempt: Some(Attempt { failure: Some(cause), ..attempt.clone() }) });
    wanted.run_again_after(Duration::ZERO);
    Ok(Step::Done)
}

fn condition<'a>(bundle: &'a Bundle, type_: &str) -> Option<&'a StoredCondition> {
    bundle.status.as_ref()?.conditions.iter().find(|condition| condition.type_ == type_)
}

/// Spends this call on setting `Attempting`.
fn note(status: Truth, reason: &str, message: &str, wanted: &mut Desired) -> Step {
    wanted.set_condition(Condition::new(ATTEMPTING, status, reason).because(message));
    wanted.wait(reason, message);
    wanted.run_again_after(Duration::ZERO);
    Step::Done
}

fn undo(bundle: &Bundle, cause: &Cause, seen: &Observed, wanted: &mut Desired) -> Result<Step> {
    wanted.set_condition(Condition::new("Ready", false, &cause.reason).because(&cause.message));
    wanted.set_condition(Condition::new(ATTEMPTING, false, "RollingBack"));
    if removal::roll_back(bundle, seen, wanted)? {
        return Ok(Step::Done);
    }
    wanted.set_condition(Condition::new(ATTEMPTING, false, "RolledBack"));
    let message = format!("rolled back until the spec changes: {}", cause.message);
    Err(Failure::permanent(&cause.reason, message))
}
