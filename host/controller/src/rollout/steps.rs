//! The canary: moves parents to a candidate step by step, and rolls back if they do not fare well.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use rehook_api::{Canary, CanaryStep, Phase, Rollout};
use rehook_core::{Problem, problem::truncate, reason};

use super::{Survey, Task, machine::Machine};

impl Machine<'_> {
    /// Each step is how many changed parents it reaches, and its cut-off.
    pub fn begin_steps(&mut self, steps: Vec<(usize, String)>) {
        let step =
            |(parents, cutoff): (usize, String)| CanaryStep { parents: parents as u32, cutoff, started_at: None };
        if let Some(rollout) = &mut self.state.status.rollout {
            rollout.canary = Some(Canary { steps: steps.into_iter().map(step).collect(), step: 0 });
        }
        self.resume_steps();
    }

    pub fn resume_steps(&mut self) {
        self.restart_step_clock();
        self.enter(Phase::Progressing, None);
    }

    pub fn restart_step_clock(&mut self) {
        (self.state.step_began, self.state.has_step_passed) = (Some(self.now.instant), false);
        self.state.soak_began = None;
    }

    pub fn is_late(&self) -> bool {
        self.state.step_began.is_some_and(|began| self.now.instant > began + self.step_timeout())
    }

    /// A parent that is unready when it moves need not become ready. So those that an undone canary left unready get
    /// one step's time to recover, or a second bad candidate would pass on the damage of the first.
    pub fn step_task(&self) -> Task {
        if !self.state.has_step_passed {
            return Task::Survey;
        }
        let is_first = self.state.rollout().and_then(|it| it.canary.as_ref()).is_some_and(|canary| canary.step == 0);
        let recently = self.now.time.checked_sub(self.step_timeout()).unwrap_or(Timestamp::MIN);
        Task::StartStep { fallen_since: self.state.undone_canary_start(recently).filter(|_| is_first) }
    }

    fn step_timeout(&self) -> Duration {
        Duration::from_secs(self.request.policy.step_timeout_seconds.into())
    }

    pub fn surveyed(&mut self, Survey { failed, at_risk, mut waiting, needs_soak }: Survey) {
        let Some(Rollout { id, canary: Some(canary), rehearsal, .. }) = self.state.rollout() else { return };
        let (step, is_last) =
            (format!("step {} of {}", canary.step, canary.steps.len()), canary.step as usize >= canary.steps.len());
        let (is_immediate, has_begun) = (rehearsal.is_none(), canary.step > 0);
        let is_paused = self.request.policy.pause && self.request.resume != Some(format!("{id}/{}", canary.step));
        if !failed.is_empty() {
            let message = format!("{step} failed: {}", listing(&failed));
            return self.end(Phase::RolledBack, Some(Problem::new(reason::STEP_FAILED, message)));
        }
        if !self.permits(&at_risk) {
            let lines = self.state.status.held.as_ref().map(|held| listing(&held.examples));
            return self.hold(&format!("in {step}, {}", lines.unwrap_or_default()));
        }
        // These have yet to run since the approval.
        waiting.extend(at_risk.0.into_values());
        if has_begun {
            self.explain(None);
        }
        if !waiting.is_empty() {
            self.state.soak_began = None;
        }
        let soak = self.request.policy.soak();
        match (waiting.is_empty(), self.is_late()) {
            (false, false) => {}
            (false, true) if !is_immediate => {
                let (seconds, waiting) = (self.step_timeout().as_secs(), listing(&waiting));
                let message =
                    format!("{step} did not pass in {seconds} s (spec.rollout.stepTimeoutSeconds): {waiting}");
                self.end(Phase::RolledBack, Some(Problem::new(reason::STEP_TIMED_OUT, message)));
            }
            _ if needs_soak && self.now.instant < *self.state.soak_began.get_or_insert(self.now.instant) + soak => {
                let message =
                    format!("its parents must stay ready for {} s (spec.rollout.soakSeconds)", soak.as_secs());
                self.explain(Some(Problem::new(reason::SOAKING, message)));
            }
            _ if is_last => self.end(Phase::Promoted, None),
            _ if is_immediate => self.start_step(),
            _ if is_paused && has_begun => {
                // A pause does not count against a parent that is unready for a moment during it.
                self.state.step_began = Some(self.now.instant);
                let plugin = &self.request.plugin;
                let message = format!("{step} has passed; run `rehook rollout resume {plugin}` to go on");
                self.explain(Some(Problem::new(reason::PAUSED, message)));
            }
            _ => self.state.has_step_passed = true,
        }
    }

    pub fn step_due(&mut self, fallen: &[String]) {
        if fallen.is_empty() {
            self.explain(None);
            return self.start_step();
        }
        self.state.has_step_passed = false;
        let message = format!("parents are recovering from an earlier rollout: {}", listing(fallen));
        self.explain(Some(Problem::new(reason::WAITING, message)));
    }

    fn start_step(&mut self) {
        if let Some(canary) = self.state.status.rollout.as_mut().and_then(|rollout| rollout.canary.as_mut())
            && let Some(step) = canary.steps.get_mut(canary.step as usize)
        {
            step.started_at = Some(Time(self.now.time));
            canary.step += 1;
        }
        self.restart_step_clock();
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
