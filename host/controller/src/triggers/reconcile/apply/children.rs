//! Brings one child into line.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use rehook_core::{
    Problem, names,
    object::{ApiKind, ObjectId, Readiness, claim::Role, live::Live, readiness},
    ownership::{adoption, target::Need},
    policy::grants::{Scope, Verbs},
    reason,
    result::{
        desired::Event,
        validate::{Action, Wanted},
    },
};
use rehook_engine::changeset::{Planner, Step, Title, Write};

use super::{ATTEMPTS, Applier, write::Attempt};
use crate::{
    cache::{Interest, Purpose},
    call::child_watches,
    child_write::check_title,
    triggers::reconcile::notes::Halt,
};

/// How one child turned out.
pub enum Outcome {
    Present(Arc<Live>),
    /// See [`Step::Finished`].
    Finished(Readiness),
    /// It is only kept, and is not there.
    Absent,
}

/// Whether something other than a parent made it.
fn is_foreign(object: &Live) -> bool {
    object.has_foreign_fields() && object.annotation(names::RELEASED_BY_ANNOTATION).is_none()
}

impl Applier<'_, '_> {
    pub(super) async fn apply_child(&mut self, child: &Wanted, planner: &Planner<'_>) -> Result<Outcome, Halt> {
        let outcome = |live: Option<Arc<Live>>| live.map_or(Outcome::Absent, Outcome::Present);
        let (runtime, id, claimant) = (self.runtime, &child.id, &self.seen.claimant);
        if child.action == Action::Keep {
            return Ok(outcome(self.seen.child(id).cloned()));
        }
        match &child.kind {
            Some(kind) => self.record_kind(&kind.api).await?,
            None => runtime.cache.discovery.expect(&child.api_version, &id.kind),
        }
        let _lock = if child.options.shared { Some(runtime.locks.lock(id).await) } else { None };
        let mut live = runtime.cache.find(Purpose::Children, id);
        if let (None, Action::Contribute(_), Some(kind)) = (&live, &child.action, &child.kind) {
            live = self.await_host_object(child, &kind.api).await?;
        }
        for _ in 0..ATTEMPTS {
            if live.as_ref().is_none_or(|live| live.claim_of(claimant).is_none()) {
                runtime.cache.waker().tracker.add(&claimant.parent, Interest::Child(id.clone()));
            }
            self.memory.replaced.get(id).into_iter().for_each(|old| planner.replaces(old.clone()));
            let attempt = match planner.plan(child, live.as_deref(), |live| self.memory.children.contains(live))? {
                Step::Keep => return Ok(outcome(live)),
                Step::Finished(readiness) => return Ok(Outcome::Finished(readiness)),
                Step::Blocked(blocker) => return Err(blocker.problem(child).into()),
                Step::Unchanged { renew_at } => {
                    self.renew_at(renew_at);
                    self.memory.children.forget_write(id);
                    self.skip(id);
                    return Ok(outcome(live));
                }
                Step::Write(write) => self.attempt(child, *write, live.as_ref()).await?,
            };
            match attempt {
                Attempt::Applied(written) => {
                    self.memory.replaced.remove(id);
                    return Ok(Outcome::Present(written));
                }
                Attempt::PlanAgain(found) => live = found,
            }
        }
        Err(Halt::Stale)
    }

