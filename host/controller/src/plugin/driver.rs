//! Drives the rollout's state machine: does each task, and tells it what came of that.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use rehook_api::Phase;
use rehook_core::{Problem, names, object::live::Live, policy::canary, reason, schema::crd};
use tokio::time::Instant;

use super::{Plugin, publish::whole_second};
use crate::{
    rehearsal::{Rehearsal, rehearse_all},
    revisions::{CanaryRoute, LoadedRevision},
    rollout::{self, Inspection, News, Now, Observed, Survey, Tally, Task, Transition},
    runtime::Verdict,
};

/// How often the parents in a canary are looked at. That costs no request.
pub const POLL: Duration = Duration::from_millis(100);
/// How long a change of grants waits for a rollback.
const RETURN_PATIENCE: Duration = Duration::from_secs(60);

impl Plugin {
    /// Makes one move, and gives the next task.
    pub(super) fn advance(&mut self, news: Option<News>) -> Task {
        let now = Now { instant: Instant::now(), time: whole_second() };
        let (state, actions) =
            rollout::next(std::mem::take(&mut self.state), Observed { request: &self.request, now, news });
        self.state = state;
        for Transition { number, phase, problem } in actions.transitions {
            match phase {
                Phase::Loading => {
                    tracing::info!(plugin = self.name, digest = self.spec.module.digest, "rollout {number} begins")
                }
                _ => tracing::info!(
                    plugin = self.name,
                    cause = problem.map(|it| it.message),
                    "rollout {number} is {phase:?}"
                ),
            }
            if let Some(promoted) = self.candidate.take_if(|_| phase == Phase::Promoted) {
                self.active = Ok(promoted);
            }
        }
        self.candidate.take_if(|_| !self.state.has_candidate());
        self.released.extend(actions.released.iter().filter_map(|digest| digest.parse().ok()));
        actions.task
    }

    /// Gives nothing if there is nothing to do, or if the operator has asked for something else meanwhile.
    pub(super) async fn perform(&mut self, task: Task) -> Option<News> {
        let revision = &self.state.status.rollout.as_ref()?.candidate;
        let loaded = match task {
            Task::Idle => return None,
            Task::Load { patience } => self.unless_overtaken(self.load_candidate(revision, patience)).await?,
            Task::RestoreCanary { patience } => self.load_candidate(revision, patience).await,
            Task::Inspect => return self.inspect().map(News::Inspected),
            Task::Rehearse => return self.rehearse().await.map(News::Rehearsed),
            Task::Survey => return self.survey().map(News::Surveyed),
            Task::StartStep { fallen_since } => {
                // Conditions keep time in whole seconds. A step that starts on one can tell what came before it.
                let start = whole_second() + SignedDuration::from_secs(1);
                while let Ok(left) = Duration::try_from(start.duration_since(Timestamp::now())) {
                    tokio::time::sleep(left).await;
                }
                return Some(News::StepDue {
                    fallen: fallen_since.map(|since| self.fallen(since)).unwrap_or_default(),
                });
            }
        };
        Some(News::Loaded(loaded.map(|candidate| self.candidate = Some(candidate))))
    }

    fn inspect(&self) -> Option<Inspection> {
        let candidate = self.candidate.as_ref()?;
        Some(Inspection {
            version: candidate.description().version.clone(),
            crd_changes: self.crd_changes(candidate),
            parents: self.runtime.as_ref().map_or(0, |runtime| runtime.parents().len()),
        })
    }

    /// The host may not read CRDs, so it goes by those that the two modules bring.
    fn crd_changes(&self, candidate: &LoadedRevision) -> crd::Changes {
        let serving = self.active.as_ref().map_or(&[][..], |active| &active.description().manifests);
        crd::compare_all(serving, &candidate.description().manifests)
    }

    async fn rehearse(&self) -> Option<Result<Tally, Problem>> {
        let (runtime, candidate) = self.runtime.as_ref().zip(self.candidate.as_ref())?;
        let (active, limits) = (self.active.as_deref().ok(), self.spec.limits.unwrap_or_default());
        let rehearsal = Rehearsal { runtime, active, candidate, grants: runtime.grants(), limits };
        let mut tally = Tally { crd_losses: self.crd_changes(candidate).destructive, ..Tally::default() };
        Some(
            match self.unless_overtaken(rehearse_all(&rehearsal, |finding| tally.add(&finding, &candidate.key))).await?
            {
                // Without their kind there are no parents, and the candidate may be what mends that.
                Err(problem) if problem.reason != reason::MISSING_KINDS => Err(problem),
                _ => Ok(tally),
            },
        )
    }

    fn survey(&self) -> Option<Survey> {
        let (runtime, route) = self.runtime.as_ref().zip(self.canary())?;
        let mut survey = Survey::default();
        for parent in runtime.parents().iter().filter(|parent| route.moved_at(parent).is_some()) {
            let (list, why) = match runtime.memories.verdict(&parent.id, &route.rollout_id) {
                Some(Verdict::Passed) => continue,
                Some(Verdict::Failed(why)) => (&mut survey.failed, why),
                Some(Verdict::Destructive(why)) => (&mut survey.destructive, why),
                Some(Verdict::Waiting(why)) => (&mut survey.waiting, why),
                None => (&mut survey.waiting, "it has not run yet".into()),
            };
            list.push(format!("{}: {why}", parent.id));
        }
        Some(survey)
    }

    fn fallen(&self, since: Timestamp) -> Vec<String> {
        let parents = self.runtime.iter().flat_map(|runtime| runtime.parents());
        let fallen = parents.filter(|parent| !parent.deleting && canary::has_fallen(&parent.value(), since));
        let mut names: Vec<String> = fallen.map(|parent| parent.id.to_string()).collect();
        names.sort();
        names
    }

    /// The parents that have moved, as the status has it.
    pub(super) fn canary(&self) -> Option<CanaryRoute> {
        CanaryRoute::of(self.state.rollout()?, self.candidate.clone()?, self.request.approve.as_deref())
    }

    /// Pruning what an undone candidate made takes the candidate's rights, so that comes before any change of them.
    pub(super) async fn let_parents_return(&self) {
        let is_undone = self.canary().is_none() && self.state.undone_canary_start(Timestamp::MIN).is_some();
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

    /// Gives up on slow work once the operator has asked for something else.
    async fn unless_overtaken<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let request = |live: &Live| {
            (live.generation, live.deleting, live.value()["metadata"]["annotations"][names::ABORT_ANNOTATION].take())
        };
        let (current, mut updates) = (request(&self.live), self.updates.clone());
        let overtaken = async { drop(updates.wait_for(|live| request(live) != current).await) };
        tokio::select! {
            done = work => Some(done),
            () = overtaken => None,
        }
    }
}
