//! Runs two modules against one live parent, without writing, and says what a swap would do to it.

use std::sync::Arc;

use rehook_core::{
    Problem, names,
    object::{ApiKind, ObjectId, live::Live, readiness},
    policy::{canary, description::ParentKind, grants::Rule},
    reason,
    result::validate::Wanted,
};
use rehook_engine::{
    call::Evaluation,
    changeset::{ChangeSet, Loss},
    observation::Observation,
};
use serde_json::{Value, json};

use super::{Change, Finding, Impact, LossCheck, ServerDryRun, Subject, unproven};
use crate::{
    call::{Caller, observe},
    revisions::{LoadedRevision, Routing},
    runtime::{Runtime, Standing},
};

pub struct Rehearsal<'a> {
    pub runtime: &'a Arc<Runtime>,
    /// What serves now.
    pub routing: &'a Routing,
    /// The kinds that the serving module has a `finalize` hook for. That is known even if it cannot be loaded.
    pub finalized: &'a [ApiKind],
    pub candidate: &'a LoadedRevision,
}

/// Whether the kind's selector leaves the plugin's finalizer where it is.
pub fn keeps(kind: &ParentKind, parent: &Live, plugin: &str) -> bool {
    kind.selects(parent) || parent.deleting || !parent.finalizers.contains(&names::parent_finalizer(plugin))
}

/// Whether an earlier module may have left the parent something to lose. A wildcard's kinds are known only once written.
pub fn has_past(runtime: &Runtime, seen: &Observation, is_attached: bool) -> bool {
    !seen.children.is_empty()
        || !seen.unseen.is_empty()
        || readiness::condition(&seen.parent.value(), "Synced").is_some()
        || (is_attached && runtime.grants().rules.iter().any(Rule::has_wildcard))
}

