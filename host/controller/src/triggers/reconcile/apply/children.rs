//! Brings a result's children into line, stage by stage.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use rehook_core::{
    Problem,
    object::{ApiKind, ObjectId, Readiness, live::Live},
    ownership::{target, target::Need},
    policy::grants::{Scope, Verbs},
    reason,
    result::{
        status::Progress,
        validate::{Action, Wanted},
    },
};
use rehook_engine::changeset::{ChangeSet, Planner, Step, Title, Write};

use super::{ATTEMPTS, Applier, write::Attempt};
use crate::{
    cache::{Interest, Purpose},
    call::child_watches,
    preconditions::check_title,
    triggers::reconcile::notes::Halt,
};

impl Applier<'_, '_> {
    pub(super) async fn apply_children(
        &mut self,
        changes: &ChangeSet,
        looked_up: &[Arc<Live>],
    ) -> Result<Progress, Halt> {
        let mut planner = changes.planner(self.seen, looked_up);
        let mut stages = changes.children().chunk_by(|a, b| a.options.stage == b.options.stage).peekable();
        let mut unready = None;
        while let Some(stage) = stages.next() {
            let (mut refusals, mut blocked) = (Vec::new(), None);
            for child in stage {
                // A large parent at rest would otherwise hold the thread, which other plugins share.
                tokio::task::consume_budget().await;
                match self.apply_child(child, &planner).await {
                    Ok(Some(live)) => {
                        let live = self.take_restored_fields(child, live).await?;
                        unready = unready.or_else(|| why_unready(child, &live));
                        planner.applied(&child.id, live);
                    }
                    Ok(None) => {}
                    Err(Halt::Problem(problem)) if [reason::WAITING, reason::CONTESTED].contains(&&*problem.reason) => {
                        blocked = blocked.or(Some(problem))
                    }
                    // Its owner or its issuer may be the child that is waited for.
                    Err(Halt::Problem(problem)) if blocked.is_some() && problem.reason == reason::INVALID_RESULT => {}
                    // One bad child does not hold up the rest of its stage, but an outage does.
                    Err(Halt::Problem(problem)) if problem.reason != reason::UNAVAILABLE => refusals.push(problem),
                    Err(halt) => return Err(halt),
                }
            }
            if let Some(mut first) = refusals.first().cloned() {
                if refusals.len() > 1 {
                    first.message = format!("{} (and {} more children failed)", first.message, refusals.len() - 1);
                }
                return Err(first.into());
            }
            if let Some(problem) = blocked {
                return Ok(Progress::Waiting(problem));
            }
            if let Some((cause, next)) = unready.as_ref().zip(stages.peek()) {
                let message = format!("stage {} waits for {}", next[0].options.stage, cause.message);
                let reason = if cause.reason == reason::CHILD_FAILED { reason::CHILD_FAILED } else { reason::WAITING };
                return Ok(Progress::Waiting(Problem::new(reason, message)));
            }
        }
        self.notes.wanted_uids = planner.applied_uids();
        Ok(changes.result.wait.clone().map_or(Progress::Applied { unready }, Progress::Waiting))
    }

    /// Gives the child as it now is. Only a kept child can be absent.
    async fn apply_child(&mut self, child: &Wanted, planner: &Planner<'_>) -> Result<Option<Arc<Live>>, Halt> {
        let (runtime, id, claimant) = (self.runtime, &child.id, &self.seen.claimant);
        if child.action == Action::Keep {
            return Ok(self.seen.child(id).cloned());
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
            let attempt = match planner.plan(child, live.as_deref(), |live| self.memory.children.contains(live))? {
                Step::Keep => return Ok(live),
                Step::Blocked(blocker) => return Err(blocker.problem(child).into()),
                Step::Unchanged { renew_at } => {
                    self.renew_at(renew_at);
                    self.memory.children.forget_write(id);
                    self.skip(id);
                    return Ok(live);
                }
                Step::Write(write) => self.attempt(child, *write, live.as_ref()).await?,
            };
            match attempt {
                Attempt::Applied(written) => return Ok(Some(written)),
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
        let request = write.request(current, claimant).await?;
        if let Some(live) = current.filter(|_| write.need == Need::Update)
            && let Some(attempt) = self.free_dropped_fields(&write, live).await?
        {
            return Ok(attempt);
        }
        let attempt = self.write(child, &write, current, &request).await?;
        if let Attempt::Applied(written) = &attempt {
            // From here on its claim says whom to wake.
            if written.claim_of(claimant).is_some() {
                runtime.cache.waker().tracker.remove(&claimant.parent, &Interest::Child(id.clone()));
            }
            if is_repair {
                self.memory.fights.repaired(id);
                self.note_lull(id);
            }
        }
        Ok(attempt)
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

    fn note_contest(&mut self, problem: Problem, look_again: Duration) {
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

fn why_unready(child: &Wanted, live: &Live) -> Option<Problem> {
    match target::readiness_of(child, live) {
        Readiness::Ready => None,
        Readiness::Pending(why) => Some(Problem::new(reason::CHILD_PENDING, format!("{}: {why}", child.id))),
        Readiness::Failed(why) => Some(Problem::new(reason::CHILD_FAILED, format!("{}: {why}", child.id))),
    }
}
