//! Sends a ChangeSet to the server as dry runs, to learn what it would change, replace or be refused.

use std::sync::Arc;

use rehook_core::{
    Problem,
    object::{ObjectId, live::Live},
    ownership::blockers,
    policy::grants::Grants,
    reason,
    result::validate::{Action, Wanted},
};
use rehook_engine::{
    call::Evaluation,
    changeset::{Forecast, Planner, Step},
    hooks::Failure,
    observation::Observation,
};
use serde_json::Value;

use crate::{
    api::ApiError,
    cache::Purpose,
    child_write::{self, check_recreation, check_title, find_clearance},
    rehearsal::Change,
    runtime::Runtime,
};

#[derive(Clone, Copy)]
pub struct ServerDryRun<'a> {
    runtime: &'a Runtime,
    seen: &'a Observation,
    /// Whether the module asks for rights that the plugin does not have yet, so that a denial says nothing of it.
    awaits_rights: bool,
    /// The children in `seen` that are not the parent's yet.
    to_take: &'a [ObjectId],
}

#[derive(Default)]
pub struct DryRunReport {
    pub changes: Vec<Change>,
    /// Why some children could not be tried.
    pub unchecked: Vec<String>,
    pub forecast: Forecast,
    pub refusal: Option<Problem>,
}

enum Tried {
    /// The child as it would be. Only a kept one can be absent.
    Checked(Option<Arc<Live>>),
    /// Why it cannot be tried.
    Unchecked(String),
}

impl<'a> ServerDryRun<'a> {
    pub fn new(runtime: &'a Runtime, seen: &'a Observation) -> Self {
        Self { runtime, seen, awaits_rights: false, to_take: &[] }
    }

    pub fn taking_over(self, to_take: &'a [ObjectId]) -> Self {
        Self { to_take, ..self }
    }

    /// For a module that is to have these grants.
    pub fn under(self, grants: &Grants) -> Self {
        Self { awaits_rights: !self.runtime.grants().covers(grants), ..self }
    }

    /// As far as the server tells now. It is asked only if there may be something to tell.
    pub async fn forecast(&self, evaluation: &Evaluation) -> Forecast {
        if evaluation.outcome.as_ref().is_ok_and(|changes| changes.needs_forecast(self.seen)) {
            self.run(evaluation).await.forecast
        } else {
            Forecast::default()
        }
    }

    /// Tries each write, as if every stage were ready.
    pub async fn run(&self, evaluation: &Evaluation) -> DryRunReport {
        let mut report = DryRunReport::default();
        let changes = match evaluation.outcome.as_ref().map_err(Failure::problem) {
            Ok(changes) => changes,
            Err(problem) if self.awaits_rights && problem.reason == reason::NOT_GRANTED => {
                return DryRunReport { unchecked: vec![problem.message.clone()], ..report };
            }
            Err(problem) => return DryRunReport { refusal: Some(problem.clone()), ..report },
        };
        let mut planner = changes.planner(self.seen, &evaluation.reads.objects);
        for child in changes.children() {
            let mut live = match self.to_take.contains(&child.id) {
                true => self.seen.child(&child.id).cloned(),
                false => self.runtime.cache.find(Purpose::Children, &child.id),
            };
            match self.try_child(child, &mut live, &planner, &mut report).await {
                Ok(Tried::Checked(after)) => after.into_iter().for_each(|after| planner.applied(&child.id, after)),
                Ok(Tried::Unchecked(why)) => {
                    report.unchecked.push(format!("{}: {why}", child.id));
                    report.add_change(&child.id, live.as_deref(), child.manifest().cloned());
                }
                Err(problem) if changes.removals().iter().any(|it| blockers::explains(&it.child, child, &problem)) => {
                    report.unchecked.push(format!("{}: a child that it replaces is in its way", child.id));
                    report.add_change(&child.id, live.as_deref(), child.manifest().cloned());
                }
                Err(_) if child.options.unfilled.is_some() && changes.open_actions().next().is_some() => {
                    report.unchecked.push(format!("{}: its value may follow from an action", child.id));
                }
                // A real pass goes on to the other children too.
                Err(problem) => report.refusal = report.refusal.or(Some(problem)),
            }
        }
        changes.deletions(self.seen).for_each(|child| report.add_change(&child.id, Some(child), None));
        let said = report.unchecked.iter_mut().chain(report.refusal.iter_mut().map(|problem| &mut problem.message));
        said.for_each(|text| evaluation.secrets.hide_in(text));
        report
    }

