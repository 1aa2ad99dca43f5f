//! A pass over a parent that has moved to a candidate: guards against losses, and judges how it fares.

use jiff::Timestamp;
use rehook_core::{
    Problem,
    object::{Readiness, readiness},
    policy::canary,
    ports::Hook,
    reason,
    result::status::Progress,
};

use super::{
    Halt, Pass,
    evaluate::{Evaluation, Observation, Pending, Setting},
    try_out::{lost_children, recreated, try_out},
};
use crate::{
    revision::{Loaded, Trial},
    runtime::Verdict,
};

/// What to act on, and what is known so far of how the candidate fares.
pub struct Choice {
    pub chosen: Evaluation,
    /// Absent if it depends on how the writes turn out.
    pub verdict: Option<Verdict>,
    pub serving: Option<Evaluation>,
}

/// Runs both modules, since a rollback cannot bring back what the candidate deletes.
pub async fn choose(
    setting: &Setting<'_>,
    active: Option<&Loaded>,
    trial: &Trial,
    seen: &Observation,
) -> Result<Choice, Pending> {
    let (memories, id) = (&setting.runtime.memories, &seen.parent.id);
    if memories.verdict(id, &trial.rollout_id).is_none() {
        memories.judge(id, &trial.rollout_id, Verdict::Waiting("its first pass has not ended".into()));
    }
    let mut candidate = setting.evaluate(&trial.candidate, Hook::Reconcile, seen).await?;
    let passed = |chosen| {
        // Nothing that the pass goes on to do can count against the candidate, not even a status that is refused.
        if !trial.immediate {
            memories.judge(id, &trial.rollout_id, Verdict::Passed);
        }
        Ok(Choice { chosen, verdict: Some(Verdict::Passed), serving: None })
    };
    if trial.immediate {
        return passed(candidate);
    }
    let serving = match active {
        Some(active) => Some(setting.evaluate(active, Hook::Reconcile, seen).await?),
        None => None,
    };
    let is_no_worse = match &serving {
        Some(serving) => serving.is_like(&candidate) || (serving.result.is_err() && candidate.result.is_err()),
        None => {
            let moved_at = trial.moved_at(&seen.parent.uid);
            candidate.result.is_err()
                && moved_at.is_some_and(|at| canary::was_unmet(&seen.parent.value(), "Synced", at))
        }
    };
    if is_no_worse {
        return passed(candidate);
    }
    let lost = lost_children(setting.runtime, &candidate, serving.as_ref(), seen).await;
    let verdict = match (&candidate.result, lost.first()) {
        (Err(failure), _) => blame(&failure.problem),
        (_, Some(child)) if !trial.approved => Verdict::Destructive(format!("{child} would be deleted")),
        _ => {
            if !trial.approved {
                forbid_recreation(setting, &mut candidate, serving.as_ref(), seen).await;
            }
            return Ok(Choice { chosen: candidate, verdict: None, serving });
        }
    };
    let held = Problem::new(reason::NEEDS_APPROVAL, "the plugin's rollout is held; see `rehook rollout status`");
    let without_serving = || Evaluation::of(candidate.result.and(Err(held.into())));
    Ok(Choice { chosen: serving.unwrap_or_else(without_serving), verdict: Some(verdict), serving: None })
}

/// A dry run that found nothing to recreate may have failed, or be out of date by the time of the write.
async fn forbid_recreation(
    setting: &Setting<'_>,
    candidate: &mut Evaluation,
    serving: Option<&Evaluation>,
    seen: &Observation,
) {
    let Ok(result) = &mut candidate.result else { return };
    let allowed = match serving.filter(|_| result.children.iter().any(|child| child.options.recreate)) {
        Some(serving) => recreated(setting.runtime, serving, seen).await,
        None => Vec::new(),
    };
    for child in &mut result.children {
        child.options.recreate &= allowed.contains(&child.id);
    }
}

/// An outage is not the candidate's fault.
fn blame(problem: &Problem) -> Verdict {
    if problem.reason == reason::UNAVAILABLE {
        Verdict::Waiting(problem.message.clone())
    } else {
        Verdict::Failed(problem.message.clone())
    }
}

impl Pass<'_> {
    /// Keeps the verdict true of a pass that ended without reaching one.
    pub(super) fn close_trial(&self, trial: Option<&Trial>, outcome: &Result<bool, Halt>) {
        let (memories, id) = (&self.runtime.memories, &self.parent.id);
        match (trial, outcome) {
            (_, Err(Halt::Stale | Halt::Pending(_))) => {}
            (None, _) => memories.clear_verdict(id),
            (Some(trial), _) if trial.immediate => memories.judge(id, &trial.rollout_id, Verdict::Passed),
            (Some(trial), Err(Halt::Problem(problem))) => {
                if let Some(Verdict::Waiting(_)) = memories.verdict(id, &trial.rollout_id) {
                    memories.judge(id, &trial.rollout_id, Verdict::Waiting(problem.message.clone()));
                }
            }
            (Some(_), Ok(_)) => {}
        }
    }

    /// A parent must be synced and ready, except where it was not before it moved.
    pub(super) async fn judge(
        &self,
        progress: &Progress,
        moved_at: Timestamp,
        serving: Option<(&Evaluation, &Observation)>,
    ) -> Verdict {
        let parent = self.parent.value();
        let is_newcomer = canary::is_newcomer(&parent, moved_at);
        let was_unmet = |type_| match self.kind.attach {
            true => self.memory.was_ready == Some(false),
            false => canary::was_unmet(&parent, type_, moved_at),
        };
        let delay = |problem: &Problem| match &*problem.reason {
            reason::CHILD_FAILED => Verdict::Failed(problem.message.clone()),
            _ => Verdict::Waiting(problem.message.clone()),
        };
        match progress {
            Progress::Failed { .. } | Progress::Waiting(_) if was_unmet("Synced") => Verdict::Passed,
            Progress::Failed { problem, .. } => match serving {
                Some((serving, seen)) if try_out(self.runtime, serving, seen, false).await.refusal.is_some() => {
                    Verdict::Passed
                }
                _ => blame(problem),
            },
            Progress::Waiting(_) if is_newcomer => Verdict::Passed,
            Progress::Waiting(problem) => delay(problem),
            Progress::Applied { .. } if is_newcomer || was_unmet("Ready") => Verdict::Passed,
            Progress::Applied { unready } => match readiness::by_condition(&parent, "Ready") {
                _ if self.kind.attach => unready.as_ref().map_or(Verdict::Passed, delay),
                Readiness::Ready => Verdict::Passed,
                Readiness::Pending(why) | Readiness::Failed(why) => {
                    unready.as_ref().map_or(Verdict::Waiting(why), delay)
                }
            },
        }
    }
}
