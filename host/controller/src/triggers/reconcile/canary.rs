//! A pass over a parent that has moved to a candidate: guards against losses, and judges how the parent fares.

use jiff::Timestamp;
use rehook_core::{
    Problem,
    object::{ObjectId, Readiness, readiness},
    policy::canary,
    reason,
    result::status::Progress,
};
use rehook_engine::{call::Evaluation, capability::Pending, observation::Observation};

use super::parent::Parent;
use crate::{
    call::Caller,
    rehearsal::ServerDryRun,
    revisions::{CanaryRoute, Guard, LoadedRevision},
    runtime::{Memories, Verdict},
};

/// One parent in a canary.
pub struct Moved<'a> {
    pub route: &'a CanaryRoute,
    pub active: Option<&'a LoadedRevision>,
    pub at: Timestamp,
}

/// What to act on, and what is known so far of how the candidate fares.
pub struct Choice {
    pub chosen: Evaluation,
    /// Absent if it depends on how the writes turn out.
    pub verdict: Option<Verdict>,
    pub serving: Option<Evaluation>,
}

impl Moved<'_> {
    /// Runs both modules, since a rollback cannot bring back what the candidate deletes.
    pub async fn choose(&self, caller: &Caller<'_>, seen: &Observation) -> Result<Choice, Pending> {
        let (memories, id) = (&caller.runtime.memories, &seen.parent.id);
        let CanaryRoute { rollout_id, guard, .. } = self.route;
        if memories.verdict(id, rollout_id).is_none() {
            memories.judge(id, rollout_id, Verdict::Waiting("its first pass has not ended".into()));
        }
        let mut candidate = caller.evaluate(&self.route.candidate, seen).await?;
        let passed = |chosen| Choice { chosen, verdict: Some(Verdict::Passed), serving: None };
        if *guard == Guard::Immediate {
            return Ok(passed(candidate));
        }
        let serving = match self.active {
            Some(active) => Some(caller.evaluate(active, seen).await?),
            None => None,
        };
        let is_no_worse = match &serving {
            Some(serving) => serving.is_like(&candidate) || (serving.outcome.is_err() && candidate.outcome.is_err()),
            None => candidate.outcome.is_err() && canary::was_unmet(&seen.parent.value(), "Synced", self.at),
        };
        if is_no_worse {
            // Nothing that the pass goes on to do can count against the candidate, not even a status that is refused.
            memories.judge(id, rollout_id, Verdict::Passed);
            return Ok(passed(candidate));
        }
        let server = ServerDryRun::new(caller.runtime, seen);
        let lost = server.new_losses(&candidate, serving.as_ref()).await;
        let verdict = match (&mut candidate.outcome, guard, lost.first()) {
            (Err(failure), ..) => blame(failure.problem()),
            (_, Guard::Unapproved, Some(loss)) => Verdict::Destructive(format!("{loss} would be deleted")),
            (Ok(changes), ..) => {
                // A dry run that found nothing to recreate may have failed, or be out of date by the time of the write.
                if *guard == Guard::Unapproved && changes.may_recreate() {
                    changes.limit_recreation(&match &serving {
                        Some(serving) => server.recreated(serving).await,
                        None => Vec::new(),
                    });
                }
                return Ok(Choice { chosen: candidate, verdict: None, serving });
            }
        };
        let held = Problem::new(reason::NEEDS_APPROVAL, "the plugin's rollout is held; see `rehook rollout status`");
        let without_serving =
            || Evaluation { outcome: candidate.outcome.and(Err(held.clone().into())), ..Evaluation::of(Err(held)) };
        Ok(Choice { chosen: serving.unwrap_or_else(without_serving), verdict: Some(verdict), serving: None })
    }

    /// Keeps the verdict true of a pass that ended without reaching one. `problem` is what cut it short.
    pub fn close(&self, memories: &Memories, id: &ObjectId, problem: Option<&Problem>) {
        let rollout_id = &self.route.rollout_id;
        if self.route.guard == Guard::Immediate {
            memories.judge(id, rollout_id, Verdict::Passed);
        } else if let (Some(problem), Some(Verdict::Waiting(_))) = (problem, memories.verdict(id, rollout_id)) {
            memories.judge(id, rollout_id, Verdict::Waiting(problem.message.clone()));
        }
    }

    /// A parent must be synced and ready, except where it was not before it moved. `was_ready` is from its memory.
    pub async fn judge(
        &self,
        parent: &Parent<'_>,
        was_ready: Option<bool>,
        progress: &Progress,
        serving: Option<&Evaluation>,
        seen: &Observation,
    ) -> Verdict {
        let (object, is_attached) = (parent.value(), parent.kind.attach);
        let is_newcomer = canary::is_newcomer(&object, self.at);
        let was_unmet =
            |type_| if is_attached { was_ready == Some(false) } else { canary::was_unmet(&object, type_, self.at) };
        let delay = |problem: &Problem| match &*problem.reason {
            reason::CHILD_FAILED => Verdict::Failed(problem.message.clone()),
            _ => Verdict::Waiting(problem.message.clone()),
        };
        match progress {
            Progress::Failed { .. } | Progress::Waiting(_) if was_unmet("Synced") => Verdict::Passed,
            Progress::Failed { problem, .. } => match serving {
                Some(serving) if ServerDryRun::new(parent.runtime, seen).run(serving).await.refusal.is_some() => {
                    Verdict::Passed
                }
                _ => blame(problem),
            },
            Progress::Waiting(_) if is_newcomer => Verdict::Passed,
            Progress::Waiting(problem) => delay(problem),
            Progress::Applied { .. } if is_newcomer || was_unmet("Ready") => Verdict::Passed,
            Progress::Applied { unready } => match readiness::by_condition(&object, "Ready") {
                _ if is_attached => unready.as_ref().map_or(Verdict::Passed, delay),
                Readiness::Ready => Verdict::Passed,
                Readiness::Pending(why) | Readiness::Failed(why) => {
                    unready.as_ref().map_or(Verdict::Waiting(why), delay)
                }
            },
        }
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
