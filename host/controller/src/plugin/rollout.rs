//! A rollout's life: it starts when the spec names a new revision, loads, is rehearsed, may be held, and ends.

use std::{sync::Arc, time::Duration};

use rehook_api::{Phase, Rehearsal as Summary, Revision, Rollout, RolloutMode};
use rehook_core::{Problem, digest::fingerprint, names, policy::canary, problem::truncate, reason, schema::crd};
use tokio::time::Instant;

use super::{IDLE, Plugin, Retry, admit::may_pass};
use crate::{
    Loaded,
    pass::rehearse::{Effect, Finding, Rehearsal},
    preview::rehearse_all,
};

const EXAMPLES: usize = 10;
/// RBAC and CRDs that were applied together with the Plugin take a moment to count.
const FIRST_PATIENCE: Duration = Duration::from_secs(3);
const RESUMED_PATIENCE: Duration = Duration::from_secs(60);

impl Plugin {
    pub(super) fn is_wanted(&self, revision: &Revision) -> bool {
        revision.module == self.spec.module && revision.config == self.spec.config
    }

    /// The rollout that has not ended.
    pub(super) fn rollout(&self) -> Option<&Rollout> {
        self.status.rollout.as_ref().filter(|rollout| !rollout.phase.has_ended())
    }

    pub(super) fn is_asked(&self, annotation: &str) -> bool {
        self.status.rollout.as_ref().is_some_and(|rollout| self.annotation(annotation).as_ref() == Some(&rollout.id))
    }

    /// Starts or stops a rollout, as the spec and the annotations ask.
    pub(super) fn follow_spec(&mut self) {
        if self.rollout().is_some_and(|rollout| !self.is_wanted(&rollout.candidate)) {
            self.end(Phase::Superseded, None);
        } else if self.rollout().is_some() && self.is_asked(names::ABORT_ANNOTATION) {
            self.end(
                Phase::Aborted,
                Some(Problem::new(reason::ABORTED, "the rollout was aborted; install the module again to retry")),
            );
        }
        let is_serving = self.status.active.as_ref().is_some_and(|active| self.is_wanted(active));
        let has_failed =
            self.status.rollout.as_ref().is_some_and(|last| last.phase.has_failed() && self.is_wanted(&last.candidate));
        if self.rollout().is_none() && !is_serving && (!has_failed || self.is_asked(names::RETRY_ANNOTATION)) {
            self.begin();
        }
    }

    fn begin(&mut self) {
        let (number, candidate) =
            (self.status.rollout.as_ref().map_or(1, |last| last.number + 1), self.spec.revision());
        let id = fingerprint(format!("{}/{number}/{}", self.live.uid, candidate.key()));
        tracing::info!(plugin = self.name, digest = candidate.module.digest, "rollout {number} begins");
        self.status.rollout = Some(Rollout {
            id,
            number,
            candidate,
            phase: Phase::Loading,
            problem: None,
            rehearsal: None,
            canary: None,
        });
        self.candidate_retry = Retry::default();
    }

    pub(super) fn enter(&mut self, phase: Phase, problem: Option<Problem>) {
        let Some(rollout) = &mut self.status.rollout else { return };
        tracing::info!(
            plugin = self.name,
            cause = problem.as_ref().map(|problem| &problem.message),
            "rollout {} is {phase:?}",
            rollout.number
        );
        rollout.phase = phase;
        self.explain(problem);
    }

    /// Says what the rollout waits for, or why it failed.
    pub(super) fn explain(&mut self, problem: Option<Problem>) {
        let Some(rollout) = &mut self.status.rollout else { return };
        rollout.problem = problem.map(|problem| Problem { message: truncate(&problem.message, 4096), ..problem });
    }

    pub(super) fn end(&mut self, phase: Phase, problem: Option<Problem>) {
        self.enter(phase, problem);
        let Some(ended) = self.status.rollout.clone() else { return };
        if let Some(loaded) = self.candidate.take().filter(|_| phase == Phase::Promoted) {
            self.active = Ok(loaded);
            // Failed rollouts may have pushed it out of the history while it served.
            let replaced = self.status.active.replace(ended.candidate.clone());
            self.dropped.extend(replaced.and_then(|old| old.module.digest.parse().ok()));
        }
        self.record(ended);
    }

