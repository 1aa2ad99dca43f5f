//! The transitions up to the canary, and the task that each state calls for.

use std::time::Duration;

use rehook_api::{Phase, Rehearsal, Revision, Rollout, RolloutMode, Trail, immediate};
use rehook_core::{Problem, digest::fingerprint, policy::canary, problem::truncate, reason};

use super::{
    Actions, Inspection, News, Now, Request, State, Tally, Task, Transition, history::digests, inputs::EXAMPLES,
};
use crate::backoff::Retry;

/// RBAC and CRDs that were applied together with the Plugin take a moment to count.
const FIRST_PATIENCE: Duration = Duration::from_secs(3);
/// A candidate that has loaded before is not given up lightly.
const RESUMED_PATIENCE: Duration = Duration::from_secs(60);

/// One move.
pub struct Machine<'a> {
    pub state: State,
    pub request: &'a Request,
    pub now: Now,
    transitions: Vec<Transition>,
    released: Vec<String>,
}

impl<'a> Machine<'a> {
    pub fn new(state: State, request: &'a Request, now: Now) -> Self {
        Self { state, request, now, transitions: Vec::new(), released: Vec::new() }
    }

    /// Starts, stops or releases a rollout, as the spec and the annotations ask.
    pub fn follow_request(&mut self) {
        let request = self.request;
        self.take_approval();
        match self.state.rollout() {
            Some(rollout) if !request.wants(&rollout.candidate) => self.end(Phase::Superseded, None),
            Some(_) if self.is_named_by(&request.abort) => {
                let message = "an operator stopped it; to retry, install the module again, or set the annotation \
                               rehook.dev/retry to status.rollout.id";
                self.end(Phase::Aborted, Some(Problem::new(reason::ABORTED, message)));
            }
            Some(rollout) if self.is_overtaken_by_immediate(rollout) => self.end(Phase::Superseded, None),
            Some(held @ Rollout { phase: Phase::Held, .. }) if self.state.is_candidate_loaded => {
                let is_approved = self.state.status.held.is_none();
                if held.canary.is_some() && is_approved {
                    self.resume_steps()
                } else if held.canary.is_none() && (is_approved || self.state.approval_seen != request.approve) {
                    // Another token may be one that `rehook diff` printed since.
                    self.enter(Phase::Rehearsing, None)
                }
            }
            _ => {}
        }
        let is_serving = self.state.status.active.as_ref().is_some_and(|active| request.wants(active));
        if let Some(last) = self.state.status.rollout.as_mut().filter(|last| last.phase.has_failed()) {
            last.abandoned |= is_serving;
        }
        let last = self.state.status.rollout.as_ref();
        let has_failed = last.is_some_and(|last| last.phase.has_failed() && !last.abandoned && self.is_repeat(last));
        if self.state.rollout().is_none() && !is_serving && (!has_failed || self.is_named_by(&request.retry)) {
            self.begin();
        }
    }

    /// Only a right that is new can mend a module that failed. `install` puts the serving ones back into the spec.
    fn is_repeat(&self, failed: &Rollout) -> bool {
        let (wanted, tried) = (&self.request.revision, &failed.candidate);
        let serving = self.state.status.active.as_ref().map(Revision::all_grants).unwrap_or_default();
        let gains_nothing = tried.all_grants().covers(&wanted.all_grants()) || serving == wanted.all_grants();
        wanted.is_same(tried) || (tried.has_code_of(wanted) && gains_nothing && !self.changes_only_rights())
    }

    fn changes_only_rights(&self) -> bool {
        self.state.status.active.as_ref().is_some_and(|active| active.has_code_of(&self.request.revision))
    }

    fn is_noted_immediate(&self, number: u32) -> bool {
        let holds = |note: &str| immediate::holds(note, &self.request.revision, number, &self.state.status);
        self.request.immediate.as_deref().is_some_and(holds)
    }

    /// Whether the operator has stopped waiting for this rollout's checks.
    fn is_overtaken_by_immediate(&self, rollout: &Rollout) -> bool {
        let is_immediate = match rollout.phase {
            Phase::Loading => self.is_noted_immediate(rollout.number),
            phase => phase == Phase::Progressing && rollout.rehearsal.is_none(),
        };
        !is_immediate && self.is_noted_immediate(rollout.number + 1)
    }

    pub fn hear(&mut self, news: News) {
        match news {
            News::Loaded(outcome) => self.loaded(outcome),
            News::Inspected(inspection) => self.inspected(inspection),
            News::Rehearsed(Ok(tally)) => self.rehearsed(tally),
            News::Rehearsed(Err(problem)) if self.is_late() => self.end(Phase::Rejected, Some(problem)),
            News::Rehearsed(Err(problem)) => self.explain(Some(problem)),
            News::Withheld(at_risk) => self.withheld(&at_risk),
            News::Lost(losses) => self.note_lost(losses),
            News::Surveyed(survey) => self.surveyed(survey),
            News::StepDue { fallen } => self.step_due(&fallen),
            News::Suspended => self.restart_step_clock(),
            News::RetryNow => self.state.retry = Retry::default(),
        }
    }

