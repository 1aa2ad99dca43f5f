//! The part of a hook's result that is written even when the hook fails: status, conditions and events.

use serde_json::{Map, Value};

use crate::{
    Problem, names,
    object::{ObjectId, labels, manifest},
    policy::grants::Grants,
    problem::truncate,
    reason,
    result::{
        desired::{Condition, Desired, Event},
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
        let fields = desired.status.as_deref().map(status_fields).transpose()?;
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
    fields.retain(|key, _| key != "conditions" && key != "observedGeneration");
    Ok(fields)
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