impl Rehearsal<'_> {
    fn caller(&self) -> Caller<'_> {
        Caller { candidate: Some(self.candidate), ..Caller::new(self.runtime, self.routing.limits) }
    }

    fn active(&self) -> Option<&LoadedRevision> {
        self.routing.active.as_deref()
    }

    /// Fails only if the cluster cannot be read, which says nothing of the candidate.
    pub async fn run(&self, parent: Arc<Live>) -> Result<Finding, Problem> {
        let mut finding = Finding::new(&parent, Impact::Unchanged);
        let kind = self.candidate.module.parent_kind(&parent.id);
        let finalized = self.finalized.iter().find(|kind| parent.id.is(kind.group(), &kind.kind));
        // If the candidate serves the kind, its `write` hook takes over from `finalize`.
        let finalized = finalized.filter(|_| self.candidate.description().api(&parent.id).is_none());
        let mut lost = Vec::from_iter(Loss::of_finalize(
            finalized,
            kind.filter(|kind| keeps(kind, &parent, &self.runtime.plugin)),
        ));
        if let Some(kind) = kind {
            let mut seen = observe(self.runtime, parent.clone()).await?;
            if self.active().is_none() && !has_past(self.runtime, &seen, kind.attach) {
                return Ok(finding);
            }
            if !parent.deleting {
                lost.extend(self.reconcile(&mut seen, &mut finding).await?);
            }
            if kind.finalize
                && (kind.selects(&parent) || parent.deleting)
                && !matches!(finding.impact, Impact::NewlyFailing(_))
            {
                lost.extend(self.finalize(&seen, &mut finding).await);
            }
        }
        if matches!(finding.impact, Impact::NewlyFailing(_)) {
            // Its losses are not shown, and a change of rights alone goes ahead all the same.
            self.runtime.standings.forget(&parent.id);
        } else if !lost.is_empty() {
            finding.impact = Impact::Destructive(lost);
        }
        Ok(finding)
    }

    async fn reconcile(&self, seen: &mut Observation, finding: &mut Finding) -> Result<Vec<Loss>, Problem> {
        let (runtime, caller) = (self.runtime, self.caller());
        let mut candidate = caller.evaluate_patiently(self.candidate, seen).await;
        // After an uninstall, the kinds that a wildcard covers are no longer on record.
        let unrecorded = runtime.child_kinds.missing_for(&candidate);
        if self.active().is_none() && !unrecorded.is_empty() {
            runtime.child_kinds.remember(&unrecorded).await?;
            *seen = observe(runtime, seen.parent.clone()).await?;
            candidate = caller.evaluate_patiently(self.candidate, seen).await;
        }
        let seen = &*seen;
        let serving = match self.active() {
            Some(active) => Some(caller.evaluate_patiently(active, seen).await),
            None => None,
        };
        let check = LossCheck {
            caller: &caller,
            routing: self.routing,
            seen,
            unproven: unproven(self.routing, &runtime.standings, &seen.parent),
        };
        let prove = |writes: bool| {
            let Live { id, uid, generation, .. } = &*seen.parent;
            if check.unproven.is_none() && candidate.is_complete(seen, writes, seen.are_children_ready()) {
                runtime.standings.set(id, self.candidate.number(), Standing::Rehearsed(uid.clone(), *generation));
            }
        };
        let server = ServerDryRun::new(runtime, seen);
        let subject = Subject::Candidate { serving: serving.as_ref() };
        if serving.as_ref().is_some_and(|serving| serving.is_like(&candidate)) {
            prove(false);
            if self.writes_more_to(&finding.parent) {
                finding.impact = Impact::Changed;
            }
            return Ok(match check.unproven {
                Some(_) => check.run(&candidate, &server.forecast(&candidate).await, subject).await,
                None => Vec::new(),
            });
        }

        finding.note_secrets(seen, serving.iter().chain([&candidate]));
        let tried = server.under(&self.candidate.grants).run(&candidate).await;
        let lost = check.run(&candidate, &tried.forecast, subject).await;
        if tried.refusal.is_none() && tried.unchecked.is_empty() {
            prove(!tried.changes.is_empty());
        }
        (finding.changes, finding.unchecked) = (tried.changes, tried.unchecked);
        let (before, after) = (serving.as_ref().map(on_parent), Some(on_parent(&candidate)));
        if before.is_some() && before != after {
            finding.changes.push(Change { id: seen.parent.id.clone(), before, after });
        }
        let fails_anyway = match (&tried.refusal, &serving) {
            (Some(_), Some(serving)) => server.run(serving).await.refusal.is_some(),
            (Some(_), None) => was_failing(seen),
            (None, _) => false,
        };
        finding.impact = match tried.refusal {
            Some(problem) if !fails_anyway && problem.is_outage() && candidate.outcome.is_ok() => {
                return Err(problem);
            }
            Some(problem) if !fails_anyway => Impact::NewlyFailing(problem),
            None if serving.is_none() && finding.changes.is_empty() => Impact::Unchanged,
            _ => Impact::Changed,
        };
        Ok(lost)
    }

    /// Compares what the two would do if the parent were deleted now.
    async fn finalize(&self, seen: &Observation, finding: &mut Finding) -> Vec<Loss> {
        let Some(active) = self.active() else { return Vec::new() };
        let (caller, seen) = (self.caller(), if seen.parent.deleting { seen.clone() } else { seen.once_deleted() });
        let serving = caller.evaluate_patiently(active, &seen).await;
        let candidate = caller.evaluate_patiently(self.candidate, &seen).await;
        let awaits_rights = !self.runtime.grants().covers(&self.candidate.grants);
        match (&serving.outcome, &candidate.outcome) {
            (Ok(before), Ok(after)) if before != after => {
                finding.note_secrets(&seen, [&serving, &candidate]);
                finding.changes.extend(on_deletion(&seen.parent.id, before, after));
                finding.impact = Impact::Changed;
                return Loss::on_deletion(&seen, before, after);
            }
            (Ok(_), Err(failure)) if awaits_rights && failure.problem().reason == reason::NOT_GRANTED => {
                finding.unchecked.push(format!("its finalize hook: {}", failure.problem()));
                finding.impact = Impact::Changed;
            }
            (Ok(_), Err(failure)) => {
                finding.impact = Impact::NewlyFailing(failure.problem().clone().about("its finalize hook"));
            }
            _ => {}
        }
        Vec::new()
    }

    /// Whether the candidate's description alone adds a finalizer or a status to the parent.
    fn writes_more_to(&self, parent: &ObjectId) -> bool {
        let serving = self.active().and_then(|active| active.module.parent_kind(parent));
        let kinds = serving.zip(self.candidate.module.parent_kind(parent));
        kinds.is_some_and(|(old, new)| (new.finalize && !old.finalize) || (old.attach && !new.attach))
    }
}

/// How two `finalize` hooks differ, as a change to the parent.
fn on_deletion(parent: &ObjectId, before: &ChangeSet, after: &ChangeSet) -> Option<Change> {
    let [before, after] = [before, after].map(|changes| {
        let shown = |child: &Wanted| match child.manifest() {
            Some(manifest) if !child.id.is_secret() => manifest.clone(),
            _ => child.id.to_string().into(),
        };
        let children: Value = changes.children().iter().map(shown).collect();
        let mut hook = json!({ "waits": changes.result.wait, "children": children });
        changes.add_effects_to(&mut hook, |effect| effect.summary());
        Some(json!({ "finalize": hook }))
    });
    (before != after).then(|| Change { id: parent.clone(), before, after })
}

/// Stands in for a serving module that cannot be loaded: a parent that it left unsynced must not block its successor.
fn was_failing(seen: &Observation) -> bool {
    canary::unmet_since(&seen.parent.value(), "Synced").is_some()
}

fn on_parent(evaluation: &Evaluation) -> Value {
    let conditions = evaluation.report.conditions.iter().map(|condition| {
        json!({ "type": condition.type_, "status": condition.status, "reason": condition.reason, "message": condition.message })
    });
    let mut status = evaluation.report.fields.clone().unwrap_or_default();
    status.insert("conditions".into(), conditions.collect());
    match &evaluation.outcome {
        Ok(changes @ ChangeSet { result, .. }) => {
            let metadata = json!({ "labels": result.labels, "annotations": result.annotations });
            let mut written = json!({ "metadata": metadata, "status": status, "waits": result.wait });
            changes.add_effects_to(&mut written, |effect| effect.summary());
            written
        }
        Err(failure) => json!({ "status": status, "fails": failure.problem() }),
    }
}
