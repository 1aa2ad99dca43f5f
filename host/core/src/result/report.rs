//! The part of a hook's result that is written even when the hook fails: status, conditions and events.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{
    Problem, names,
    object::{ObjectId, labels, list_at, manifest, text_at},
    policy::grants::Grants,
    problem::truncate,
    reason,
    result::{
        desired::{Condition, Desired, Event, Truth},
        validate::invalid,
    },
};

/// Well under the server's limit on an object, so that a failure can always still be reported.
const MAX_STATUS_BYTES: usize = 512 << 10;
pub(crate) const MAX_CONDITIONS: usize = 32;
const MAX_EVENTS: usize = 64;
pub const MAX_MESSAGE_BYTES: usize = 4096;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// Absent if the hook set none.
    pub fields: Option<Map<String, Value>>,
    pub conditions: Vec<Condition>,
    pub events: Vec<Event>,
    /// Whether the hook failed for good.
    pub has_given_up: bool,
}

impl Report {
    pub fn of(desired: &Desired, parent: &ObjectId, grants: &Grants) -> Result<Self, Problem> {
        if desired.conditions.len() > MAX_CONDITIONS || desired.events.len() > MAX_EVENTS {
            let message = format!("a result may have at most {MAX_CONDITIONS} conditions and {MAX_EVENTS} events");
            return Err(Problem::new(reason::LIMIT_EXCEEDED, message));
        }
        let mut conditions: Vec<Condition> = Vec::new();
        for condition in &desired.conditions {
            let Condition { type_, reason, message, .. } = condition;
            if type_ == "Synced" {
                return Err(invalid("the condition Synced is the host's own; use `wait`, a failure or another type"));
            }
            if !labels::is_key(type_) || !is_reason(reason) {
                let (type_, reason) = (truncate(type_, 80), truncate(reason, 80));
                return Err(invalid(format!("the condition {type_:?} with reason {reason:?} needs one word for each")));
            }
            conditions.retain(|earlier| earlier.type_ != *type_);
            conditions.push(Condition { message: truncate(message, MAX_MESSAGE_BYTES), ..condition.clone() });
        }
        desired.events.iter().try_for_each(|event| check_event(event, parent, grants))?;
        let mut fields = desired.status.as_deref().map(status_fields).transpose()?;
        let listed = fields.as_mut().and_then(|fields| fields.remove("conditions")).unwrap_or_default();
        for condition in conditions_in(list_at(&listed, "")) {
            if conditions.len() < MAX_CONDITIONS && conditions.iter().all(|set| set.type_ != condition.type_) {
                conditions.push(condition);
            }
        }
        Ok(Self { fields, conditions, events: desired.events.clone(), has_given_up: false })
    }
}

fn status_fields(text: &str) -> Result<Map<String, Value>, Problem> {
    if text.len() > MAX_STATUS_BYTES {
        let message = format!("the status is larger than {} KiB; keep bulky data in a child", MAX_STATUS_BYTES >> 10);
        return Err(Problem::new(reason::LIMIT_EXCEEDED, message));
    }
    let mut status: Value =
        serde_json::from_str(text).map_err(|error| invalid(format!("the status is not JSON: {error}")))?;
    manifest::drop_nulls(&mut status);
    let Value::Object(mut fields) = status else { return Err(invalid("the status is not a JSON object")) };
    fields.remove("observedGeneration");
    Ok(fields)
}

/// The conditions that a hook put inside its status. One that builds on its parent's status also hands back those that the
/// host derived, and they must not outlive their cause.
fn conditions_in(listed: &[Value]) -> impl Iterator<Item = Condition> {
    let synced = listed.iter().find(|it| it["type"] == "Synced").unwrap_or_default();
    let is_derived = move |it: &Value| {
        let is_hosts_reason =
            [reason::CHILDREN_READY, reason::CHILD_PENDING, reason::CHILD_FAILED].contains(&text_at(it, "/reason"));
        let repeats_synced = !synced.is_null() && ["reason", "message"].iter().all(|field| it[field] == synced[field]);
        ["Synced", "Ready", "Reconciling", "Stalled"].contains(&text_at(it, "/type"))
            && (is_hosts_reason || repeats_synced)
    };
    listed.iter().filter(move |it| !is_derived(it)).filter_map(|it| {
        Some(Condition {
            type_: it["type"].as_str().filter(|type_| labels::is_key(type_))?.into(),
            status: Truth::deserialize(&it["status"]).unwrap_or(Truth::Unknown),
            reason: truncate(it["reason"].as_str().filter(|reason| !reason.is_empty()).unwrap_or("Unspecified"), 128),
            message: truncate(text_at(it, "/message"), MAX_MESSAGE_BYTES),
        })
    })
}

pub(crate) fn check_event(event: &Event, parent: &ObjectId, grants: &Grants) -> Result<(), Problem> {
    if !is_reason(&event.reason) {
        return Err(invalid(format!("the event reason {:?} is not one word", truncate(&event.reason, 80))));
    }
    let Some(target) = &event.about else { return Ok(()) };
    let subject = format!("the event {}", event.reason);
    manifest::check_reference(target).map_err(|why| invalid(why).about(&subject))?;
    for namespace in
        target.namespace.iter().filter(|it| !it.is_empty()).chain((target.kind == "Namespace").then_some(&target.name))
    {
        if names::is_host_namespace(namespace) {
            let message = format!("{subject}: the namespace {namespace} is the host's own");
            return Err(Problem::new(reason::NOT_GRANTED, message));
        }
        if *namespace != parent.namespace {
            grants.check_leaves(&parent.namespace).map_err(|problem| problem.about(&subject))?;
        }
    }
    Ok(())
}

fn is_reason(text: &str) -> bool {
    text.len() <= 128
        && text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// A hook's own problem, made fit for a condition. Nothing is refused, since that would hide the problem.
pub fn presentable(problem: Problem) -> Problem {
    let problem = match &problem.reason {
        reason if is_reason(reason) => problem,
        reason => Problem::new("HookFailed", format!("{reason}: {}", problem.message)),
    };
    Problem { message: truncate(&problem.message, MAX_MESSAGE_BYTES), ..problem }
}