    pub fn finish(self) -> (State, Actions) {
        let task = self.task();
        (self.state, Actions { transitions: self.transitions, released: self.released, task })
    }

    fn task(&self) -> Task {
        let Some(rollout) = &self.state.status.rollout else { return Task::Idle };
        let is_loaded = self.state.is_candidate_loaded;
        match rollout.phase {
            Phase::Rejected if self.may_load_now(rollout) => Task::Load { patience: Duration::ZERO },
            Phase::Promoted | Phase::Rejected | Phase::RolledBack | Phase::Aborted | Phase::Superseded => Task::Idle,
            _ if !is_loaded && rollout.canary.is_some() => Task::RestoreCanary { patience: RESUMED_PATIENCE },
            Phase::Loading if !is_loaded => Task::Load { patience: FIRST_PATIENCE },
            _ if !is_loaded => Task::Load { patience: RESUMED_PATIENCE },
            Phase::Loading => Task::Inspect,
            Phase::Rehearsing => Task::Rehearse,
            Phase::Held => Task::Idle,
            Phase::Progressing => self.step_task(),
        }
    }

    /// A module that could not be loaded was never tried, so it gets its rollout once the obstacle has gone.
    fn may_load_now(&self, rejected: &Rollout) -> bool {
        let (retry, generation) = (&self.state.retry, self.request.generation);
        let is_due = match rejected.problem.as_ref().is_some_and(may_pass) {
            true => retry.is_due(generation, self.now.instant),
            false => retry.is_edited(generation),
        };
        rejected.rehearsal.is_none() && self.request.wants(&rejected.candidate) && is_due
    }

    fn begin(&mut self) {
        let number = self.state.status.rollout.as_ref().map_or(1, |last| last.number + 1);
        let (candidate, phase) = (Revision { rollout: Some(number), ..self.request.revision.clone() }, Phase::Loading);
        let id = fingerprint(format!("{}/{number}/{}", self.request.uid, candidate.key()));
        self.state.status.rollout = Some(Rollout {
            id,
            number,
            candidate,
            phase,
            problem: None,
            rehearsal: None,
            canary: None,
            abandoned: false,
            trail: Trail::default(),
        });
        self.state.lost.clear();
        self.state.retry = Retry::default();
        self.forget_approvals();
        self.enter(phase, None);
    }

    fn loaded(&mut self, outcome: Result<(), Problem>) {
        let Some(rollout) = &self.state.status.rollout else { return };
        let (is_rejected, has_canary) = (rollout.phase == Phase::Rejected, rollout.canary.is_some());
        match outcome {
            Ok(()) if is_rejected => self.begin(),
            Ok(()) => {
                self.state.is_candidate_loaded = true;
                self.restart_step_clock();
            }
            Err(problem) if has_canary => self.end(Phase::RolledBack, Some(problem)),
            Err(problem) => {
                self.state.retry.failed(self.request.generation, self.now.instant);
                if !is_rejected {
                    self.end(Phase::Rejected, Some(problem));
                } else if [reason::MISSING_RIGHTS, reason::MISSING_KINDS].contains(&&*problem.reason) {
                    // The list of what is missing shrinks as things arrive.
                    self.explain(Some(problem));
                }
            }
        }
    }

    fn inspected(&mut self, Inspection { version, webhooks, crd_changes, parents }: Inspection) {
        let Some(rollout) = &mut self.state.status.rollout else { return };
        (rollout.candidate.version, rollout.candidate.webhooks) = (Some(truncate(&version, 64)), webhooks);
        let number = rollout.number;
        if let Err(problem) = crd_changes.refuse_stranding() {
            // With a rehearsal on record, the refusal is final.
            let examples = crd_changes.stranding.into_iter().take(EXAMPLES).collect();
            rollout.rehearsal = Some(Rehearsal { examples, ..Rehearsal::default() });
            self.end(Phase::Rejected, Some(problem));
        } else if self.request.policy.mode != RolloutMode::Immediate && !self.is_noted_immediate(number) {
            self.enter(Phase::Rehearsing, None);
        } else if self.state.status.active.is_none() {
            self.end(Phase::Promoted, None);
        } else {
            self.edit_trail(|trail| trail.immediate = true);
            self.begin_steps(vec![(parents, canary::EVERYONE.to_owned())]);
        }
    }

