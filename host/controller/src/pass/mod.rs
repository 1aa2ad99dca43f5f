//! One pass over one parent: observe, call the hook, apply, prune, report.

mod apply;
pub mod asking;
pub mod dry;
mod evaluate;
mod generate;
mod handover;
mod observe;
mod parent;
mod prepare;
mod push;
mod reader;
mod recreate;
pub mod rehearse;
mod remove;
mod restored;
mod settle;
mod trial;
pub mod try_out;

use std::{
    collections::HashSet,
    sync::Arc,
    time::{Duration, Instant},
};

use evaluate::{Evaluation, Observation, Pending, Setting};
use rehook_core::{
    Problem,
    object::{ApiKind, ObjectId, Readiness, live::Live},
    ownership::{removal::Occasion, target},
    policy::description::ParentKind,
    ports::{BoxFuture, Hook},
    reason,
    result::{desired::Event, status::Progress, validate::Valid},
};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;
use trial::Choice;

use crate::{
    cache::Purpose,
    monitor::{PassResult, fail, span},
    queue::backoff,
    revision::{Loaded, Routing, Trial},
    runtime::{Memory, Pinned, Runtime, Verdict},
};

/// Tries at a child that others keep changing, before the pass starts over.
const ATTEMPTS: usize = 4;
const LONGEST_BACKOFF: Duration = Duration::from_secs(300);
/// Timers stand still while a machine sleeps, so a far-off time is checked against the clock now and then.
const LONGEST_SLEEP: Duration = Duration::from_secs(6 * 3600);

