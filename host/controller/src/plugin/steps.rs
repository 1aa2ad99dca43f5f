//! Moves parents to a candidate step by step, and rolls back if they do not fare well.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use rehook_api::{Canary, CanaryStep, Phase, Rollout};
use rehook_core::{Problem, names, policy::canary, problem::truncate, reason};
use tokio::time::Instant;

use super::{Plugin, publish::whole_second};
use crate::{Loaded, revision::Trial, runtime::Verdict};

const POLL: Duration = Duration::from_millis(100);
/// How long a change of grants waits for a rollback.
const RETURN_PATIENCE: Duration = Duration::from_secs(60);

impl Plugin {
    /// Each step is how many changed parents it reaches, and its cut-off.
    pub(super) fn begin_steps(&mut self, steps: Vec<(usize, String)>) {
        let step =
            |(parents, cutoff): (usize, String)| CanaryStep { parents: parents as u32, cutoff, started_at: None };
        if let Some(rollout) = &mut self.status.rollout {
            rollout.canary = Some(Canary { steps: steps.into_iter().map(step).collect(), step: 0 });
        }
        self.resume_steps();
    }

    pub(super) fn resume_steps(&mut self) {
        self.step_began = Instant::now();
        self.enter(Phase::Progressing, None);
    }

    /// The parents that have moved, as the status has it.
    pub(super) fn trial(&self) -> Option<Trial> {
        let rollout = self.rollout()?;
        let begun = rollout
            .canary
            .as_ref()?
            .steps
            .iter()
            .filter_map(|step| Some((step.cutoff.clone(), step.started_at.as_ref()?.0)));
        Some(Trial {
            rollout_id: rollout.id.clone(),
            candidate: self.candidate.clone()?,
            steps: begun.collect(),
            approved: self.is_asked(names::APPROVE_ANNOTATION),
            immediate: rollout.rehearsal.is_none(),
        })
    }

    pub(super) async fn check_step(&mut self, rollout: &Rollout, candidate: &Loaded) -> Duration {
        let (Some(runtime), Some(trial), Some(canary)) = (self.runtime.clone(), self.trial(), &rollout.canary) else {
            return POLL;
        };
        let (mut failed, mut waiting, mut destructive) = (Vec::new(), Vec::new(), Vec::new());
        for parent in runtime.parents() {
            let id = &parent.id;
            if parent.deleting
                || parent.suspended
                || trial.moved_at(&parent.uid).is_none()
                || candidate.description.parent(&id.group, &id.kind).is_none()
            {
                continue;
            }
            match runtime.memories.verdict(id, &rollout.id) {
                Some(Verdict::Passed) => {}
                Some(Verdict::Failed(why)) => failed.push(format!("{id}: {why}")),
                Some(Verdict::Destructive(why)) if !trial.approved => destructive.push(format!("{id}: {why}")),
                Some(Verdict::Waiting(why)) => waiting.push(format!("{id}: {why}")),
                _ => waiting.push(format!("{id}: it has not run yet")),
            }
        }

        let timeout = self.spec.rollout.clone().unwrap_or_default().step_timeout_seconds;
        let is_late = self.step_began.elapsed() > Duration::from_secs(timeout.into());
        let step = format!("step {} of {}", canary.step, canary.steps.len());
        if !failed.is_empty() {
            self.end(
                Phase::RolledBack,
                Some(Problem::new(reason::STEP_FAILED, format!("{step} failed: {}", listing(&failed)))),
            );
        } else if !destructive.is_empty() {
            self.hold(&format!("in {step}, {}", listing(&destructive)));
        } else if is_late && !waiting.is_empty() && !trial.immediate {
            let message =
                format!("{step} did not pass in {timeout} s (spec.rollout.stepTimeoutSeconds): {}", listing(&waiting));
            self.end(Phase::RolledBack, Some(Problem::new(reason::STEP_TIMED_OUT, message)));
        } else if is_late || waiting.is_empty() {
            self.next_step(canary, trial.immediate).await;
        }
        POLL
    }

    async fn next_step(&mut self, canary: &Canary, immediate: bool) {
        let index = canary.step as usize;
        if index >= canary.steps.len() {
            return self.end(Phase::Promoted, None);
        }
        // Conditions keep time in whole seconds. A step that starts on one can tell what came before it.
        let mut start = whole_second();
        if !immediate {
            start += SignedDuration::from_secs(1);
            tokio::time::sleep(start.duration_since(Timestamp::now()).try_into().unwrap_or_default()).await;
            let recovering = if index == 0 { self.recovering_parents() } else { Vec::new() };
            if !recovering.is_empty() {
                let message = format!("parents are recovering from an earlier rollout: {}", listing(&recovering));
                return self.explain(Some(Problem::new(reason::WAITING, message)));
            }
            self.explain(None);
        }
        if let Some(canary) = self.status.rollout.as_mut().and_then(|rollout| rollout.canary.as_mut()) {
            canary.steps[index].started_at = Some(Time(start));
            canary.step += 1;
        }
        self.step_began = Instant::now();
    }

    /// Pruning what an undone candidate made takes the candidate's rights, so that comes before any change of them.
    pub(super) async fn let_parents_return(&self) {
        let is_undone = self.trial().is_none() && self.undone_canary_start(SignedDuration::MAX).is_some();
        let Some(runtime) = self.runtime.as_ref().filter(|_| is_undone && self.is_serving && self.active.is_ok())
        else {
            return;
        };
        runtime.route(self.routing());
        let deadline = Instant::now() + RETURN_PATIENCE;
        while runtime.memories.has_verdicts() && Instant::now() < deadline {
            tokio::time::sleep(POLL).await;
        }
    }

    /// A parent that is unready when it moves need not become ready. So those that an undone canary left unready get
    /// one step's time to recover, or a second bad candidate would pass on the damage of the first.
    fn recovering_parents(&self) -> Vec<String> {
        let timeout = self.spec.rollout.clone().unwrap_or_default().step_timeout_seconds;
        let start = self.undone_canary_start(SignedDuration::from_secs(timeout.into()));
        let Some((start, runtime)) = start.zip(self.runtime.as_ref()) else { return Vec::new() };
        let fallen = runtime.parents().into_iter().filter(|it| !it.deleting && canary::has_fallen(&it.value(), start));
        let mut names: Vec<String> = fallen.map(|parent| parent.id.to_string()).collect();
        names.sort();
        names
    }
}

fn listing(lines: &[String]) -> String {
    const SHOWN: usize = 5;
    let shown: Vec<String> = lines.iter().take(SHOWN).map(|line| truncate(line, 600)).collect();
    match lines.len().saturating_sub(SHOWN) {
        0 => shown.join("; "),
        more => format!("{}; and {more} more", shown.join("; ")),
    }
}