    /// Makes a planned write, unless it would be in vain or the child is fought over.
    async fn attempt(
        &mut self,
        child: &Wanted,
        mut write: Write<'_>,
        live: Option<&Arc<Live>>,
    ) -> Result<Attempt, Halt> {
        let (runtime, id, claimant) = (self.runtime, &child.id, &self.seen.claimant);
        let (current, claimed) = (live.map(|live| &**live), live.filter(|live| live.claim_of(claimant).is_some()));
        self.renew_at(write.renew_at);
        if let Some(live) = live.filter(|_| write.need == Need::Repair)
            && let Some(reply) = self.memory.children.reply_to(id, &write.target.manifest)
            && write.target.is_settled(claimant, reply, live)
        {
            self.skip(id);
            return Ok(Attempt::Applied(live.clone()));
        }
        if let Some(live) = current.filter(|_| child.options.adopt && matches!(write.title, Title::Refused(_))) {
            self.await_adoption(write.kind, live).await?;
        }
        check_title(runtime, &claimant.parent, &write.title).await?;
        if matches!(write.title, Title::Inherited { .. }) {
            // The parent may have moved the other way, and this host not have heard.
            self.parent.doubt();
            self.parent.confirm().await?;
        }
        let is_repair = write.need == Need::Repair || (self.memory.children.has_had(id) && claimed.is_none());
        if is_repair {
            let contest = || write.target.contest(id, current);
            if let Some((problem, left)) = self.memory.fights.delay(id, &write.target.claim.hash, contest) {
                self.note_contest(problem.clone(), left);
                // The child has had its manifest, so the fight need not hold up the rest of the result.
                return claimed.cloned().map(Attempt::Applied).ok_or(problem.into());
            }
            // The garbage collector's work on a deleted parent's children looks just like drift.
            self.parent.confirm().await?;
        }
        let mut request = write.request(current, claimant).await?;
        if let Some(live) = current.filter(|_| write.need == Need::Update)
            && let Some(attempt) = self.free_dropped_fields(&write, live).await?
        {
            return Ok(attempt);
        }
        let is_lost = !write.lost_keys.is_empty()
            && (current.is_some() || is_repair || self.was_synced_before_the_host_started());
        let attempt = self.write(child, &write, live, &mut request).await?;
        if let Attempt::Applied(written) = &attempt {
            if is_lost {
                let message = format!("{id} did not have {}, so new values were generated", write.lost_keys.join(", "));
                self.events.add_write(Event {
                    warning: true,
                    reason: reason::REGENERATED.into(),
                    message,
                    about: None,
                });
            }
            // From here on its claim says whom to wake.
            if written.claim_of(claimant).is_some() {
                runtime.cache.waker().tracker.remove(&claimant.parent, &Interest::Child(id.clone()));
            }
            if is_repair {
                self.memory.fights.repaired(id);
                self.note_lull(id);
            }
            let is_changed = current.is_none_or(|live| live.resource_version != written.resource_version);
            let is_hosts_doing = self.memory.recreating.remove(id) || (current.is_none() && id.is("batch", "Job"));
            if let Some(message) =
                (is_repair && is_changed && !is_hosts_doing).then(|| write.target.undone(id, current)).flatten()
            {
                runtime.meters.repaired();
                self.events.add_write(Event { warning: true, reason: reason::REPAIRED.into(), message, about: None });
            } else if current.is_some_and(|live| live.claims.is_empty() && is_foreign(live))
                && write.target.claim.role != Role::Contributor
            {
                let command = adoption::command(&claimant.parent);
                let message = format!("took {id} over; before you retire whatever made it, run {command}");
                self.events.add_write(Event { warning: true, reason: reason::TAKEN_OVER.into(), message, about: None });
            }
        }
        Ok(attempt)
    }

    /// Then a child that it wants and lacks has most likely gone meanwhile.
    fn was_synced_before_the_host_started(&self) -> bool {
        self.memory.events.is_none() && readiness::by_condition(&self.seen.parent.value(), "Synced") == Readiness::Ready
    }

    fn renew_at(&mut self, due: Option<Timestamp>) {
        if let Some(due) = due {
            self.notes.run_again_in(due.duration_since(self.seen.now).try_into().unwrap_or_default());
        }
    }

    fn skip(&mut self, child: &ObjectId) {
        self.runtime.meters.skipped_apply();
        self.note_lull(child);
    }

    fn note_lull(&mut self, child: &ObjectId) {
        if let Some((problem, left)) = self.memory.fights.lull(child) {
            self.note_contest(problem, left);
        }
    }

    pub(super) fn note_contest(&mut self, problem: Problem, look_again: Duration) {
        self.notes.contest.get_or_insert(problem);
        self.notes.run_again_in(look_again);
    }

    /// Makes sure that the kind is on record and watched before any child of it is made.
    async fn record_kind(&self, kind: &ApiKind) -> Result<(), Problem> {
        let runtime = self.runtime;
        let is_served =
            |known: &ApiKind| !matches!(runtime.cache.discovery.known(&known.api_version, &known.kind), Some(Ok(None)));
        let watched = match runtime.child_kinds.version_of(kind).filter(is_served) {
            Some(known) => known,
            None => runtime.child_kinds.remember([kind]).await.map(|()| kind.clone())?,
        };
        child_watches(runtime, self.parent, &watched).await.map(drop)
    }

    /// The object to contribute to. If it is absent, its creation will run the parent again.
    async fn await_host_object(&self, child: &Wanted, kind: &ApiKind) -> Result<Option<Arc<Live>>, Problem> {
        if let Some(live) = self.runtime.reread(kind, &child.id).await? {
            return Ok(Some(live));
        }
        let (cache, place) = (&self.runtime.cache, Scope::new(&child.id.namespace, &child.id.name));
        cache.waker().tracker.add(&self.parent.id, Interest::Object(child.id.clone()));
        let scope =
            self.runtime.grants().watch_scopes(kind, Verbs::READ).into_iter().find(|scope| scope.contains(&place));
        cache.watch(Purpose::Lookups, kind, &scope.unwrap_or(place)).synced().await?;
        self.runtime.reread(kind, &child.id).await
    }
}
