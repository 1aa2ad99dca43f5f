//! Runs two modules against one live parent, without writing, and says what a swap would do to it.

use std::sync::Arc;

use rehook_core::{
    Problem,
    object::{ObjectId, live::Live},
    policy::{canary, grants::Grants, limits::Limits},
    problem::truncate,
    push::Push,
    reason,
};
use serde_json::{Value, json};

use super::{
    evaluate::{Evaluation, Observation, Setting, observe},
    try_out::{Change, lost_children, try_out},
};
use crate::{
    revision::Loaded,
    runtime::{Pinned, Runtime},
};

/// What a swap would do to one parent.
#[derive(Clone, Debug)]
pub struct Finding {
    pub parent: ObjectId,
    pub parent_uid: String,
    pub is_suspended: bool,
    pub effect: Effect,
    pub changes: Vec<Change>,
    /// Why some children could not be tried on the server.
    pub unchecked: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    Unchanged,
    Changed,
    /// These children would be deleted.
    Destructive(Vec<ObjectId>),
    NewlyFailing(Problem),
}

pub struct Rehearsal<'a> {
    pub runtime: &'a Arc<Runtime>,
    pub active: Option<&'a Loaded>,
    pub candidate: &'a Loaded,
    /// More than the runtime has, if the candidate has yet to be granted what it asks for.
    pub grants: &'a Grants,
    pub limits: Limits,
}

impl Rehearsal<'_> {
    /// Fails only if the cluster cannot be read, which says nothing of the candidate.
    pub async fn run(&self, parent: Arc<Live>) -> Result<Finding, Problem> {
        let seen = observe(self.runtime, parent).await?;
        let setting =
            Setting { runtime: self.runtime, grants: self.grants, limits: self.limits, pinned: Pinned::default() };
        let candidate = setting.evaluate_patiently(self.candidate, &seen).await;
        let serving = match self.active {
            Some(active) => Some(setting.evaluate_patiently(active, &seen).await),
            None => None,
        };
        let (id, uid) = (seen.parent.id.clone(), seen.parent.uid.clone());
        let mut finding = Finding {
            parent: id,
            parent_uid: uid,
            is_suspended: seen.parent.suspended,
            effect: Effect::Unchanged,
            changes: Vec::new(),
            unchecked: Vec::new(),
        };
        if serving.as_ref().is_some_and(|serving| serving.is_like(&candidate)) {
            if self.writes_more_to(&finding.parent) {
                finding.effect = Effect::Changed;
            }
            return Ok(finding);
        }

        let lacks_rights = self.grants != self.runtime.grants();
        let tried = try_out(self.runtime, &candidate, &seen, lacks_rights).await;
        let lost = lost_children(self.runtime, &candidate, serving.as_ref(), &seen).await;
        (finding.changes, finding.unchecked) = (tried.changes, tried.unchecked);
        let (before, after) = (serving.as_ref().map(on_parent), Some(on_parent(&candidate)));
        if before != after {
            finding.changes.push(Change { id: seen.parent.id.clone(), before, after });
        }
        let fails_anyway = match (&tried.refusal, &serving) {
            (Some(_), Some(serving)) => try_out(self.runtime, serving, &seen, false).await.refusal.is_some(),
            (Some(_), None) => was_failing(&seen),
            (None, _) => false,
        };
        finding.effect = match tried.refusal {
            Some(problem) if !fails_anyway && problem.reason == reason::UNAVAILABLE && candidate.result.is_ok() => {
                return Err(problem);
            }
            Some(problem) if !fails_anyway => Effect::NewlyFailing(problem),
            _ if !lost.is_empty() => Effect::Destructive(lost),
            _ => Effect::Changed,
        };
        Ok(finding)
    }

    /// Whether the candidate's description alone adds a finalizer or a status to the parent.
    fn writes_more_to(&self, parent: &ObjectId) -> bool {
        let serving = self.active.and_then(|active| active.description.parent(&parent.group, &parent.kind));
        let kinds = serving.zip(self.candidate.description.parent(&parent.group, &parent.kind));
        kinds.is_some_and(|(old, new)| (new.finalize && !old.finalize) || (old.attach && !new.attach))
    }
}

/// Stands in for a serving module that cannot be loaded: a parent that it left unsynced must not block its successor.
fn was_failing(seen: &Observation) -> bool {
    canary::unmet_since(&seen.parent.value(), "Synced").is_some()
}

impl Finding {
    /// One bounded line for the Plugin's status.
    pub fn summary(&self) -> String {
        let names = |ids: &mut dyn Iterator<Item = &ObjectId>| {
            ids.take(5).map(ObjectId::to_string).collect::<Vec<_>>().join(", ")
        };
        let what = match &self.effect {
            Effect::Unchanged => "is unchanged".to_owned(),
            Effect::Changed if self.changes.is_empty() => "changes".to_owned(),
            Effect::Changed => format!("changes {}", names(&mut self.changes.iter().map(|change| &change.id))),
            Effect::Destructive(lost) => format!("loses {}", names(&mut lost.iter())),
            Effect::NewlyFailing(problem) => format!("fails with {}: {problem}", problem.reason),
        };
        truncate(&format!("{} {what}", self.parent), 600)
    }
}

fn on_parent(evaluation: &Evaluation) -> Value {
    let conditions = evaluation.report.conditions.iter().map(|condition| {
        json!({ "type": condition.type_, "status": condition.status, "reason": condition.reason, "message": condition.message })
    });
    let mut status = evaluation.report.fields.clone().unwrap_or_default();
    status.insert("conditions".into(), conditions.collect());
    match &evaluation.result {
        Ok(result) => {
            let metadata = json!({ "labels": result.labels, "annotations": result.annotations });
            let pushes: Value = result.pushes.iter().map(Push::summary).collect();
            json!({ "metadata": metadata, "status": status, "waits": result.wait, "pushes": pushes })
        }
        Err(failure) => json!({ "status": status, "fails": failure.problem }),
    }
}