/// Why a pass stops short.
enum Halt {
    Problem(Problem),
    /// What it observed is out of date. It starts over, and reports nothing.
    Stale,
    Pending(BoxFuture<'static, ()>),
}

impl From<Problem> for Halt {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

impl From<Pending> for Halt {
    fn from(Pending(answer): Pending) -> Self {
        Self::Pending(answer)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Telling {
    /// A state that pass after pass may find.
    Once,
    /// A write.
    EachTime,
}

struct Pass<'a> {
    runtime: &'a Arc<Runtime>,
    kind: &'a ParentKind,
    parent: Arc<Live>,
    memory: Memory,
    confirmed: bool,
    /// In the current round.
    wrote_children: bool,
    wrote_anything: bool,
    /// In the order in which they arose.
    events: Vec<(Event, Telling)>,
    run_again: Option<Duration>,
    /// Of the children that the result was last applied to. One of them may be on record in another API group too.
    wanted_uids: HashSet<String>,
    /// The first fight over a child that this pass met.
    contest: Option<Problem>,
    /// As it was last reported.
    progress: Option<Progress>,
}

pub async fn run(runtime: Arc<Runtime>, id: ObjectId) {
    runtime.cache.waker().tracker.clear(&id);
    let Some(parent) = runtime.parent(&id) else {
        runtime.cache.waker().forget(&id);
        runtime.memories.forget(&id);
        return handover::let_go(&runtime, &id).await;
    };
    let Routing { active, trial, limits } = runtime.routing();
    // A parent is finalized by the module that is known to work.
    let trial = trial.filter(|trial| !parent.deleting && !parent.suspended && trial.moved_at(&parent.uid).is_some());
    let trial = trial.filter(|trial| trial.candidate.description.parent(&id.group, &id.kind).is_some());
    let Some(module) = trial.as_ref().map(|trial| &trial.candidate).or(active.as_ref()) else { return };
    let Some(kind) = module.description.parent(&id.group, &id.kind) else { return };

    let memory = runtime.memories.take(&id, &parent.uid);
    let setting = Setting { runtime: &runtime, grants: runtime.grants(), limits, pinned: memory.pinned.clone() };
    let mut pass = Pass {
        runtime: &runtime,
        kind,
        parent,
        memory,
        confirmed: false,
        wrote_children: false,
        wrote_anything: false,
        events: Vec::new(),
        run_again: None,
        wanted_uids: HashSet::new(),
        contest: None,
        progress: None,
    };
    pass.memory.fights.expire();
    let rollout = trial.as_ref().map_or("", |trial| &trial.rollout_id);
    let Live { generation, deleting, suspended, reconcile_request, .. } = *pass.parent;
    let brief = format!("{generation} {deleting} {suspended} {reconcile_request} {} {rollout}", module.key);
    if let Some(left) = pass.memory.churn.delay(brief) {
        pass.set_alarm(Some(Box::pin(tokio::time::sleep(left))));
        return runtime.memories.put(&id, pass.memory);
    }
    let began = Instant::now();
    let span = span!("reconcile", plugin = runtime.plugin, parent = %id, result = tracing::field::Empty);
    let outcome = pass.reconcile(&setting, module, active.as_deref(), trial.as_ref()).instrument(span.clone()).await;
    pass.close_trial(trial.as_ref(), &outcome);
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
    /// Gives whether to try again with backoff.
    async fn reconcile(
        &mut self,
        setting: &Setting<'_>,
        module: &Loaded,
        active: Option<&Loaded>,
        trial: Option<&Trial>,
    ) -> Result<bool, Halt> {
        let (mut round, mut previous) = (0, None);
        let (choice, seen, progress, restless) = loop {
            if self.parent.deleting && !self.is_held() {
                return Ok(false);
            }
            let seen = match self.observe(trial.is_some()).await {
                Ok(seen) => seen,
                Err(problem) => {
                    return self
                        .report(&Default::default(), Progress::Failed { problem, children_ready: true })
                        .await
                        .map(|_| true);
                }
            };
            self.memory.children.observed(&seen.children, &seen.claimant);
            if self.parent.suspended {
                return self.report_suspension(&seen).await.map(|()| false);
            }
            let choice = match trial {
                Some(trial) => trial::choose(setting, active, trial, &seen).await?,
                None => Choice { chosen: self.evaluate(setting, module, &seen).await?, verdict: None, serving: None },
            };
            self.wrote_children = false;
            let children_ready = seen.children.iter().all(|child| child.readiness == Readiness::Ready);
            let progress = match self.act(&choice.chosen, &seen).await {
                Err(Halt::Problem(problem)) => Progress::Failed { problem, children_ready },
                progress => progress?,
            };
            round += 1;
            if !(self.wrote_children && choice.chosen.read_children) {
                break (choice, seen, progress, None);
            }
            if let Some(previous) = previous.filter(|previous| self.is_last_round(round, previous, &choice.chosen)) {
                let restless = Some(settle::compare(&previous, &choice.chosen, &seen));
                break (choice, seen, progress, restless);
            }
            self.events.extend(choice.chosen.report.events.iter().map(|event| (event.clone(), Telling::Once)));
            previous = Some(choice.chosen);
        };

        let Choice { chosen, verdict, serving } = choice;
        self.events.extend(chosen.report.events.iter().map(|event| (event.clone(), Telling::Once)));
        if self.parent.deleting && matches!(progress, Progress::Applied { .. }) {
            return self.set_finalizer(false).await.map(|()| false);
        }
        let progress = match (self.contest.take(), progress) {
            (Some(contest), Progress::Applied { .. }) => Progress::Waiting(contest),
            (_, progress) => progress,
        };
        // In a trial, a verdict that is not a pass means that the serving module's result was acted on.
        let author = active.filter(|_| verdict.as_ref().is_some_and(|it| *it != Verdict::Passed)).unwrap_or(module);
        let call = settle::Call { setting, module: author, seen: &seen, evaluation: &chosen };
        let progress = self.report_settling(&call, progress, restless).await?;
        match trial.and_then(|trial| Some((trial, trial.moved_at(&self.parent.uid)?))) {
            Some((trial, moved_at)) => {
                let verdict: Verdict = match verdict {
                    Some(verdict) => verdict,
                    None => self.judge(&progress, moved_at, serving.as_ref().map(|serving| (serving, &seen))).await,
                };
                self.runtime.memories.judge(&self.parent.id, &trial.rollout_id, verdict);
            }
            None => self.memory.was_ready = Some(progress == Progress::Applied { unready: None }),
        }
        if let Some(delay) = chosen.run_again {
            self.run_again_in(delay);
        }
        let Progress::Failed { problem, .. } = progress else { return Ok(chosen.read_failed) };
        if self.wrote_anything {
            tracing::warn!(plugin = self.runtime.plugin, parent = %self.parent.id, reason = problem.reason, cause = ?problem.message, "not synced");
        }
        Ok(chosen.read_failed || !chosen.result.is_err_and(|failure| failure.permanent))
    }

    /// Clean-up needs no hook, so it goes on when the hook's inputs are gone.
    async fn evaluate(
        &self,
        setting: &Setting<'_>,
        module: &Loaded,
        seen: &Observation,
    ) -> Result<Evaluation, Pending> {
        match self.occasion(seen) {
            Occasion::Prune => setting.evaluate(module, Hook::Reconcile, seen).await,
            Occasion::Finalize if self.kind.finalize => setting.evaluate(module, Hook::Finalize, seen).await,
            _ => Ok(Evaluation::of(Ok(Valid::default()))),
        }
    }

    /// The garbage collector may be done with `--cascade=orphan` before the host looks, leaving only severed children.
    fn occasion(&self, seen: &Observation) -> Occasion {
        if !self.parent.deleting {
            return Occasion::Prune;
        }
        let is_severed =
            |child: &Arc<Live>| child.claim_of(&seen.claimant).is_some_and(|claim| claim.is_orphaned(child));
        let is_orphaning =
            self.runtime.cache.waker().saw_orphaning(&self.parent) || seen.children.iter().any(is_severed);
        if is_orphaning { Occasion::Orphan } else { Occasion::Finalize }
    }

    async fn act(&mut self, evaluation: &Evaluation, seen: &Observation) -> Result<Progress, Halt> {
        let result = evaluation.result.as_ref().map_err(|failure| failure.problem.clone())?;
        let occasion = self.occasion(seen);
        let mut progress = Progress::Applied { unready: None };
        if occasion == Occasion::Prune && (self.kind.finalize || target::needs_finalizer(result, &seen.claimant)) {
            self.set_finalizer(true).await?;
        }
        self.push(result).await?;
        if occasion == Occasion::Prune || result.wait.is_some() {
            self.offer(result, seen).await?;
            self.set_metadata(result).await?;
            progress = self.apply(result, seen, &evaluation.looked_up).await?;
        }
        if !matches!(progress, Progress::Applied { .. }) || occasion == Occasion::Orphan {
            return Ok(progress);
        }
        Ok(self.remove(result, seen, occasion).await?.map_or(progress, Progress::Waiting))
    }

    fn result(&mut self, outcome: &Result<bool, Halt>) -> PassResult {
        match (outcome, self.progress.take()) {
            (Err(Halt::Stale | Halt::Pending(_)), _) => PassResult::Unfinished,
            (Err(Halt::Problem(problem)), _) => PassResult::Failed(problem.clone()),
            (_, Some(Progress::Waiting(_))) => PassResult::Waiting,
            (_, Some(Progress::Failed { problem, .. })) if problem.reason == reason::SUSPENDED => PassResult::Waiting,
            (_, Some(Progress::Failed { problem, .. })) => PassResult::Failed(problem),
            (_, Some(Progress::Applied { .. }) | None) => PassResult::Synced,
        }
    }

    fn schedule(&mut self, outcome: Result<bool, Halt>) {
        let id = self.parent.id.clone();
        let wait: Option<BoxFuture<'static, ()>> = match outcome {
            Err(Halt::Pending(answer)) => Some(answer),
            outcome => {
                match &outcome {
                    Ok(_) => tracing::debug!(plugin = self.runtime.plugin, parent = %id, "reconciled"),
                    Err(Halt::Problem(problem)) => {
                        tracing::warn!(plugin = self.runtime.plugin, parent = %id, %problem, "cannot report")
                    }
                    Err(_) => {}
                }
                self.memory.pinned = Pinned::default();
                self.memory.failures = if matches!(outcome, Ok(false)) { 0 } else { self.memory.failures + 1 };
                if self.memory.failures > 0 {
                    self.run_again_in(backoff(self.memory.failures, LONGEST_BACKOFF));
                }
                self.run_again.map(|delay| Box::pin(tokio::time::sleep(delay.min(LONGEST_SLEEP))) as BoxFuture<'_, ()>)
            }
        };
        self.set_alarm(wait);
    }

    fn set_alarm(&mut self, wait: Option<BoxFuture<'static, ()>>) {
        let (waker, id) = (self.runtime.cache.waker().clone(), self.parent.id.clone());
        self.memory.alarm = wait.map(|wait| {
            AbortOnDropHandle::new(tokio::spawn(async move {
                wait.await;
                waker.wake([id]);
            }))
        });
    }

    fn run_again_in(&mut self, delay: Duration) {
        self.run_again = Some(self.run_again.map_or(delay, |sooner| sooner.min(delay)));
    }

    fn wrote_child(&mut self, written: Live) -> Arc<Live> {
        (self.wrote_children, self.wrote_anything) = (true, true);
        self.runtime.cache.wrote(Purpose::Children, written, &self.parent.id)
    }

    /// A miss in a cache is not proof of absence.
    async fn reread(&self, kind: &ApiKind, id: &ObjectId) -> Result<Option<Arc<Live>>, Problem> {
        let live = self.runtime.api.get_live(kind, id).await;
        Ok(live.map_err(|error| error.problem(format_args!("reading {id}"), reason::UNAVAILABLE))?.map(Arc::new))
    }
}
