//! Deletes, releases and offers children.

use std::sync::Arc;

use rehook_core::{
    Problem, names,
    object::{
        ApiKind,
        claim::{Claimant, Disposal, Role},
        live::Live,
    },
    ownership::{
        removal,
        removal::{Occasion, Removal},
    },
    reason,
};

use super::{ATTEMPTS, Applier};
use crate::{api::ApiError, cache::Purpose, triggers::reconcile::notes::Halt};

impl Applier<'_, '_> {
    /// Removes what is not wanted, last stage first. Gives what it still waits for.
    pub(super) async fn remove(&mut self, leaving: &[Removal]) -> Result<Option<Problem>, Halt> {
        let mut stages = leaving.chunk_by(|a, b| a.stage == b.stage).peekable();
        while let Some(stage) = stages.next() {
            let (mut lingering, mut refusal) = (None, None);
            for removal in stage {
                if self.notes.wanted_uids.contains(&removal.child.uid) {
                    continue;
                }
                match self.remove_child(removal.child.clone(), removal.disposal).await {
                    Ok(held) => lingering = lingering.or(held),
                    Err(Halt::Problem(problem)) if problem.reason != reason::UNAVAILABLE => {
                        refusal = refusal.or(Some(problem))
                    }
                    Err(halt) => return Err(halt),
                }
            }
            if let Some(problem) = refusal {
                return Err(problem.into());
            }
            if let Some(child) = lingering.filter(|_| stages.peek().is_some() || self.seen.occasion != Occasion::Prune)
            {
                let held_by = if child.finalizers.is_empty() {
                    String::new()
                } else {
                    format!(", held by {}", child.finalizers.join(", "))
                };
                return Ok(Some(Problem::new(
                    reason::WAITING,
                    format!("{} is still being deleted{held_by}", child.id),
                )));
            }
        }
        Ok(None)
    }

    /// Gives the child back if it has been deleted but has not gone yet.
    async fn remove_child(&mut self, mut child: Arc<Live>, disposal: Disposal) -> Result<Option<Arc<Live>>, Halt> {
        let (runtime, kind, id) = (self.runtime, self.kind_of(&child)?, child.id.clone());
        let claimant = &self.seen.claimant;
        let _lock = runtime.locks.lock(&id).await;
        // Another sharer may have written it meanwhile.
        child = runtime.cache.find(Purpose::Children, &id).filter(|newer| newer.uid == child.uid).unwrap_or(child);
        for _ in 0..ATTEMPTS {
            if child.claim_of(claimant).is_none() {
                return Ok(None);
            }
            let deletes = removal::deletes(&child, claimant, disposal);
            if deletes && child.deleting {
                return Ok(Some(child));
            }
            self.parent.confirm().await?;
            if runtime.cache.waker().saw_orphaning(self.parent) {
                return Err(Halt::Stale);
            }
            let outcome = if deletes {
                self.delete(&kind, &child).await
            } else {
                self.release(&kind, &child, claimant).await.map(|()| None)
            };
            match outcome {
                Ok(lingering) => {
                    self.memory.children.forget(&id);
                    return Ok(lingering);
                }
                Err(error) if error.is_conflict() => match self.runtime.reread(&kind, &id).await? {
                    // The parent may have changed along with it.
                    Some(newer) => {
                        child = newer;
                        self.parent.doubt();
                    }
                    None => return Ok(None),
                },
                Err(error) => {
                    let doing = if deletes { "deleting" } else { "releasing" };
                    return Err(error.problem(format_args!("{doing} {id}"), reason::DELETE_FAILED).into());
                }
            }
        }
        Err(Halt::Stale)
    }

    pub(super) async fn delete(&mut self, kind: &ApiKind, child: &Live) -> Result<Option<Arc<Live>>, ApiError> {
        let lingering = self.runtime.api.delete(kind, child).await?;
        tracing::info!(plugin = self.runtime.plugin, parent = %self.parent.id, child = %child.id, "deleted");
        if lingering.is_none() {
            self.notes.wrote_children = true;
            self.runtime.cache.deleted(Purpose::Children, child, &self.parent.id);
        }
        Ok(lingering.map(|child| self.wrote_child(child)))
    }

    async fn release(&mut self, kind: &ApiKind, child: &Live, claimant: &Claimant) -> Result<(), ApiError> {
        let Some(claim) = child.claim_of(claimant) else { return Ok(()) };
        let (api, manager) = (&self.runtime.api, claim.manager());
        let withdrawn = match claim.role {
            Role::Contributor => Some(api.apply(kind, &manager, &child.bare_manifest()).await),
            _ => None,
        };
        // If the object cannot do without the contributed fields, they stay.
        let written =
            match withdrawn.filter(|reply| !matches!(reply, Err(error) if error.code == 422 && !error.is_conflict())) {
                Some(reply) => reply?,
                None => api.apply(kind, &manager, &removal::release(child, claim)).await?,
            };
        self.wrote_child(written);
        Ok(())
    }

    pub(super) async fn offer(&mut self, offered: &[Arc<Live>]) -> Result<(), Halt> {
        for child in offered {
            // Whoever takes it over may let it go again, and then it is not this parent's to take back.
            self.memory.children.forget(&child.id);
            let Some(body) = removal::offer(child, &self.seen.claimant) else { continue };
            match self.runtime.api.apply(&self.kind_of(child)?, names::FIELD_MANAGER, &body).await {
                Ok(written) => drop(self.wrote_child(written)),
                Err(error) if error.is_conflict() => return Err(Halt::Stale),
                Err(error) => {
                    return Err(error.problem(format_args!("offering {}", child.id), reason::CHILD_REJECTED).into());
                }
            }
        }
        Ok(())
    }

    /// The kind of an observed child, in the version that it was seen in.
    fn kind_of(&self, child: &Live) -> Result<ApiKind, Halt> {
        let recorded = self.runtime.child_kinds.version_of(&ApiKind::new(&child.api_version, &child.id.kind, ""));
        recorded.map(|kind| ApiKind { api_version: child.api_version.to_string(), ..kind }).ok_or(Halt::Stale)
    }
}