    async fn try_child(
        &self,
        child: &Wanted,
        live: &mut Option<Arc<Live>>,
        planner: &Planner<'_>,
        report: &mut DryRunReport,
    ) -> Result<Tried, Problem> {
        let (api, id, claimant) = (&self.runtime.api, &child.id, &self.seen.claimant);
        // The cache has only the plugin's own children, and another object may have this name.
        if let Some(kind) = child.kind.as_ref().filter(|_| live.is_none() && child.action != Action::Keep) {
            match api.get_live(&kind.api, id).await {
                Ok(found) => *live = found.map(Arc::new),
                Err(error) if self.awaits_rights && error.is_denied() => {
                    return Ok(Tried::Unchecked("the right to it is still to be granted".into()));
                }
                Err(error) => return Err(error.problem(format_args!("reading {id}"), reason::UNAVAILABLE)),
            }
        }
        // Its owner or its issuer may be a child that could not be tried.
        let unless_unchecked = |problem: Problem| {
            if report.unchecked.is_empty() { Err(problem) } else { Ok(Tried::Unchecked(problem.message)) }
        };
        let mut write = match planner.plan(child, live.as_deref(), |_| false) {
            Ok(Step::Keep | Step::Unchanged { .. } | Step::Finished(_)) => return Ok(Tried::Checked(live.clone())),
            Ok(Step::Blocked(blocker)) => return Ok(Tried::Unchecked(blocker.excuse().into())),
            Ok(Step::Write(write)) => write,
            Err(problem) => return unless_unchecked(problem),
        };
        let (held, live) = (live.clone(), live.as_deref());
        let mut request = match write.request(live, claimant).await {
            Ok(request) => request,
            Err(problem) => return unless_unchecked(problem),
        };
        check_title(self.runtime, &claimant.parent, &write.title).await?;
        if let Some(metadata) = request["metadata"].as_object_mut().filter(|_| live.is_some()) {
            // Nothing is stored, so a write by someone else in between does no harm.
            metadata.remove("resourceVersion");
            // It still has its old controller, and the server allows only one.
            metadata.retain(|field, _| field != "ownerReferences" || !self.to_take.contains(id));
        }
        let manager = write.target.claim.manager();
        let reply = child_write::apply(&api.dry_run(), &write, live, &mut request).await;
        let mut reply = reply.and_then(|text| Live::parse(&text).map_err(ApiError::no_reply));
        if let (Err(refusal), Some(live)) = (&reply, live)
            && let Some(clearance) = find_clearance(api, &write, live, &request, refusal).await
        {
            reply = Ok(clearance.after);
        }
        if let (Ok(after), Some(live)) = (&reply, &held) {
            let paths = live.overwritten_in(after, &manager).into_iter();
            report.forecast.overwritten.extend(paths.map(|path| (live.clone(), path)));
        }
        if let (Err(refusal), Some(live)) = (&reply, live) {
            let replacement = check_recreation(api, child, &write, live, claimant, refusal.clone()).await;
            report.forecast.recreated.extend(held.filter(|_| replacement.is_ok()));
            reply = replacement.map(|()| Live::new(child.manifest().cloned().unwrap_or_default()));
        }
        match reply {
            Ok(after) => {
                report.add_change(id, live, Some(after.value()));
                Ok(Tried::Checked(Some(Arc::new(after))))
            }
            Err(error)
                if error.is_conflict()
                    || (self.awaits_rights && error.is_denied())
                    || report.may_precede(id, &error) =>
            {
                Ok(Tried::Unchecked(error.message))
            }
            Err(error) => Err(error.problem(format_args!("applying {id}"), reason::CHILD_REJECTED)),
        }
    }
}

impl DryRunReport {
    fn add_change(&mut self, id: &ObjectId, before: Option<&Live>, after: Option<Value>) {
        self.changes.push(Change { id: id.clone(), before: before.map(Live::value), after });
    }

    /// Whether the refusal may be for want of an earlier write, which a dry run does not keep.
    fn may_precede(&self, id: &ObjectId, error: &ApiError) -> bool {
        self.changes.iter().any(|change| {
            let is_its_crd =
                change.id.kind == "CustomResourceDefinition" && change.id.name.ends_with(&format!(".{}", id.group));
            is_its_crd
                || (change.before.is_none() && error.message.contains(&format!("{:?} not found", change.id.name)))
        })
    }
}
