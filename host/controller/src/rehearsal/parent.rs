//! Runs two modules against one live parent, without writing, and says what a swap would do to it.

use std::sync::Arc;

use rehook_core::{
    Problem,
    object::{ObjectId, live::Live},
    policy::{canary, grants::Grants, limits::Limits},
    reason,
};
use rehook_engine::{call::Evaluation, changeset::ChangeSet, observation::Observation};
use serde_json::{Value, json};

use super::{Finding, Impact, ServerDryRun};
use crate::{
    call::{Caller, observe},
    rehearsal::Change,
    revisions::LoadedRevision,
    runtime::Runtime,
};

pub struct Rehearsal<'a> {
    pub runtime: &'a Arc<Runtime>,
    pub active: Option<&'a LoadedRevision>,
    pub candidate: &'a LoadedRevision,
    /// More than the runtime has, if the candidate has yet to be granted what it asks for.
    pub grants: &'a Grants,
    pub limits: Limits,
}

impl Rehearsal<'_> {
    /// Fails only if the cluster cannot be read, which says nothing of the candidate.
    pub async fn run(&self, parent: Arc<Live>) -> Result<Finding, Problem> {
        let seen = observe(self.runtime, parent).await?;
        let caller = Caller { grants: self.grants, ..Caller::new(self.runtime, self.limits) };
        let candidate = caller.evaluate_patiently(self.candidate, &seen).await;
        let serving = match self.active {
            Some(active) => Some(caller.evaluate_patiently(active, &seen).await),
            None => None,
        };
        let (id, uid) = (seen.parent.id.clone(), seen.parent.uid.clone());
        let mut finding = Finding {
            parent: id,
            parent_uid: uid,
            is_suspended: seen.parent.suspended,
            impact: Impact::Unchanged,
            changes: Vec::new(),
            unchecked: Vec::new(),
            secrets: Vec::new(),
        };
        if serving.as_ref().is_some_and(|serving| serving.is_like(&candidate)) {
            if self.writes_more_to(&finding.parent) {
                finding.impact = Impact::Changed;
            }
            return Ok(finding);
        }

        let looked_up = serving.iter().chain([&candidate]).flat_map(|evaluation| &evaluation.reads.objects);
        finding.secrets = looked_up.chain(&seen.children).filter(|object| object.id.is_secret()).cloned().collect();
        let server = ServerDryRun::new(self.runtime, &seen);
        let tried = server.under(self.grants).run(&candidate).await;
        let lost = server.new_losses(&candidate, serving.as_ref()).await;
        (finding.changes, finding.unchecked) = (tried.changes, tried.unchecked);
        let (before, after) = (serving.as_ref().map(on_parent), Some(on_parent(&candidate)));
        if before != after {
            finding.changes.push(Change { id: seen.parent.id.clone(), before, after });
        }
        let fails_anyway = match (&tried.refusal, &serving) {
            (Some(_), Some(serving)) => server.run(serving).await.refusal.is_some(),
            (Some(_), None) => was_failing(&seen),
            (None, _) => false,
        };
        finding.impact = match tried.refusal {
            Some(problem) if !fails_anyway && problem.reason == reason::UNAVAILABLE && candidate.outcome.is_ok() => {
                return Err(problem);
            }
            Some(problem) if !fails_anyway => Impact::NewlyFailing(problem),
            _ if !lost.is_empty() => Impact::Destructive(lost),
            _ => Impact::Changed,
        };
        Ok(finding)
    }

    /// Whether the candidate's description alone adds a finalizer or a status to the parent.
    fn writes_more_to(&self, parent: &ObjectId) -> bool {
        let serving = self.active.and_then(|active| active.module.parent_kind(parent));
        let kinds = serving.zip(self.candidate.module.parent_kind(parent));
        kinds.is_some_and(|(old, new)| (new.finalize && !old.finalize) || (old.attach && !new.attach))
    }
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
