//! Writes the parent's status, when it has changed.

use jiff::Timestamp;
use rehook_core::{
    Problem,
    digest::fingerprint,
    json, names,
    object::{ObjectId, live::Part},
    problem::truncate,
    reason,
    result::{desired::Event, report::Report, status, status::Progress},
};
use rehook_engine::observation::Observation;
use serde_json::Value;

use super::{
    events::Events,
    notes::Halt,
    parent::{Parent, halt},
};
use crate::{api::ApiError, runtime::Memory};

/// For the last try at a status, in case it is the message that does not fit.
const SHORTEST_MESSAGE_BYTES: usize = 256;

/// What a status keeps where an incomplete pass says nothing.
#[derive(Clone, Copy, PartialEq)]
enum Basis {
    Reported,
    Nothing,
}

pub struct Reporter<'p, 'a> {
    pub parent: &'p mut Parent<'a>,
    pub memory: &'p mut Memory,
    pub events: &'p mut Events,
}

impl Reporter<'_, '_> {
    /// Gives the progress as reported: a status that the server refuses is itself a failure.
    pub async fn report(&mut self, report: &Report, mut progress: Progress) -> Result<Progress, Halt> {
        if let (Progress::Failed { problem, .. }, true) = (&mut progress, self.parent.deleting) {
            *problem =
                crate::finalizers::with_way_out(problem.clone(), &self.parent.runtime.plugin, Some(&self.parent.id));
        }
        if self.parent.kind.attach {
            if let Progress::Failed { problem: Problem { reason, message }, .. } = progress.clone() {
                self.events.add_states([Event { warning: true, reason, message, about: None }]);
            }
            return Ok(progress);
        }
        let is_refusal = |problem: &Problem| problem.reason == reason::STATUS_REJECTED;
        let mut problem = match self.set_status(report, &progress, Basis::Reported).await {
            Err(Halt::Problem(problem)) if is_refusal(&problem) => problem,
            other => return other.map(|()| progress),
        };
        let failed = |problem: &Problem| Progress::Failed { problem: problem.clone(), children_ready: false };
        let written = match self.set_status(&Report::default(), &failed(&problem), Basis::Reported).await {
            Err(Halt::Problem(again)) if is_refusal(&again) => {
                problem.message = truncate(&problem.message, SHORTEST_MESSAGE_BYTES);
                self.set_status(&Report::default(), &failed(&problem), Basis::Nothing).await
            }
            other => other,
        };
        written.map(|()| failed(&problem))
    }

    async fn set_status(&mut self, report: &Report, progress: &Progress, basis: Basis) -> Result<(), Halt> {
        let before = status::applied(self.parent);
        let kept = if basis == Basis::Reported { &before } else { &Value::Null };
        let next = status::compose(&self.parent.value(), kept, report, progress, Timestamp::now());
        if status::is_unchanged(&before, &next) {
            self.memory.last_status = None;
            return Ok(());
        }
        // The server may not keep all that it is sent, and would make no more of it a second time.
        let sent = fingerprint(json::text(&next));
        if self
            .memory
            .last_status
            .as_ref()
            .is_some_and(|(last, reply)| *last == sent && status::applied(reply) == before)
        {
            return Ok(());
        }
        let mut body = self.parent.bare_manifest();
        body["status"] = next;
        let refused = |error: &ApiError| {
            let doing = match error.is_transient() || error.is_denied() {
                true => "writing the status",
                false => "the server refused the status; fix the hook or the parent's CRD",
            };
            halt(error, doing, reason::STATUS_REJECTED)
        };
        self.parent.apply(Part::Status, names::FIELD_MANAGER, body, refused).await?;
        self.memory.last_status = Some((sent, self.parent.live.clone()));
        Ok(())
    }
}

/// A parent that was ready stays so for as long as its children do.
pub fn suspension(seen: &Observation) -> Progress {
    let ObjectId { kind, namespace, name, .. } = &seen.parent.id;
    let place = if namespace.is_empty() { String::new() } else { format!(" -n {namespace}") };
    let waiting = if seen.parent.deleting { "its clean-up waits" } else { "its children are left as they are" };
    let message = format!("it is suspended, so {waiting}; run `rehook resume {kind}/{name}{place}`");
    Progress::Failed { problem: Problem::new(reason::SUSPENDED, message), children_ready: seen.are_children_ready() }
}
