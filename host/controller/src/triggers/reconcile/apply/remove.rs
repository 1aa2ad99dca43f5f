//! Deletes, releases and offers children.

use std::{sync::Arc, time::Duration};

use rehook_core::{
    Problem, names,
    object::{
        ApiKind, Name, ObjectId,
        claim::{Claimant, Disposal, Role},
        live::{Live, Part},
        workload,
    },
    ownership::{
        removal,
        removal::{Occasion, Removal},
    },
    reason,
    result::desired::Event,
};
use rehook_engine::changeset::ChangeSet;
use serde_json::Value;

use super::{ATTEMPTS, Applier};
use crate::{api::ApiError, cache::Purpose, finalizers::release_anchor, triggers::reconcile::notes::Halt};

impl Applier<'_, '_> {
    /// Removes what is not wanted, in turn. Gives what it still waits for. What Pods may need stays for as long as a
    /// workload of its namespace is `in_rollout`.
    pub(super) async fn remove(&mut self, leaving: &[Removal], in_rollout: &[Name]) -> Result<Option<Problem>, Halt> {
        let mut turns = leaving.chunk_by(|a, b| a.turn() == b.turn()).peekable();
        let mut lingering: Option<Arc<Live>> = None;
        while let Some(turn) = turns.next() {
            let (mut holds_up, mut refusal) = (false, None);
            for Removal { child, disposal, .. } in turn {
                let is_needed = workload::is_needed_by_pods(&child.id) && in_rollout.contains(&child.id.namespace);
                if self.notes.wanted_uids.contains(&child.uid) {
                    continue;
                }
                if is_needed && *disposal == Disposal::Delete {
                    self.tell(reason::NOT_PRUNED, format!("{} stays while Pods of an earlier template run", child.id));
                    continue;
                }
                if child
                    .claim_of(&self.seen.claimant)
                    .is_some_and(|it| it.unconfirmed && it.disposal == Disposal::Delete)
                {
                    let message =
                        format!("{} had no signed claim, so it is left; delete it if it was a child", child.id);
                    self.events.add_write(Event {
                        warning: true,
                        reason: reason::NOT_PRUNED.into(),
                        message,
                        about: None,
                    });
                }
                if let Some(adopter) = removal::awaited_by(child).and_then(|path| ObjectId::from_path(&path)) {
                    self.tell(
                        reason::NOT_PRUNED,
                        format!("{} is left to {adopter}, which waits to adopt it", child.id),
                    );
                }
                match self.remove_child(child.clone(), *disposal).await {
                    // A claim lasts as long as its Pods do, and their turn may be still to come.
                    Ok(Some(held)) if held.id.is("", "PersistentVolumeClaim") => lingering = lingering.or(Some(held)),
                    Ok(Some(held)) if !holds_up => (lingering, holds_up) = (Some(held), true),
                    Ok(_) => {}
                    Err(Halt::Problem(problem)) if problem.reason != reason::UNAVAILABLE => {
                        refusal = refusal.or(Some(problem))
                    }
                    Err(halt) => return Err(halt),
                }
            }
            if let Some(problem) = refusal {
                return Err(problem.into());
            }
            if holds_up && turns.peek().is_some() {
                return Ok(lingering.as_deref().map(still_being_deleted));
            }
        }
        Ok(lingering.as_deref().filter(|_| self.seen.occasion != Occasion::Prune).map(still_being_deleted))
    }

    /// A Pod that is no child may be one that has gone already, which only the server can tell.
    pub(super) async fn check_disposals(&self, changes: &ChangeSet) -> Result<(), Problem> {
        for id in removal::foreign_pods(&changes.result, &self.parent.id.namespace, &self.seen.children) {
            let pod = self.runtime.reread(&ApiKind::new("v1", "Pod", "pods"), &id).await?;
            if pod.is_some_and(|pod| !pod.deleting && pod.claim_of(&self.seen.claimant).is_none()) {
                return Err(removal::not_a_child(&id));
            }
        }
        Ok(())
    }

    /// Lets go first of what another parent waits for, which may itself hold what this one needs.
    pub(super) async fn pass_on(&mut self, leaving: &[Removal]) -> Result<(), Halt> {
        for Removal { child, .. } in leaving.iter().filter(|it| removal::awaited_by(&it.child).is_some()) {
            self.remove_child(child.clone(), Disposal::Retain).await?;
        }
        Ok(())
    }

