//! One pass over one parent: observe, call the hook, apply its ChangeSet, report.

mod apply;
mod canary;
mod events;
mod guard;
mod handover;
mod lost_fields;
mod notes;
mod outcomes;
mod parent;
mod seed;
mod settle;
mod standing;
mod status;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use rehook_core::{
    Problem, names,
    object::{ObjectId, live::Live},
    policy::grants::Scope,
    reason,
    result::{report::Report, status::Progress},
};
use rehook_engine::{
    call::Evaluation, capability::Pending, hooks::Failure, observation::Observation, secrets::Secrets, span,
    spans::fail,
};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use self::{
    apply::Applier,
    canary::{Choice, Moved},
    events::Events,
    guard::Guard,
    notes::{Halt, Notes, Requeue},
    parent::Parent,
    settle::LastCall,
    status::Reporter,
};
use crate::{
    backoff::backoff,
    cache::Purpose,
    call::{Caller, observe_what_can_be_seen},
    fetches::Pinned,
    finalizers::Finalizer,
    meters::PassResult,
    rehearsal::unproven,
    revisions::{LoadedRevision, Routing},
    runtime::{Memory, Runtime},
};

const LONGEST_BACKOFF: Duration = Duration::from_secs(300);
/// Timers stand still while a machine sleeps, so a far-off time is checked against the clock now and then.
const LONGEST_SLEEP: Duration = Duration::from_secs(6 * 3600);

struct Pass<'a> {
    runtime: &'a Arc<Runtime>,
    parent: Parent<'a>,
    memory: Memory,
    events: Events,
    notes: Notes,
    /// As it was last reported.
    progress: Option<Progress>,
    /// Of the last call. Its status, its Events and its log are masked with them.
    secrets: Secrets,
}

pub async fn run(runtime: Arc<Runtime>, id: ObjectId) {
    runtime.cache.waker().tracker.clear(&id);
    let Some(live) = runtime.parent(&id) else {
        runtime.cache.waker().forget(&id);
        let memory = runtime.memories.forget(&id).unwrap_or_default();
        memory.awaited_slots.iter().for_each(|place| runtime.slots.withdraw(&runtime.cache, &id, place));
        for (child, kind) in &memory.awaited {
            apply::stop_awaiting(&runtime, &id, kind, child).await;
        }
        runtime.standings.forget(&id);
        runtime.attempts.forget(&id);
        return handover::let_go(&runtime, &id).await;
    };
    let routing = runtime.routing();
    let Routing { active, canary, limits, .. } = &routing;
    let moved =
        canary.as_ref().and_then(|route| Some(Moved { route, active: active.as_deref(), at: route.moved_at(&live)? }));
    let Some(module) = moved.as_ref().map(|moved| &moved.route.candidate).or(active.as_ref()) else { return };
    let Some(kind) = module.module.parent_kind(&id) else { return };
    // A namespace that has just been added waits for the revision that has rights there.
    let may_watch =
        || module.grants.allows("watch", &id.group, &kind.kind.plural, &Scope::new(&id.namespace, &id.name));
    if !runtime.charter.selected.namespaces.is_empty() && !may_watch() {
        return;
    }
    let mut memory = runtime.memories.take(&id, &live.uid);
    memory.fights.expire();
    let Live { generation, deleting, suspended, reconcile_request, .. } = *live;
    let delay =
        memory.churn.delay(format!("{generation} {deleting} {suspended} {reconcile_request} {}", module.number()));
    let candidate = moved.as_ref().map(|moved| &*moved.route.candidate);
    let caller = Caller { candidate, pinned: memory.pinned.clone(), ..Caller::new(&runtime, *limits) };
    let guard = Guard {
        caller: &caller,
        routing: &routing,
        unproven: unproven(&routing, &runtime.standings, &live),
        approved: Default::default(),
    };
    let (parent, events, notes) = (Parent::new(&runtime, kind, live), Events::default(), Notes::default());
    let mut pass =
        Pass { runtime: &runtime, parent, memory, events, notes, progress: None, secrets: Secrets::default() };
    if let Some(left) = delay {
        pass.set_alarm(Some(Pending::on(tokio::time::sleep(left))));
        return runtime.memories.put(&id, pass.memory);
    }

    let began = Instant::now();
    let span = span!("reconcile", plugin = runtime.plugin, parent = %id, result = tracing::field::Empty);
    let outcome = pass.reconcile(&guard, module, moved.as_ref()).instrument(span.clone()).await;
    let outcome = outcome.map_err(|halt| match halt {
        Halt::Problem(problem) => pass.secrets.masked(problem).into(),
        other => other,
    });
    pass.leave_lines();
    if let Some(moved) = &moved {
        pass.close_verdict(moved, &outcome);
    }
    pass.emit_events(outcome.is_ok()).await;
    let result = pass.result(&outcome);
    runtime.meters.passed(&result, began.elapsed());
    span.record("result", result.word());
    if let PassResult::Failed(problem) = &result {
        fail(&span, &problem.reason);
    }
    pass.schedule(outcome);
    runtime.memories.put(&id, pass.memory);
}

