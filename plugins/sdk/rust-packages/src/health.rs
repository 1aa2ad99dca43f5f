//! The `Healthy` condition.

use rehook_sdk::{ReadyWhen, prelude::*};

pub const HEALTHY: &str = "Healthy";

pub fn healthy() -> Condition {
    Condition::new(HEALTHY, true, "HealthyPackageRevision")
}

pub fn unhealthy(cause: impl Into<String>) -> Condition {
    Condition::new(HEALTHY, false, "UnhealthyPackageRevision").because(cause)
}

pub fn unknown(cause: impl Into<String>) -> Condition {
    Condition::new(HEALTHY, Truth::Unknown, "UnknownPackageRevisionHealth").because(cause)
}

/// An object's condition, unless it is about an earlier generation.
pub fn reported(object: &Value, type_: &str) -> Option<Condition> {
    let found = object["status"]["conditions"].as_array()?.iter().find(|condition| condition["type"] == type_)?;
    let judged_from = found.get("observedGeneration").or(object["status"].get("observedGeneration"));
    if judged_from.is_some_and(|generation| *generation != object["metadata"]["generation"]) {
        return None;
    }
    let text = |field: &str| found[field].as_str().unwrap_or_default();
    let status = if text("status") == "Unknown" { Truth::Unknown } else { (text("status") == "True").into() };
    Some(Condition::new(type_, status, text("reason")).because(text("message")))
}

/// A revision's health, for its package. Only the revision's `Synced` knows why the server refused a child.
pub fn mirrored(revision: &Value) -> Condition {
    let health = reported(revision, HEALTHY).unwrap_or_else(|| unknown("the revision has not reported yet"));
    let refusal = reported(revision, "Synced").filter(|synced| {
        health.status != Truth::True && synced.status == Truth::False && !health.message.contains(&synced.message)
    });
    match refusal {
        Some(synced) => Condition { message: format!("{} ({})", health.message, synced.message), ..health },
        None => health,
    }
}

/// Why a child is not ready, if it is not.
pub fn hindrance(seen: &Observed, target: &ObjectRef, ready_when: &ReadyWhen) -> Result<Option<String>, Problem> {
    let readiness = match (seen.child(target), ready_when) {
        (None, _) => Readiness::Pending("it has not been applied".into()),
        (Some(child), ReadyWhen::BuiltIn) => child.readiness(),
        (Some(_), ReadyWhen::Judged(verdict)) => verdict.clone(),
        (Some(child), ReadyWhen::Condition(type_)) => match reported(&child.object()?, type_) {
            Some(condition) if condition.status == Truth::True => Readiness::Ready,
            Some(condition) => Readiness::Pending(format!("it is not {type_}: {}", condition.message)),
            None => Readiness::Pending(format!("it is not {type_} yet")),
        },
        (Some(child), _) => child.readiness(),
    };
    Ok(match readiness {
        Readiness::Ready => None,
        Readiness::Pending(why) | Readiness::Failed(why) => Some(format!("{} {}: {why}", target.kind, target.name)),
    })
}
