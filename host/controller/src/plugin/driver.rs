//! Drives the rollout's state machine: does each task, and tells it what came of that.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use rehook_api::Phase;
use rehook_core::{Problem, names, object::live::Live, policy::canary, reason, schema::crd};
use rehook_engine::changeset::Loss;
use serde_json::Value;
use tokio::time::Instant;

use super::{Plugin, publish::whole_second};
use crate::{
    crds::Crds,
    rehearsal::{Rehearsal, ServedRehearsal, StoredRehearsal, rehearse_all},
    revisions::{CanaryRoute, Routing},
    rollout::{self, AtRisk, Inspection, News, Now, Observed, Survey, Tally, Task, Transition},
    runtime::Verdict,
};

const POLL: Duration = Duration::from_millis(100);
const POLL_FOR_EACH_PARENT: Duration = Duration::from_micros(50);

impl Plugin {
    /// How often the parents in a canary are looked at. That costs no request, and the same share of a core at any size.
    pub(super) fn poll_time(&self) -> Duration {
        let parents = self.runtime.as_ref().map_or(0, |runtime| runtime.parents().len());
        POLL.max(POLL_FOR_EACH_PARENT * parents as u32)
    }

    /// Makes one move, and gives the next task.
    pub(super) fn advance(&mut self, news: Option<News>) -> Task {
        let now = Now { instant: Instant::now(), time: whole_second() };
        let (route, serving) = (self.canary(), self.state.status.active.as_ref().and_then(|active| active.rollout));
        let has_canary = self.state.rollout().is_some_and(|rollout| rollout.canary.is_some());
        let (state, actions) =
            rollout::next(std::mem::take(&mut self.state), Observed { request: &self.request, now, news });
        self.state = state;
        self.unannounced.extend(actions.transitions.iter().cloned());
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
            match phase {
                Phase::Loading => self.finish.look_again(),
                Phase::Promoted => {
                    self.active = self.candidate.take().map_or_else(|| self.active.clone(), Ok);
                    self.guard_promoted(serving);
                }
                _ if phase.has_ended() && has_canary => self.guard_undone(number, route.as_ref()),
                _ => {}
            }
        }
        self.candidate.take_if(|_| !self.state.has_candidate());
        self.released.extend(actions.released.iter().filter_map(|digest| digest.parse().ok()));
        actions.task
    }

    /// Adds to the trail what the passes have lost since the last time.
    pub(super) fn count_losses(&mut self) {
        let lost = self.runtime.as_ref().map(|runtime| runtime.standings.take_lost()).unwrap_or_default();
        if !lost.is_empty() {
            self.advance(Some(News::Lost(AtRisk(lost))));
        }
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
            webhooks: candidate.description().needs_webhooks(),
            crd_changes: crd::compare_all(
                self.serving_manifests().unwrap_or_default(),
                &candidate.description().manifests,
            ),
            parents: self.runtime.as_ref().map_or(0, |runtime| runtime.parents().len()),
        })
    }

    fn serving_manifests(&self) -> Option<&[Value]> {
        self.active.as_ref().ok().map(|active| &*active.description().manifests)
    }

    async fn rehearse(&self) -> Option<Result<Tally, Problem>> {
        let (runtime, candidate) = self.runtime.as_ref().zip(self.candidate.as_ref())?;
        let routing = Routing { active: self.active.clone().ok(), ..self.routing() };
        let rehearsed = async {
            let module = candidate.description();
            let live = Crds::new(&self.services.api, &self.name, module).live().await?;
            let mut tally = Tally::new(crd::losses(self.serving_manifests(), &live, &module.manifests));
            let key = self.signing.as_ref().map(|signing| signing.verifier.key.clone());
            let stored = StoredRehearsal {
                api: &self.services.api,
                plugin: &self.name,
                key,
                limits: routing.limits,
                selected: &self.spec.parents.check()?,
                active: routing.active.as_deref(),
                candidate,
            };
            let mut found = stored.run().await?;
            let served = ServedRehearsal {
                api: &self.services.api,
                backends: &self.services.backends,
                plugin: &self.name,
                limits: routing.limits,
                selected: stored.selected,
                active: routing.active.as_ref(),
                grants: (*candidate.grants).clone(),
                candidate,
            };
            served.add_to(&mut found).await?;
            tally.add_stored(found);
            let rehearsal =
                Rehearsal { runtime, routing: &routing, finalized: &self.state.status.finalized_kinds, candidate };
            rehearse_all(&rehearsal, |finding| tally.add(&finding, &candidate.key)).await.map(|()| tally)
        };
        self.unless_overtaken(rehearsed).await
    }

    fn survey(&self) -> Option<Survey> {
        let (runtime, route) = self.runtime.as_ref().zip(self.canary())?;
        let mut survey = Survey::default();
        // Without their kind there are no parents, and the candidate may be what mends that.
        let blindness = self.watching.as_ref().err().filter(|problem| problem.reason != reason::MISSING_KINDS);
        survey.waiting.extend(blindness.map(|problem| format!("the parents cannot be seen: {problem}")));
        for parent in runtime.parents() {
            let Some(moved_at) = route.moved_at(&parent) else { continue };
            let is_excused = || self.state.approved().contains(&Loss::of_certainty(&parent.uid).id);
            match runtime.standings.verdict(&parent.id, route.candidate.number()) {
                Some(Verdict::Passed) => {}
                Some(Verdict::Soaking) => survey.needs_soak |= Some(moved_at) == route.step_start(),
                Some(Verdict::Failed(why)) => survey.failed.push(format!("{}: {why}", parent.id)),
                Some(Verdict::Destructive(losses)) => survey.at_risk.add(&parent.id, &losses),
                Some(Verdict::Waiting(_)) | None if is_excused() => {}
                Some(Verdict::Waiting(why)) => survey.waiting.push(format!("{}: {why}", parent.id)),
                None => survey.waiting.push(format!("{}: it has not run yet", parent.id)),
            }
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
        CanaryRoute::of(self.state.rollout()?, self.candidate.clone()?)
    }

    /// Gives up on slow work once the operator has asked for something else.
    pub(super) async fn unless_overtaken<T>(&self, work: impl Future<Output = T>) -> Option<T> {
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