    fn rehearsed(&mut self, tally: Tally) {
        let Tally {
            summary,
            failing,
            destructive,
            changed,
            crd_losses,
            objections,
            unconvertible,
            at_risk,
            unknown,
            ranks,
        } = tally;
        let (failures, losses, objects) = (summary.newly_failing, summary.destructive, summary.objects);
        let checked = (summary.unchanged + summary.changed + losses + failures) as usize;
        let examples = [&unconvertible, &failing, &crd_losses, &objections, &destructive].into_iter().flatten();
        let examples = examples.chain(unknown.0.values()).chain(&changed);
        let Some(rollout) = &mut self.state.status.rollout else { return };
        rollout.rehearsal = Some(Rehearsal { examples: examples.take(EXAMPLES).cloned().collect(), ..summary });
        // A first module has nothing to fall back on, and a right must be revocable though parents then fail.
        let is_unconditional = self.state.status.active.is_none() || self.changes_only_rights();
        if let Some(first) = unconvertible.first() {
            let message = format!("a stored object could not be read in another version: {first}; nothing was changed");
            self.end(Phase::Rejected, Some(Problem::new(reason::CONVERSION_FAILED, message)));
        } else if let Some(first) = failing.first().filter(|_| !is_unconditional) {
            let message =
                format!("{failures} of the parents would newly fail: {first}; no parent or child was changed");
            self.end(Phase::Rejected, Some(Problem::new(reason::NEWLY_FAILING, message)));
        } else if !self.permits(&at_risk) {
            self.hold(&match (destructive.first(), objections.first()) {
                (Some(first), _) => format!("{losses} of the parents would lose something: {first}"),
                (None, Some(first)) => format!("it would affect {objects} of the stored objects: {first}"),
                (None, None) => format!(
                    "{} of the changes to CRDs would alter stored objects: {}",
                    crd_losses.len(),
                    crd_losses.first().map_or("", String::as_str)
                ),
            });
        } else if is_unconditional {
            self.end(Phase::Promoted, None);
        } else if unknown.0.len() > checked && !self.permits(&unknown) {
            let first = unknown.0.values().next().map_or("", String::as_str);
            self.hold(&format!("{} of the parents could not be checked, which is most: {first}", unknown.0.len()));
        } else {
            // A few tenants' outages hold up nobody else. Their parents stay guarded against losses.
            self.approve(unknown.0.into_keys());
            // Even if nothing changes there is a step, which guards parents that were edited during the rehearsal.
            self.begin_steps(canary::steps(ranks, &self.request.policy.steps));
        }
    }

    fn is_named_by(&self, annotation: &Option<String>) -> bool {
        self.state.status.rollout.as_ref().is_some_and(|rollout| annotation.as_ref() == Some(&rollout.id))
    }

    pub fn enter(&mut self, phase: Phase, problem: Option<Problem>) {
        self.explain(problem);
        if phase == Phase::Rehearsing {
            self.restart_step_clock();
        }
        let Some(rollout) = &mut self.state.status.rollout else { return };
        rollout.phase = phase;
        self.transitions.push(Transition { number: rollout.number, phase, problem: rollout.problem.clone() });
    }

    /// Says what the rollout waits for, or why it failed.
    pub fn explain(&mut self, problem: Option<Problem>) {
        let Some(rollout) = &mut self.state.status.rollout else { return };
        rollout.problem = problem.map(|problem| Problem { message: truncate(&problem.message, 4096), ..problem });
    }

    pub fn end(&mut self, phase: Phase, problem: Option<Problem>) {
        self.enter(phase, problem);
        let Some(ended) = self.state.status.rollout.clone() else { return };
        self.state.is_candidate_loaded = false;
        if phase == Phase::Promoted {
            // Failed rollouts may have pushed it out of the history while it served.
            let replaced = self.state.status.active.replace(ended.candidate.clone());
            self.released.extend(replaced.iter().flat_map(digests));
        } else {
            self.forget_approvals();
        }
        self.state.status.finishing |= phase == Phase::Promoted || ended.canary.is_some();
        self.released.extend(self.state.record(ended, self.request.policy.history_limit, self.now.time));
    }
}

/// Whether a refusal may lift with no change to the Plugin, as when its RBAC is applied a moment after it.
pub fn may_pass(problem: &Problem) -> bool {
    use reason::*;
    [
        MODULE_UNAVAILABLE,
        UNAVAILABLE,
        NOT_FOUND,
        LOGIN_REFUSED,
        SIGNATURE_REFUSED,
        NOT_GRANTED,
        MISSING_RIGHTS,
        MISSING_KINDS,
        KIND_TAKEN,
        WEBHOOKS_NOT_SERVED,
    ]
    .contains(&&*problem.reason)
}
