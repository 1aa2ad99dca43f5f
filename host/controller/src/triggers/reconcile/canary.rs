//! A pass over a parent that has moved to a candidate: guards against losses, and judges how the parent fares.

use jiff::Timestamp;
use rehook_core::{
    Problem,
    object::{Readiness, readiness},
    policy::{canary, description::ParentKind},
    reason,
    result::status::Progress,
};
use rehook_engine::{call::Evaluation, capability::Pending, changeset::Loss, observation::Observation};
use serde_json::Value;

use super::{guard::Guard, parent::Parent};
use crate::{
    rehearsal::{ServerDryRun, Subject, keeps},
    revisions::{CanaryRoute, LoadedRevision},
    runtime::{Standing, Verdict},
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
    /// What the serving module's result would have lost, if that is the chosen one.
    pub withheld: Vec<Loss>,
}

impl Choice {
    pub fn of(chosen: Evaluation, verdict: Option<Verdict>) -> Self {
        Self { chosen, verdict, serving: None, withheld: Vec::new() }
    }

    /// Whether the candidate's result was set aside for the serving module's.
    pub fn is_overruled(&self) -> bool {
        self.verdict.as_ref().is_some_and(|verdict| *verdict != Verdict::Passed)
    }

    /// Whether the candidate changes something that runs Pods.
    fn changes_workload(&self) -> bool {
        fn workloads(evaluation: &Evaluation) -> impl Iterator<Item = &Value> {
            evaluation
                .outcome
                .iter()
                .flat_map(|changes| changes.result.manifests())
                .filter(|it| canary::is_workload(it))
        }
        workloads(&self.chosen).any(|new| self.serving.iter().flat_map(workloads).all(|old| old != new))
    }
}

impl Moved<'_> {
    pub fn rollout(&self) -> u32 {
        self.route.candidate.number()
    }

    /// Runs both modules, since a rollback cannot bring back what the candidate loses.
    pub async fn choose(&self, guard: &Guard<'_>, seen: &Observation) -> Result<Choice, Pending> {
        let (caller, id) = (guard.caller, &seen.parent.id);
        let standings = &caller.runtime.standings;
        if standings.verdict(id, self.rollout()).is_none() {
            standings.judge(id, self.rollout(), Verdict::Waiting("its first pass has not ended".into()));
        }
        let mut candidate = caller.evaluate(&self.route.candidate, seen).await?;
        if self.route.is_immediate {
            return Ok(Choice::of(candidate, Some(Verdict::Passed)));
        }
        let serving = match self.active {
            Some(active) => Some(caller.evaluate(active, seen).await?),
            None => None,
        };
        let is_no_worse = match &serving {
            Some(serving) => serving.is_like(&candidate) || (serving.outcome.is_err() && candidate.outcome.is_err()),
            None => candidate.outcome.is_err() && canary::was_unmet(&seen.parent.value(), "Synced", self.at),
        };
        let kinds = [self.active, Some(&self.route.candidate)].map(|it| it?.module.parent_kind(id));
        let finalized = kinds[0].filter(|kind| kind.selects(&seen.parent)).and_then(ParentKind::finalized);
        let mut lost = Vec::from_iter(
            Loss::of_finalize(finalized, kinds[1].filter(|kind| keeps(kind, &seen.parent, &caller.runtime.plugin)))
                .filter(|loss| !guard.is_approved(loss)),
        );
        if !is_no_worse || guard.unproven.is_some() {
            lost.extend(guard.unapproved(&mut candidate, seen, Subject::Candidate { serving: serving.as_ref() }).await);
        }
        let verdict = match candidate.problem() {
            _ if !lost.is_empty() => Verdict::Destructive(lost),
            _ if is_no_worse => {
                // Nothing that the pass goes on to do can count against the candidate, not even a status that is refused.
                let is_complete = candidate.is_complete(seen, false, seen.are_children_ready());
                standings.set(id, self.rollout(), if is_complete { Standing::Proven } else { Standing::Unproven });
                standings.judge(id, self.rollout(), Verdict::Passed);
                return Ok(Choice::of(candidate, Some(Verdict::Passed)));
            }
            Some(problem) => blame(problem),
            None => return Ok(Choice { serving, ..Choice::of(candidate, None) }),
        };
        let held = Problem::new(reason::NEEDS_APPROVAL, "the plugin's rollout is held; see `rehook rollout status`");
        let Some(mut chosen) = serving else {
            let outcome = candidate.outcome.and(Err(held.clone().into()));
            return Ok(Choice::of(Evaluation { outcome, ..Evaluation::of(Err(held)) }, Some(verdict)));
        };
        // The parent may have run on the candidate, so this is a rollback of its own.
        let withheld = guard.restrain(&mut chosen, seen, Some(&candidate)).await;
        Ok(Choice { withheld, ..Choice::of(chosen, Some(verdict)) })
    }

    /// A parent must be synced and ready, except where it was not before it moved. `was_ready` is from its memory.
    pub async fn judge(
        &self,
        parent: &Parent<'_>,
        was_ready: Option<bool>,
        progress: &Progress,
        choice: &Choice,
        seen: &Observation,
    ) -> Verdict {
        let (object, is_silent) = (parent.value(), !parent.has_conditions());
        let is_newcomer = canary::is_newcomer(&object, self.at);
        let was_unmet =
            |type_| if is_silent { was_ready == Some(false) } else { canary::was_unmet(&object, type_, self.at) };
        let delay = |problem: &Problem| match &*problem.reason {
            reason::CHILD_FAILED | reason::ACTION_HALTED => Verdict::Failed(problem.message.clone()),
            _ => Verdict::Waiting(problem.message.clone()),
        };
        let ready = || if choice.changes_workload() { Verdict::Soaking } else { Verdict::Passed };
        match progress {
            Progress::Failed { .. } | Progress::Waiting(_) if was_unmet("Synced") => Verdict::Passed,
            Progress::Failed { problem, .. } => match &choice.serving {
                Some(serving) if ServerDryRun::new(parent.runtime, seen).run(serving).await.refusal.is_some() => {
                    Verdict::Passed
                }
                _ => blame(problem),
            },
            Progress::Waiting(_) if is_newcomer => Verdict::Passed,
            Progress::Waiting(problem) => delay(problem),
            Progress::Applied { .. } if is_newcomer || was_unmet("Ready") => Verdict::Passed,
            Progress::Applied { unready } => match readiness::by_condition(&object, "Ready") {
                _ if is_silent => unready.as_ref().map_or_else(ready, delay),
                Readiness::Ready => ready(),
                Readiness::Pending(why) | Readiness::Failed(why) => {
                    unready.as_ref().map_or(Verdict::Waiting(why), delay)
                }
            },
        }
    }
}

/// An outage is not the candidate's fault.
fn blame(problem: &Problem) -> Verdict {
    if problem.is_outage() {
        Verdict::Waiting(problem.message.clone())
    } else {
        Verdict::Failed(problem.message.clone())
    }
}
