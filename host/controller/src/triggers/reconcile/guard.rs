//! Keeps a pass from losing anything that a change of module or rights would cause, until that is approved.

use parking_lot::Mutex;
use rehook_core::{Problem, reason};
use rehook_engine::{call::Evaluation, changeset::Loss, observation::Observation};

use crate::{
    cache::Purpose,
    call::Caller,
    rehearsal::{LossCheck, ServerDryRun, Subject},
    revisions::{Routing, UnprovenRoute},
};

pub struct Guard<'a> {
    pub caller: &'a Caller<'a>,
    pub routing: &'a Routing,
    /// See [`LossCheck::unproven`].
    pub unproven: Option<&'a UnprovenRoute>,
    /// The losses that it has let through since they were last counted.
    pub approved: Mutex<Vec<Loss>>,
}

impl Guard<'_> {
    pub fn is_approved(&self, loss: &Loss) -> bool {
        self.routing.approved.contains(&loss.id)
    }

    fn check<'s>(&'s self, seen: &'s Observation) -> LossCheck<'s> {
        LossCheck { caller: self.caller, routing: self.routing, seen, unproven: self.unproven }
    }

    /// The losses that wait for an approval. The result is left to recreate only what was checked here, since a dry run
    /// may have failed, or be out of date by the time of the write.
    pub async fn unapproved(&self, evaluation: &mut Evaluation, seen: &Observation, subject: Subject<'_>) -> Vec<Loss> {
        let forecast = ServerDryRun::new(self.caller.runtime, seen).forecast(evaluation).await;
        let mut lost = self.check(seen).run(evaluation, &forecast, subject).await;
        self.approved.lock().extend(lost.extract_if(.., |loss| self.is_approved(loss)));
        if let Ok(changes) = &mut evaluation.outcome {
            changes
                .limit_recreation(seen, &forecast.recreated.iter().map(|child| child.id.clone()).collect::<Vec<_>>());
        }
        lost
    }

    /// Makes the serving module's result safe to apply, and gives the losses that were taken out of it.
    ///
    /// A rollback applies the rest, since the parent is on a module that failed. Otherwise the parent stays as it is:
    /// half of a result could point a workload at a new, empty volume.
    pub async fn restrain(
        &self,
        evaluation: &mut Evaluation,
        seen: &Observation,
        instead_of: Option<&Evaluation>,
    ) -> Vec<Loss> {
        if self.unproven.is_none() && instead_of.is_none() {
            return Vec::new();
        }
        let subject = Subject::Serving { instead_of };
        let lost = self.unapproved(evaluation, seen, subject).await;
        let is_safe = lost.is_empty()
            || (self.check(seen).is_rollback(&subject)
                && evaluation.outcome.as_mut().is_ok_and(|it| it.withhold(&lost)));
        if !is_safe {
            *evaluation = Evaluation::of(Err(self.problem(&lost)));
        }
        lost
    }

    /// Tells the Plugin's task which approved losses a round has caused. `is_applied` says that it did all of its result.
    pub fn count_losses(&self, seen: &Observation, is_applied: bool) {
        let runtime = self.caller.runtime;
        for loss in std::mem::take(&mut *self.approved.lock()) {
            if loss.has_happened(seen, |id| runtime.cache.find(Purpose::Children, id), is_applied) {
                runtime.standings.note_lost(&seen.parent.id, &loss);
            }
        }
    }

    pub fn problem(&self, lost: &[Loss]) -> Problem {
        let (plugin, named) = (&self.caller.runtime.plugin, lost.iter().take(5).map(Loss::to_string));
        let (cause, way_back) = match lost.iter().any(Loss::is_of_seed) {
            true => ("the host's key", "put the earlier key in its place and restart the hosts".to_owned()),
            false => ("module", format!("`rehook rollout undo {plugin}`")),
        };
        let message = format!(
            "a change of {cause} would lose {}; see `rehook rollout status {plugin}`, and run `rehook rollout approve \
             {plugin}` or {way_back}",
            named.collect::<Vec<_>>().join(", "),
        );
        Problem::new(reason::NEEDS_APPROVAL, message)
    }
}