    /// An orphan is left with no owner.
    pub(super) async fn release_anchors(&mut self) -> Result<(), Halt> {
        for child in self.seen.children.iter().filter(|child| !child.is_owned_by(&self.seen.parent.uid)) {
            let released = release_anchor(&self.runtime.api, &self.kind_of(child)?, child).await;
            if let Err(error) = released {
                // The anchor does no harm, and an orphaning must work with no right to the children.
                tracing::warn!(plugin = self.runtime.plugin, child = %child.id, %error, "it keeps its second owner");
            }
        }
        Ok(())
    }

    fn tell(&mut self, reason: &str, message: String) {
        self.events.add_states([Event { warning: false, reason: reason.into(), message, about: None }]);
    }

    /// Removes the first child that is to be pruned and `is_in_the_way`, ahead of its turn.
    pub(super) async fn make_way(
        &mut self,
        changes: &ChangeSet,
        is_in_the_way: impl Fn(&Live) -> bool,
    ) -> Result<(), Halt> {
        let is_due = |it: &&Removal| {
            removal::deletes(&it.child, &self.seen.claimant, it.disposal)
                && self.runtime.cache.find(Purpose::Children, &it.child.id).is_some_and(|now| !now.deleting)
                && is_in_the_way(&it.child)
        };
        if let Some(old) = changes.removals().iter().find(is_due) {
            self.remove_child(old.child.clone(), old.disposal).await?;
            // The server takes a moment to free what it held.
            self.notes.run_again_in(Duration::from_secs(1));
        }
        Ok(())
    }

    /// Stores what `finalize` has decided, and that it has finished, before anything goes.
    pub(super) async fn end_finalize(&mut self, leaving: &[Removal]) -> Result<(), Halt> {
        if !self.parent.kind.finalize || leaving.is_empty() || self.seen.is_finalized() {
            return Ok(());
        }
        self.parent.confirm().await?;
        for removal in leaving {
            let Some(body) = removal::redispose(removal, &self.seen.claimant) else { continue };
            self.restate(&removal.child, &body, "marking").await?;
        }
        self.parent
            .note(&names::finalized_annotation(&self.runtime.plugin), Some(&self.seen.parent.uid))
            .await
            .map(drop)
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
            let deletes = removal::deletes(&child, claimant, disposal) && removal::awaited_by(&child).is_none();
            if deletes && child.deleting {
                return Ok(Some(child));
            }
            self.parent.confirm().await?;
            if runtime.cache.waker().saw_orphaning(self.parent) {
                return Err(Halt::Stale);
            }
            let outcome = if deletes {
                self.delete(&kind, &child, false).await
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

    pub(super) async fn delete(
        &mut self,
        kind: &ApiKind,
        child: &Live,
        keeps_dependents: bool,
    ) -> Result<Option<Arc<Live>>, ApiError> {
        let lingering =
            self.runtime.api.delete_with(kind, child, if keeps_dependents { "Orphan" } else { "Background" }).await?;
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
        if child.field_set(&manager, Part::Status).is_some() && claim.role == Role::Contributor {
            match api.apply_status(kind, &manager, child.bare_manifest(), None).await {
                Err(error) if error.is_invalid() => {}
                withdrawn => drop(withdrawn?),
            }
        }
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
            self.restate(child, &body, "offering").await?;
        }
        Ok(())
    }

    /// Changes only the marks on a child.
    async fn restate(&mut self, child: &Live, body: &Value, doing: &str) -> Result<(), Halt> {
        match self.runtime.api.apply(&self.kind_of(child)?, names::FIELD_MANAGER, body).await {
            Ok(written) => drop(self.wrote_child(written)),
            Err(error) if error.is_conflict() => return Err(Halt::Stale),
            Err(error) => {
                return Err(error.problem(format_args!("{doing} {}", child.id), reason::CHILD_REJECTED).into());
            }
        }
        Ok(())
    }

    /// The kind of an observed child, in the version that it was seen in.
    pub(super) fn kind_of(&self, child: &Live) -> Result<ApiKind, Halt> {
        let recorded = self.runtime.child_kinds.version_of(&ApiKind::new(&child.api_version, &child.id.kind, ""));
        recorded.map(|kind| ApiKind { api_version: child.api_version.to_string(), ..kind }).ok_or(Halt::Stale)
    }
}

fn still_being_deleted(child: &Live) -> Problem {
    let held_by =
        if child.finalizers.is_empty() { String::new() } else { format!(", held by {}", child.finalizers.join(", ")) };
    Problem::new(reason::WAITING, format!("{} is still being deleted{held_by}", child.id))
}