impl Pass<'_> {
    async fn reconcile(
        &mut self,
        guard: &Guard<'_>,
        module: &LoadedRevision,
        moved: Option<&Moved<'_>>,
    ) -> Result<Requeue, Halt> {
        let (caller, mut round, mut previous, mut saw_all) = (guard.caller, 0, None, true);
        let whose =
            |choice: &Choice| moved.and_then(|it| it.active).filter(|_| choice.is_overruled()).unwrap_or(module);
        if self.memory.has_lost_fields && !self.parent.deleting {
            self.await_fields(module).await?;
        }
        if let Some(record) = &self.memory.finished_jobs {
            let key = names::finished_jobs_annotation(self.parent.attached());
            if self.parent.annotation(&key).is_none() {
                self.parent.note(&key, Some(record)).await?;
            }
        }
        self.record_outcomes().await?;
        let (choice, seen, progress, by_rounds) = loop {
            if self.parent.deleting && !self.parent.is_held() {
                return Ok(Requeue::OnChange);
            }
            let mut seen = match self.observe(moved).await {
                Ok(seen) => seen,
                Err(problem) => {
                    self.report(&Report::default(), Progress::Failed { problem, children_ready: true }).await?;
                    return Ok(Requeue::WithBackoff);
                }
            };
            // The garbage collector soon takes its own mark off, and a later host would then see an orphaning.
            if seen.claimant.is_cascading && self.parent.kind.finalize {
                self.parent.note(names::FOREGROUND_ANNOTATION, Some(&seen.parent.uid)).await?;
            }
            self.memory.children.observed(&seen.children, &seen.claimant);
            if self.parent.suspended {
                return self.report(&Report::default(), status::suspension(&seen)).await.map(|_| Requeue::OnChange);
            }
            let choice = match moved {
                Some(moved) => moved.choose(guard, &seen).await?,
                None => {
                    self.leave_public_seed(caller, module, &mut seen).await?;
                    let mut chosen = caller.evaluate(module, &seen).await?;
                    Choice { withheld: guard.restrain(&mut chosen, &seen, None).await, ..Choice::of(chosen, None) }
                }
            };
            self.secrets = choice.chosen.secrets.clone();
            if self.awaits_guard(guard, &choice.chosen, &seen) {
                return Err(Pending::on(tokio::time::sleep(Duration::from_millis(500))).into());
            }
            self.check_fields(whose(&choice), &choice.chosen, &seen).await?;
            if moved.is_some() || guard.unproven.is_some() {
                saw_all &= self.runtime.child_kinds.missing_for(&choice.chosen).is_empty();
            }
            let progress = self.apply(whose(&choice), &choice.chosen, &seen).await;
            guard.count_losses(&seen, matches!(progress, Ok(Progress::Applied { .. })) && !choice.is_overruled());
            let progress = progress?;
            self.events.add_states(choice.chosen.report.events.iter().cloned());
            round += 1;
            let is_finalized = self.parent.deleting && matches!(progress, Progress::Applied { .. });
            if is_finalized || !(self.notes.wrote_children && choice.chosen.read_children) {
                break (choice, seen, progress, None);
            }
            if let Some(previous) = previous.filter(|previous| self.is_last_round(round, previous, &choice.chosen)) {
                let by_rounds = Some(settle::compare(&previous, &choice.chosen, &seen));
                break (choice, seen, progress, by_rounds);
            }
            previous = Some(choice.chosen);
        };
        let chosen = &choice.chosen;
        if self.parent.deleting && matches!(progress, Progress::Applied { .. }) {
            return self.parent.set_finalizer(Finalizer::Absent).await.map(|()| Requeue::OnChange);
        }
        if !self.parent.kind.selects(&self.parent)
            && seen.children.is_empty()
            && matches!(progress, Progress::Applied { .. })
        {
            self.parent.set_finalizer(Finalizer::Absent).await?;
        } else if !self.parent.kind.selects(&self.parent) && self.notes.wrote_children {
            self.notes.run_again_in(Duration::ZERO);
        }
        if moved.is_some() || guard.unproven.is_some() {
            self.note_standing(whose(&choice), &choice, &seen, Some(&progress).filter(|_| saw_all));
        }
        let progress = match (self.notes.contest.take(), progress) {
            (_, Progress::Applied { .. }) if !choice.withheld.is_empty() => {
                Progress::Waiting(guard.problem(&choice.withheld))
            }
            (Some(contest), Progress::Applied { .. }) => Progress::Waiting(contest),
            (_, progress) => progress,
        };
        let call = LastCall { caller, module: whose(&choice), seen: &seen, evaluation: chosen };
        let progress = match choice.withheld.is_empty() {
            true => self.report_settling(&call, progress, by_rounds).await?,
            // A second call would differ from what was applied, and pass for a hook that never settles.
            false => self.report(&chosen.report, progress).await?,
        };
        match moved {
            Some(moved) => {
                let verdict = match choice.verdict.clone() {
                    Some(verdict) => verdict,
                    None => moved.judge(&self.parent, self.memory.was_ready, &progress, &choice, &seen).await,
                };
                self.runtime.standings.judge(&self.parent.id, moved.rollout(), verdict);
            }
            None => self.memory.was_ready = Some(progress == Progress::Applied { unready: None }),
        }
        if let Some(delay) = chosen.run_again {
            self.notes.run_again_in(delay);
        }
        let mut retries = chosen.reads.has_transient_failure;
        if let Progress::Failed { problem, .. } = progress {
            if self.wrote_anything() {
                tracing::warn!(plugin = self.runtime.plugin, parent = %self.parent.id, reason = problem.reason, cause = ?problem.message, "not synced");
            }
            retries |= !matches!(chosen.outcome, Err(Failure::Permanent(_)));
        }
        Ok(if retries { Requeue::WithBackoff } else { Requeue::OnChange })
    }

    /// A kind that cannot be seen holds up only what depends on it. But a candidate is judged by what it would
    /// delete, and clean-up must miss nothing.
    async fn observe(&mut self, moved: Option<&Moved<'_>>) -> Result<Observation, Problem> {
        let is_orphaning = self.runtime.cache.waker().saw_orphaning(&self.parent);
        if !is_orphaning {
            self.find_unanswered().await?;
        }
        let seen = observe_what_can_be_seen(self.runtime, self.parent.live.clone()).await;
        if moved.is_some() || (self.parent.deleting && !is_orphaning) {
            seen.check_complete()?;
        }
        Ok(seen)
    }

    /// Asks the server about each creation whose reply was lost, since the watch may be slow to tell of it.
    async fn find_unanswered(&mut self) -> Result<(), Problem> {
        for (id, kind) in self.memory.unanswered.clone() {
            match self.runtime.api.get_live(&kind, &id).await {
                Ok(Some(child)) => drop(self.runtime.cache.wrote(Purpose::Children, child, &self.parent.id)),
                Ok(None) => {}
                Err(error) if self.parent.deleting => {
                    return Err(error.problem(format_args!("reading {id}"), reason::UNAVAILABLE));
                }
                Err(_) => continue,
            }
            self.memory.unanswered.remove(&id);
        }
        Ok(())
    }

    async fn apply(
        &mut self,
        module: &LoadedRevision,
        evaluation: &Evaluation,
        seen: &Observation,
    ) -> Result<Progress, Halt> {
        self.notes.wrote_children = false;
        self.notes.wanted_uids.clear();
        self.notes.awaited.clear();
        let Self { runtime, parent, memory, events, notes, .. } = self;
        let applied = match &evaluation.outcome {
            Ok(changes) => {
                Applier { runtime, settings: &module.settings, seen, parent, memory, events, notes }
                    .apply(changes, evaluation)
                    .await
            }
            Err(failure) => Err(failure.problem().clone().into()),
        };
        match applied {
            Err(Halt::Problem(problem)) => Ok(Progress::Failed { problem, children_ready: seen.are_children_ready() }),
            applied => applied,
        }
    }

    async fn report(&mut self, report: &Report, progress: Progress) -> Result<Progress, Halt> {
        let Self { parent, memory, events, secrets, .. } = self;
        let reported = Reporter { parent, memory, events, secrets }.report(report, progress).await?;
        Ok(self.progress.insert(reported).clone())
    }

    /// Gives up the places in line for slots that this pass did not ask for again.
    fn leave_lines(&mut self) {
        let before = std::mem::replace(&mut self.memory.awaited_slots, std::mem::take(&mut self.notes.awaited_slots));
        for place in before.difference(&self.memory.awaited_slots) {
            self.runtime.slots.withdraw(&self.runtime.cache, &self.parent.id, place);
        }
    }

    fn wrote_anything(&self) -> bool {
        self.notes.wrote_anything || self.parent.was_written
    }

    /// Only a pass that ran to its end has found all the states that there are.
    async fn emit_events(&mut self, ran_to_end: bool) {
        let (events, wrote_anything) =
            (std::mem::take(&mut self.events), self.wrote_anything() || self.memory.has_lost_fields);
        let states = events.masked(&self.secrets).emit(&self.parent, self.memory.events.as_ref(), wrote_anything).await;
        if ran_to_end {
            self.memory.events = Some(states);
        } else if self.memory.events.is_some() || wrote_anything {
            self.memory.events.get_or_insert_default().extend(states);
        }
    }

    fn result(&mut self, outcome: &Result<Requeue, Halt>) -> PassResult {
        match (outcome, self.progress.take()) {
            (Err(Halt::Stale | Halt::Pending(_)), _) => PassResult::Unfinished,
            (Err(Halt::Problem(problem)), _) => PassResult::Failed(problem.clone()),
            (_, Some(Progress::Waiting(_))) => PassResult::Waiting,
            (_, Some(Progress::Failed { problem, .. })) if problem.reason == reason::SUSPENDED => PassResult::Waiting,
            (_, Some(Progress::Failed { problem, .. })) => PassResult::Failed(problem),
            (_, Some(Progress::Applied { .. }) | None) => PassResult::Synced,
        }
    }

    fn schedule(&mut self, outcome: Result<Requeue, Halt>) {
        let (plugin, parent) = (&self.runtime.plugin, &self.parent.id);
        match outcome {
            Err(Halt::Pending(answer)) => return self.set_alarm(Some(answer)),
            Err(Halt::Problem(ref problem)) => tracing::warn!(plugin, %parent, %problem, "cannot report"),
            Err(Halt::Stale) => {}
            Ok(_) => tracing::debug!(plugin, %parent, "reconciled"),
        }
        self.memory.pinned = Pinned::default();
        self.memory.failures = if matches!(outcome, Ok(Requeue::OnChange)) { 0 } else { self.memory.failures + 1 };
        if self.memory.failures > 0 {
            self.notes.run_again_in(backoff(self.memory.failures, LONGEST_BACKOFF));
        }
        let timer = self.notes.run_again.map(|delay| Pending::on(tokio::time::sleep(delay.min(LONGEST_SLEEP))));
        let waits = Vec::from_iter(
            timer
                .into_iter()
                .chain(self.notes.action.take().map(|it| Pending::on(it.ending)))
                .map(|Pending(wait)| wait),
        );
        self.set_alarm((!waits.is_empty()).then(|| Pending::on(futures::future::select_all(waits))));
    }

    /// Queues the parent again once `wait` has ended.
    fn set_alarm(&mut self, wait: Option<Pending>) {
        let (waker, id) = (self.runtime.cache.waker().clone(), self.parent.id.clone());
        self.memory.alarm = wait.map(|Pending(wait)| {
            AbortOnDropHandle::new(tokio::spawn(async move {
                wait.await;
                waker.wake([id]);
            }))
        });
    }
}