    pub(super) async fn restore_canary(&mut self) {
        let Some(rollout) = self.rollout().filter(|rollout| rollout.canary.is_some() && self.candidate.is_none())
        else {
            return;
        };
        match self.admit(&rollout.candidate, RESUMED_PATIENCE).await {
            Ok(candidate) => (self.candidate, self.step_began) = (Some(candidate), Instant::now()),
            Err(problem) => self.end(Phase::RolledBack, Some(problem)),
        }
    }

    /// Gives how long to wait before the next move.
    pub(super) async fn advance(&mut self) -> Result<Duration, Problem> {
        let Some(rollout) = self.status.rollout.clone() else { return Ok(IDLE) };
        match (rollout.phase, self.candidate.clone()) {
            (Phase::Rejected, _) if rollout.rehearsal.is_none() => self.reconsider(&rollout).await,
            (phase, _) if phase.has_ended() => {}
            (phase, None) => {
                let patience = if phase == Phase::Loading { FIRST_PATIENCE } else { RESUMED_PATIENCE };
                match self.unless_overtaken(self.admit(&rollout.candidate, patience)).await {
                    Some(Ok(candidate)) => self.candidate = Some(candidate),
                    Some(Err(problem)) => {
                        self.candidate_retry.failed(self.live.generation);
                        self.end(Phase::Rejected, Some(problem));
                    }
                    None => {}
                }
                return Ok(Duration::ZERO);
            }
            (Phase::Loading, Some(candidate)) => self.loaded(&candidate),
            (Phase::Rehearsing, Some(candidate)) => {
                self.rehearse(&candidate).await.inspect_err(|problem| self.explain(Some(problem.clone())))?
            }
            (Phase::Held, _) if !self.is_asked(names::APPROVE_ANNOTATION) => {}
            (Phase::Held, _) if rollout.canary.is_none() => self.enter(Phase::Rehearsing, None),
            (Phase::Held, _) => self.resume_steps(),
            (_, Some(candidate)) => return Ok(self.check_step(&rollout, &candidate).await),
        }
        Ok(IDLE)
    }

    /// A module that could not be loaded was never tried, so it gets its rollout once the obstacle has gone.
    async fn reconsider(&mut self, rollout: &Rollout) {
        let may_pass = rollout.problem.as_ref().is_some_and(may_pass);
        if !self.is_wanted(&rollout.candidate) || !self.candidate_retry.is_due(self.live.generation, may_pass) {
            return;
        }
        match self.unless_overtaken(self.admit(&rollout.candidate, Duration::ZERO)).await {
            Some(Ok(_)) => self.begin(),
            Some(Err(problem)) => {
                self.candidate_retry.failed(self.live.generation);
                // The list of what is missing shrinks as things arrive.
                if [reason::MISSING_RIGHTS, reason::MISSING_KINDS].contains(&&*problem.reason) {
                    self.explain(Some(problem));
                }
            }
            None => {}
        }
    }

    fn loaded(&mut self, candidate: &Loaded) {
        if let Some(rollout) = &mut self.status.rollout {
            rollout.candidate.version = Some(truncate(&candidate.description.version, 64));
        }
        let crds = self.crd_changes(candidate);
        if let Err(problem) = crds.refuse_stranding() {
            // With a rehearsal on record, the refusal is final.
            if let Some(rollout) = &mut self.status.rollout {
                let examples = crds.stranding.into_iter().take(EXAMPLES).collect();
                rollout.rehearsal = Some(Summary { examples, ..Summary::default() });
            }
            self.end(Phase::Rejected, Some(problem));
        } else if self.status.active.is_none() {
            self.end(Phase::Promoted, None);
        } else if self.is_immediate() {
            let parents = self.runtime.as_ref().map_or(0, |runtime| runtime.parents().len());
            self.begin_steps(vec![(parents, canary::EVERYONE.to_owned())]);
        } else {
            self.enter(Phase::Rehearsing, None);
        }
    }

