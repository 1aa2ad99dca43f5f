//! Writes the parent's status, when it has changed.

use jiff::Timestamp;
use rehook_core::{
    Problem,
    digest::fingerprint,
    json, names,
    object::{ObjectId, live::Part},
    problem::truncate,
    reason,
    result::{desired::Event, omissions::Omissions, report::Report, status, status::Progress},
};
use rehook_engine::{observation::Observation, secrets::Secrets};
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
    pub secrets: &'p Secrets,
}

impl Reporter<'_, '_> {
    /// Gives the progress as reported: a status that the server refuses is itself a failure.
    pub async fn report(&mut self, report: &Report, mut progress: Progress) -> Result<Progress, Halt> {
        if let Progress::Failed { problem, .. }
        | Progress::Waiting(problem)
        | Progress::Applied { unready: Some(problem) } = &mut progress
        {
            self.secrets.hide_in(&mut problem.message);
        }
        if self.parent.deleting
            && failure(&progress).is_some()
            && let Progress::Failed { problem, .. } | Progress::Waiting(problem) = &mut progress
        {
            *problem =
                crate::finalizers::with_way_out(problem.clone(), &self.parent.runtime.plugin, Some(&self.parent.id));
        }
        if self.parent.kind.attach {
            self.tell_of_failure(&progress);
            return Ok(progress);
        }
        let reported = self.write(report, progress.clone()).await;
        match &reported {
            Ok(progress) if !self.parent.has_conditions() => self.tell(report, progress),
            // Not even the refusal could be stored, as where the schema requires a field of the hook's.
            Err(Halt::Problem(problem)) if problem.reason == reason::STATUS_REJECTED => {
                self.tell_of_failure(&progress);
                self.tell_of_failure(&Progress::Failed { problem: problem.clone(), children_ready: false });
            }
            _ => {}
        }
        reported
    }

    fn tell_of_failure(&mut self, progress: &Progress) {
        if let Some(Problem { reason, message }) = failure(progress).cloned() {
            self.events.add_states([Event { warning: true, reason, message, about: None }]);
        }
    }

    /// Says by an Event what `Ready` and `Synced` would.
    fn tell(&mut self, report: &Report, progress: &Progress) {
        let by_hook =
            report.conditions.iter().find(|it| it.type_ == "Ready").map(|it| Problem::new(&it.reason, &it.message));
        let Problem { reason, message } = match progress {
            Progress::Failed { .. } => return self.tell_of_failure(progress),
            Progress::Waiting(problem) => problem.clone(),
            Progress::Applied { unready } => {
                let ready = || Problem::new(reason::CHILDREN_READY, "all children are applied and ready");
                by_hook.or_else(|| unready.clone()).unwrap_or_else(ready)
            }
        };
        self.events.add_states([Event { warning: reason == reason::CHILD_FAILED, reason, message, about: None }]);
    }

    async fn write(&mut self, report: &Report, progress: Progress) -> Result<Progress, Halt> {
        let is_refusal = |problem: &Problem| problem.reason == reason::STATUS_REJECTED;
        let mut problem = match self.set_status(report, &progress, Basis::Reported).await {
            Err(Halt::Problem(problem)) if is_refusal(&problem) => self.secrets.masked(problem),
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
        let whole = status::compose(&self.parent.value(), kept, report, progress, Timestamp::now());
        let (shapes, kind) = (&self.parent.runtime.status_shapes, &self.parent.kind.kind);
        let fitted = |omissions: &Omissions| {
            let mut status = whole.clone();
            omissions.leave_out(&mut status, report);
            status
        };
        let known = shapes.known(kind);
        let next = fitted(&known);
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
        let is_fresh = shapes.is_fresh(kind);
        let mut omissions = if is_fresh { known.clone() } else { Omissions::default() };
        // The server names only the first field of a map that its schema lacks.
        loop {
            let (mut body, mut has_learnt) = (self.parent.bare_manifest(), false);
            body["status"] = fitted(&omissions);
            if status::is_unchanged(&before, &body["status"]) {
                break;
            }
            let refused = |error: &ApiError| {
                let doing = match error.is_transient() || error.is_denied() {
                    true => "writing the status",
                    false => "the server refused the status; fix the hook or the parent's CRD",
                };
                has_learnt = !error.is_transient() && omissions.learn(&error.message, &error.fields);
                halt(error, doing, reason::STATUS_REJECTED)
            };
            match self.parent.apply(Part::Status, names::FIELD_MANAGER, body, refused).await {
                Err(_) if has_learnt => {}
                written => break written?,
            }
        }
        if !is_fresh {
            omissions.learn_from_reply(&fitted(&omissions), &self.parent.value()["status"]);
        }
        let sent = fingerprint(json::text(&fitted(&omissions)));
        if !is_fresh || omissions != known {
            shapes.set(kind, omissions);
        }
        self.memory.last_status = Some((sent, self.parent.live.clone()));
        Ok(())
    }
}

/// An action that has failed is waited for, since it has a backoff of its own.
fn failure(progress: &Progress) -> Option<&Problem> {
    match progress {
        Progress::Failed { problem, .. } => Some(problem),
        Progress::Waiting(it) if [reason::ACTION_FAILED, reason::ACTION_HALTED].contains(&&*it.reason) => Some(it),
        _ => None,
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
