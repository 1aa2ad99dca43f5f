//! Tries a result on the server with dry runs, to learn what it would change, lose or be refused.

use std::sync::Arc;

use rehook_core::{
    Problem,
    object::{ObjectId, live::Live},
    ownership::{removal, removal::Occasion, target},
    push::Push,
    reason,
    result::validate::{Action, Wanted},
};
use serde_json::Value;

use super::{
    evaluate::{Evaluation, Observation},
    prepare::Surroundings,
    recreate,
};
use crate::{api::ApiError, cache::Purpose, runtime::Runtime};

/// An object as it is and as it would be, Secrets unmasked. For the parent, only what the hook sets on it.
#[derive(Clone, Debug)]
pub struct Change {
    pub id: ObjectId,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

#[derive(Default)]
pub struct TryOut {
    pub changes: Vec<Change>,
    pub unchecked: Vec<String>,
    recreated: Vec<ObjectId>,
    pub refusal: Option<Problem>,
}

/// The children and git refs that the candidate would delete, recreate or rewind, and the serving module would not.
pub async fn lost_children(
    runtime: &Runtime,
    candidate: &Evaluation,
    serving: Option<&Evaluation>,
    seen: &Observation,
) -> Vec<ObjectId> {
    let losses = async |evaluation: &Evaluation| {
        let mut lost: Vec<ObjectId> = evaluation.deletions(seen).iter().map(|child| child.id.clone()).collect();
        lost.extend(recreated(runtime, evaluation, seen).await);
        let refs = evaluation.result.iter().flat_map(|result| &result.pushes).flat_map(Push::destroyed_refs);
        lost.extend(refs.map(|name| ObjectId::new("", "git ref", "", name)));
        lost
    };
    let mut lost = losses(candidate).await;
    if let Some(serving) = serving.filter(|_| !lost.is_empty()) {
        let going_anyway = losses(serving).await;
        lost.retain(|child| !going_anyway.contains(child));
    }
    lost
}

/// The children that acting on a result would make again, as far as the server tells now.
pub async fn recreated(runtime: &Runtime, evaluation: &Evaluation, seen: &Observation) -> Vec<ObjectId> {
    match &evaluation.result {
        Ok(result) if result.children.iter().any(|child| child.options.recreate) => {
            try_out(runtime, evaluation, seen, false).await.recreated
        }
        _ => Vec::new(),
    }
}

/// Sends each write that a result needs as a dry run, as if every stage were ready.
pub async fn try_out(runtime: &Runtime, evaluation: &Evaluation, seen: &Observation, lacks_rights: bool) -> TryOut {
    let mut tried = TryOut::default();
    let result = match &evaluation.result {
        Ok(result) => result,
        Err(failure) if lacks_rights && failure.problem.reason == reason::NOT_GRANTED => {
            tried.unchecked.push(failure.problem.message.clone());
            return tried;
        }
        Err(failure) => return TryOut { refusal: Some(failure.problem.clone()), ..tried },
    };
    let mut around = Surroundings::new(seen, &evaluation.looked_up);
    for child in &result.children {
        match tried.child(runtime, child, &around, lacks_rights).await {
            Ok(live) => around.earlier.extend(live.map(|live| (child.id.clone(), live))),
            // A real pass goes on to the other children too.
            Err(problem) => tried.refusal = tried.refusal.or(Some(problem)),
        }
    }
    if result.wait.is_none() {
        let leaving = removal::leaving(result, &seen.claimant, &seen.children, Occasion::Prune).unwrap_or_default();
        let lost = leaving.iter().filter(|it| removal::loses(it, &seen.claimant));
        tried.changes.extend(lost.map(|it| Change {
            id: it.child.id.clone(),
            before: Some(it.child.value()),
            after: None,
        }));
    }
    tried
}

impl TryOut {
    /// Gives the child as it would be, if that can be known.
    async fn child(
        &mut self,
        runtime: &Runtime,
        child: &Wanted,
        around: &Surroundings<'_>,
        lacks_rights: bool,
    ) -> Result<Option<Arc<Live>>, Problem> {
        let id = &child.id;
        let mut live = runtime.cache.find(Purpose::Children, id);
        let (Action::Apply(manifest) | Action::Contribute(manifest)) = &child.action else { return Ok(live) };
        let excuse = 'tried: {
            let Some(kind) = child.kind.as_ref().map(|kind| &kind.api) else {
                break 'tried "its kind is not served yet".to_owned();
            };
            if live.is_none() {
                match runtime.api.get_live(kind, id).await {
                    Ok(found) => live = found.map(Arc::new),
                    Err(error) if lacks_rights && error.is_denied() => {
                        break 'tried "the right to it is still to be granted".to_owned();
                    }
                    Err(error) => return Err(error.problem(format_args!("reading {id}"), reason::UNAVAILABLE)),
                }
            }
            if live.is_none() && matches!(child.action, Action::Contribute(_)) {
                break 'tried "it does not exist yet".to_owned();
            }
            let prepared = match around.prepare(child, live.as_ref()).await {
                Err(problem) if !self.unchecked.is_empty() => break 'tried problem.message,
                prepared => prepared?,
            };
            let Some((mut request, manager)) = prepared.and_then(|it| Some((it.request?, it.target.claim.manager())))
            else {
                return Ok(live);
            };
            if let Some(live) = &live {
                target::check_takeover(child, &around.seen.claimant, live, around.observed_uids.contains(&*live.uid))?;
                // Nothing is stored, so a write by someone else in between does no harm.
                request["metadata"].as_object_mut().map(|metadata| metadata.remove("resourceVersion"));
            }
            let mut reply = runtime.api.dry_run().apply(kind, &manager, &request).await;
            if let (Err(refusal), Some(live)) = (&reply, &live) {
                let claimant = &around.seen.claimant;
                let replacement =
                    recreate::check(&runtime.api, kind, child, live, claimant, manifest, refusal.clone()).await;
                self.recreated.extend(replacement.is_ok().then(|| id.clone()));
                reply = replacement.map(|()| Live::new(manifest.clone()));
            }
            match reply {
                Ok(after) => {
                    self.changes.push(Change {
                        id: id.clone(),
                        before: live.map(|live| live.value()),
                        after: Some(after.value()),
                    });
                    return Ok(Some(Arc::new(after)));
                }
                Err(error)
                    if error.is_conflict() || (lacks_rights && error.is_denied()) || self.may_precede(id, &error) =>
                {
                    error.message
                }
                Err(error) => return Err(error.problem(format_args!("applying {id}"), reason::CHILD_REJECTED)),
            }
        };
        self.unchecked.push(format!("{id}: {excuse}"));
        self.changes.push(Change {
            id: id.clone(),
            before: live.map(|live| live.value()),
            after: Some(manifest.clone()),
        });
        Ok(None)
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