    /// The host may not read CRDs, so it goes by those that the two modules bring.
    fn crd_changes(&self, candidate: &Loaded) -> crd::Changes {
        let serving = self.active.as_ref().map_or(&[][..], |active| &active.description.manifests);
        crd::compare_all(serving, &candidate.description.manifests)
    }

    pub(super) fn is_immediate(&self) -> bool {
        self.spec.rollout.as_ref().is_some_and(|policy| policy.mode == RolloutMode::Immediate)
    }

    async fn rehearse(&mut self, candidate: &Arc<Loaded>) -> Result<(), Problem> {
        let Some(runtime) = self.runtime.clone() else { return Ok(()) };
        let (active, limits) = (self.active.clone().ok(), self.spec.limits.unwrap_or_default());
        let rehearsal =
            Rehearsal { runtime: &runtime, active: active.as_deref(), candidate, grants: runtime.grants(), limits };
        let mut tally = Tally::default();
        let rehearsed = rehearse_all(&rehearsal, |finding| tally.add(&finding, &candidate.key));
        let Some(rehearsed) = self.unless_overtaken(rehearsed).await else { return Ok(()) };
        // Without their kind there are no parents, and the candidate may be what mends that.
        rehearsed.or_else(|problem| if problem.reason == reason::MISSING_KINDS { Ok(()) } else { Err(problem) })?;

        let Tally { mut summary, failing, destructive, changed, ranks } = tally;
        let (failures, losses) = (summary.newly_failing, summary.destructive);
        let crd_losses = self.crd_changes(candidate).destructive;
        let examples = failing.iter().chain(&crd_losses).chain(&destructive).chain(&changed);
        summary.examples = examples.take(EXAMPLES).cloned().collect();
        if let Some(rollout) = &mut self.status.rollout {
            rollout.rehearsal = Some(summary);
        }
        if let Some(first) = failing.first() {
            let message = format!("{failures} of the parents would newly fail: {first}; nothing was changed");
            self.end(Phase::Rejected, Some(Problem::new(reason::NEWLY_FAILING, message)));
        } else if let Some(first) = destructive.first().filter(|_| !self.is_asked(names::APPROVE_ANNOTATION)) {
            self.hold(&format!("{losses} of the parents would lose children: {first}"));
        } else if let Some(first) = crd_losses.first().filter(|_| !self.is_asked(names::APPROVE_ANNOTATION)) {
            self.hold(&format!("{} of the changes to CRDs would alter stored objects: {first}", crd_losses.len()));
        } else {
            // Even if nothing changes there is a step, which guards parents that were edited during the rehearsal.
            self.begin_steps(canary::steps(ranks, &self.spec.rollout.clone().unwrap_or_default().steps));
        }
        Ok(())
    }

    pub(super) fn hold(&mut self, why: &str) {
        let message = format!("{why}; run `rehook rollout approve {0}` or `rehook rollout abort {0}`", self.name);
        self.enter(Phase::Held, Some(Problem::new(reason::NEEDS_APPROVAL, message)));
    }
}

/// A rehearsal's findings, in bounded space but for the ranks.
#[derive(Default)]
struct Tally {
    summary: Summary,
    failing: Vec<String>,
    destructive: Vec<String>,
    changed: Vec<String>,
    /// Of every parent that would see a write.
    ranks: Vec<String>,
}

impl Tally {
    fn add(&mut self, finding: &Finding, candidate: &str) {
        let (count, examples) = match finding.effect {
            Effect::Unchanged => return self.summary.unchanged += 1,
            Effect::Changed => (&mut self.summary.changed, &mut self.changed),
            Effect::Destructive(_) => (&mut self.summary.destructive, &mut self.destructive),
            Effect::NewlyFailing(_) => (&mut self.summary.newly_failing, &mut self.failing),
        };
        *count += 1;
        if examples.len() < EXAMPLES {
            examples.push(finding.summary());
        }
        self.summary.unchecked += u32::from(!finding.unchecked.is_empty());
        // A step that held only suspended parents would pass untested.
        self.ranks.extend((!finding.is_suspended).then(|| canary::rank(&finding.parent_uid, candidate)));
    }
}
