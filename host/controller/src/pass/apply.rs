//! Writes a valid result's children, stage by stage.

use std::{sync::Arc, time::Duration};

use rehook_core::{
    Problem, names,
    object::{ApiKind, ObjectId, Readiness, claim::Claimant, live::Live},
    ownership::{
        inheritance, target,
        target::{Need, Target},
    },
    policy::grants::{Scope, Verbs},
    reason,
    result::{
        desired::{Event, WriteOutcome},
        status::Progress,
        validate::{Action, Valid, Wanted},
    },
};
use serde_json::Value;

use super::{
    ATTEMPTS, Halt, Pass, Telling,
    evaluate::{Observation, child_watches},
    prepare::Surroundings,
    recreate,
};
use crate::{
    api::ApiError,
    cache::{Interest, Purpose},
    runtime::slots::{self, Admission},
};

enum Attempt {
    Written(Arc<Live>),
    /// The child is not as it was thought to be, but so.
    Again(Option<Arc<Live>>),
}

impl Pass<'_> {
    pub(super) async fn apply(
        &mut self,
        result: &Valid,
        seen: &Observation,
        looked_up: &[Arc<Live>],
    ) -> Result<Progress, Halt> {
        let mut around = Surroundings::new(seen, looked_up);
        let mut stages = result.children.chunk_by(|a, b| a.options.stage == b.options.stage).peekable();
        let mut unready = None;
        while let Some(stage) = stages.next() {
            let (mut refusals, mut blocked) = (Vec::new(), None);
            for child in stage {
                // A large parent at rest would otherwise hold the thread, which other plugins share.
                tokio::task::consume_budget().await;
                match self.apply_child(child, &around).await {
                    Ok(Some(live)) => {
                        let live = self.take_restored_fields(child, live, &seen.claimant).await?;
                        unready = unready.or_else(|| why_unready(child, &live));
                        around.earlier.insert(child.id.clone(), live);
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
        self.wanted_uids = around.earlier.values().map(|live| live.uid.clone()).collect();
        Ok(result.wait.clone().map_or(Progress::Applied { unready }, Progress::Waiting))
    }

    /// Gives the child as it now is. Only a kept child can be absent.
    async fn apply_child(&mut self, child: &Wanted, around: &Surroundings<'_>) -> Result<Option<Arc<Live>>, Halt> {
        let (runtime, id, claimant) = (self.runtime, &child.id, &around.seen.claimant);
        if child.action == Action::Keep {
            let children = &around.seen.children;
            return Ok(children.binary_search_by(|live| live.id.cmp(id)).ok().map(|at| children[at].clone()));
        }
        let Some(kind) = child.kind.as_ref().map(|kind| &kind.api) else {
            runtime.cache.discovery.expect(&child.api_version, &id.kind);
            return Err(waiting(format!("{id} waits for the server to serve {} in {}", id.kind, child.api_version)));
        };
        self.record_kind(kind).await?;
        let _turn = if child.options.shared { Some(runtime.locks.lock(id).await) } else { None };
        let mut live = runtime.cache.find(Purpose::Children, id);
        if live.is_none() && matches!(child.action, Action::Contribute(_)) {
            live = self.await_host_object(child, kind).await?;
        }

        for _ in 0..ATTEMPTS {
            let is_claimed = live.as_ref().is_some_and(|live| live.claim_of(claimant).is_some());
            if !is_claimed {
                runtime.cache.waker().tracker.add(&claimant.parent, Interest::Child(id.clone()));
            }
            match &live {
                None if matches!(child.action, Action::Contribute(_)) => {
                    return Err(waiting(format!("{id} does not exist, so nothing can be contributed to it")));
                }
                Some(live) if live.deleting && is_claimed => {
                    return Err(waiting(format!("{id} is being deleted, and is made again once it has gone")));
                }
                _ => {}
            }
            let Some(prepared) = around.prepare(child, live.as_ref()).await? else { return Ok(live) };
            if let Some(due) = prepared.renew_at {
                self.run_again_in(due.duration_since(around.seen.now).try_into().unwrap_or_default());
            }
            if prepared.need == Need::Nothing {
                self.memory.children.forget_write(id);
            }
            let is_settled = || {
                let last_and_now = self.memory.children.reply_to(id, &prepared.target.manifest).zip(live.as_deref());
                last_and_now.is_some_and(|(reply, live)| prepared.target.is_settled(claimant, reply, live))
            };
            let request = prepared.request.as_ref().filter(|_| prepared.need != Need::Repair || !is_settled());
            let Some(request) = request else {
                runtime.meters.skipped_apply();
                self.note_lull(id);
                return Ok(live);
            };

            if let Some(live) = &live {
                // Some objects are served in two groups, and their claim is proven in only one.
                let is_known = self.memory.children.contains(live) || around.observed_uids.contains(&*live.uid);
                if let Err(refusal) = target::check_takeover(child, claimant, live, is_known)
                    && !self.is_inherited(live, claimant).await?
                {
                    return Err(refusal.into());
                }
            }
            let is_repair = prepared.need == Need::Repair || (self.memory.children.has_had(id) && !is_claimed);
            if is_repair {
                let contest = || prepared.target.contest(id, live.as_deref());
                if let Some((problem, left)) = self.memory.fights.delay(id, &prepared.target.claim.hash, contest) {
                    self.note_contest(problem.clone(), left);
                    // The child has had its manifest, so the fight need not hold up the rest of the result.
                    return if is_claimed { Ok(live) } else { Err(problem.into()) };
                }
                // The garbage collector's work on a deleted parent's children looks just like drift.
                self.confirm_parent().await?;
            }
            if let Some(found) = live.as_deref().filter(|_| prepared.need == Need::Update)
                && let Some(freed) = self.free_dropped_fields(kind, found, &prepared.target, claimant).await?
            {
                live = freed;
                continue;
            }

            match self.write(child, kind, live.as_deref(), &prepared.target, request, claimant).await? {
                Attempt::Written(written) => {
                    // From here on its claim says whom to wake.
                    if written.claim_of(claimant).is_some() {
                        runtime.cache.waker().tracker.remove(&claimant.parent, &Interest::Child(id.clone()));
                    }
                    if is_repair {
                        self.memory.fights.repaired(id);
                        self.note_lull(id);
                    }
                    return Ok(Some(written));
                }
                Attempt::Again(found) => live = found,
            }
        }
        Err(Halt::Stale)
    }

    fn note_lull(&mut self, child: &ObjectId) {
        if let Some((problem, left)) = self.memory.fights.lull(child) {
            self.note_contest(problem, left);
        }
    }

    fn note_contest(&mut self, problem: Problem, look_again: Duration) {
        self.contest.get_or_insert(problem);
        self.run_again_in(look_again);
    }

    /// Lets an apply remove the fields that an adopted child's maker still co-owns. If that took a request, gives the
    /// child as it then is.
    async fn free_dropped_fields(
        &mut self,
        kind: &ApiKind,
        live: &Live,
        target: &Target,
        claimant: &Claimant,
    ) -> Result<Option<Option<Arc<Live>>>, Halt> {
        let (api, stuck) = (&self.runtime.api, inheritance::stuck(live, claimant, &target.manifest));
        if stuck.is_empty() {
            return Ok(None);
        }
        let freed = async {
            let Some(object) = api.get(kind, &live.id.namespace, &live.id.name).await? else { return Ok(None) };
            api.merge(kind, &live.id, names::FIELD_MANAGER, &inheritance::release(live, &object, &stuck))
                .await
                .map(Some)
        };
        match freed.await {
            Ok(written) => Ok(Some(written.map(|written| self.wrote_child(written)))),
            Err(error) if error.is_conflict() || error.is_missing() => Ok(Some(self.reread(kind, &live.id).await?)),
            Err(error) => Err(error.problem(format_args!("taking over {}", live.id), reason::CHILD_REJECTED).into()),
        }
    }

    async fn write(
        &mut self,
        child: &Wanted,
        kind: &ApiKind,
        live: Option<&Live>,
        target: &Target,
        request: &Value,
        claimant: &Claimant,
    ) -> Result<Attempt, Halt> {
        let (api, id) = (&self.runtime.api, &child.id);
        let admission = if live.is_none() { self.admit(child).await? } else { None };
        let writing = self.runtime.cache.writing(Purpose::Children, id, &self.parent.id);
        let reply = api.apply_for_text(kind, &target.claim.manager(), request).await;
        let reply = reply.and_then(|text| {
            (self.wrote_children, self.wrote_anything) = (true, true);
            self.runtime.cache.wrote_text(Purpose::Children, id, &text, &self.parent.id)
        });
        match &reply {
            Ok(written) => writing.replied(written),
            Err(_) => drop(writing),
        }
        if let Some(admission) = admission.filter(|_| !reply.as_ref().is_err_and(ApiError::is_transient)) {
            admission.settle();
        }
        let error = match (reply, live) {
            (Ok(written), _) => {
                // A Secret's data is not held on the chance that it will be needed.
                if id.is_secret() && target.need(claimant, Some(&written)) != Need::Repair {
                    self.memory.children.forget_write(id);
                } else {
                    self.memory.children.wrote(&target.manifest, &written);
                }
                self.memory.children.note(&written, claimant);
                self.announce(child, if live.is_none() { WriteOutcome::Created } else { WriteOutcome::Updated }, None);
                return Ok(Attempt::Written(written));
            }
            (Err(error), None) => {
                if error.is_transient() {
                    self.memory.unanswered.insert(id.clone(), kind.clone());
                }
                error
            }
            (Err(error), Some(live)) => {
                match recreate::check(api, kind, child, live, claimant, &target.manifest, error).await {
                    Ok(()) => {
                        self.confirm_parent().await?;
                        match self.delete(kind, live).await {
                            Ok(lingering) => return Ok(Attempt::Again(lingering)),
                            Err(error) => error,
                        }
                    }
                    Err(error) => error,
                }
            }
        };
        if error.is_conflict() {
            return Ok(Attempt::Again(self.reread(kind, id).await?));
        }
        let outcome = if live.is_none() { WriteOutcome::CreateFailed } else { WriteOutcome::UpdateFailed };
        self.announce(child, outcome, Some(&error.message));
        Err(error.problem(format_args!("applying {id}"), reason::CHILD_REJECTED).into())
    }

    /// Waits if the child needs a slot and none is free.
    async fn admit(&mut self, child: &Wanted) -> Result<Option<Admission>, Halt> {
        let Some((pool, limit)) = &child.options.slot else { return Ok(None) };
        let cache = &self.runtime.cache;
        cache.waker().tracker.add(&self.parent.id, Interest::Pool(pool.clone()));
        let admission = self.runtime.slots.admit(cache, pool, *limit, &child.id).await;
        admission.map(Some).ok_or_else(|| {
            // A slot that was held for a creation that never happened comes free with no event.
            self.run_again_in(slots::DOUBT);
            waiting(format!("{} waits for one of the {limit} slots of the pool {pool}", child.id))
        })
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
        child_watches(runtime, &self.parent, &watched).await.map(drop)
    }

    /// The object to contribute to. If it is absent, its creation will run the parent again.
    async fn await_host_object(&self, child: &Wanted, kind: &ApiKind) -> Result<Option<Arc<Live>>, Problem> {
        if let Some(live) = self.reread(kind, &child.id).await? {
            return Ok(Some(live));
        }
        let (cache, place) = (&self.runtime.cache, Scope::new(&child.id.namespace, &child.id.name));
        cache.waker().tracker.add(&self.parent.id, Interest::Object(child.id.clone()));
        let scope =
            self.runtime.grants().watch_scopes(kind, Verbs::READ).into_iter().find(|scope| scope.contains(&place));
        cache.watch(Purpose::Lookups, kind, &scope.unwrap_or(place)).synced().await?;
        self.reread(kind, &child.id).await
    }

    fn announce(&mut self, child: &Wanted, outcome: WriteOutcome, error: Option<&str>) {
        for (_, event) in child.options.events.iter().filter(|(on, _)| *on == outcome) {
            match error {
                Some(error) => {
                    let message = format!("{}: {error}", event.message);
                    self.events.push((Event { message, ..event.clone() }, Telling::Once));
                }
                None => self.events.push((event.clone(), Telling::EachTime)),
            }
        }
    }
}

fn waiting(message: String) -> Halt {
    Halt::Problem(Problem::new(reason::WAITING, message))
}

fn why_unready(child: &Wanted, live: &Live) -> Option<Problem> {
    match target::readiness_of(child, live) {
        Readiness::Ready => None,
        Readiness::Pending(why) => Some(Problem::new(reason::CHILD_PENDING, format!("{}: {why}", child.id))),
        Readiness::Failed(why) => Some(Problem::new(reason::CHILD_FAILED, format!("{}: {why}", child.id))),
    }
}
