//! Tells a hook whose output never settles from one that has much to react to.
//!
//! A hook is a function of what it observes. So a busy one is called once more, a second later by its clock, with
//! nothing new to see but the host's own writes. One that has settled says the same again.

use std::{collections::HashMap, time::Duration};

use jiff::SignedDuration;
use rehook_core::{
    Problem,
    object::{ObjectId, live::Live},
    reason,
    result::{settling, status::Progress},
};
use rehook_engine::{call::Evaluation, observation::Observation};

use super::{Halt, Pass};
use crate::{cache::Purpose, call::Caller, revisions::LoadedRevision};

/// Calls in one pass. A hook that reads its children runs again after each write, so that its status is never stale.
const ROUNDS: usize = 16;
/// The longest wait for the host's own writes to show in what the hook looks up.
const ECHO: Duration = Duration::from_secs(1);

/// The call that a pass last acted on.
pub struct LastCall<'a> {
    pub caller: &'a Caller<'a>,
    pub module: &'a LoadedRevision,
    pub seen: &'a Observation,
    pub evaluation: &'a Evaluation,
}

pub enum Settling {
    Settled,
    Restless(Problem),
    /// Someone else changed what the hook reads.
    Unknown,
}

/// Judges two calls, of which the second followed the writes of the first.
pub fn compare(last: &Evaluation, next: &Evaluation, seen: &Observation) -> Settling {
    let (Ok(before), Ok(after)) = (&last.outcome, &next.outcome) else { return Settling::Settled };
    let Some(what) = settling::difference((&before.result, &last.report), (&after.result, &next.report)) else {
        return Settling::Settled;
    };
    let versions: HashMap<&ObjectId, &str> =
        last.reads.objects.iter().map(|it| (&it.id, &*it.resource_version)).collect();
    let is_foreign = |object: &Live| object.uid != seen.parent.uid && object.claim_of(&seen.claimant).is_none();
    let is_new = |object: &Live| versions.get(&object.id) != Some(&&*object.resource_version);
    if last.reads.objects.len() != next.reads.objects.len()
        || next.reads.objects.iter().any(|it| is_foreign(it) && is_new(it))
    {
        return Settling::Unknown;
    }
    let message = format!(
        "the hook keeps changing {what}, so its calls are slowed; derive that neither from the time nor from itself"
    );
    Settling::Restless(Problem::new(reason::NEVER_SETTLES, message))
}

impl Pass<'_> {
    /// A hook that is known to be restless gets only the rounds that show whether it still is, unless it is building up.
    pub(super) fn is_last_round(&self, round: usize, last: &Evaluation, next: &Evaluation) -> bool {
        let size =
            |evaluation: &Evaluation| evaluation.outcome.as_ref().map_or(0, |changes| changes.result.children.len());
        round >= ROUNDS || (self.memory.churn.problem().is_some() && size(next) <= size(last))
    }

    /// Reports the progress, or that the hook never settles. `by_rounds` is given if the pass ran out of rounds.
    pub(super) async fn report_settling(
        &mut self,
        call: &LastCall<'_>,
        progress: Progress,
        by_rounds: Option<Settling>,
    ) -> Result<Progress, Halt> {
        let ran_out = by_rounds.is_some();
        match by_rounds {
            Some(Settling::Restless(problem)) => self.memory.churn.certainly_restless(problem),
            // The last round wrote, so there is more to see.
            Some(_) => self.notes.run_again_in(ECHO),
            None => {}
        }
        let shown = self.shown(&progress, call.seen);
        let reported = self.report(&call.evaluation.report, shown.clone()).await?;
        if ran_out || self.parent.deleting || !self.memory.churn.is_suspect(self.wrote_anything()) {
            return Ok(reported);
        }
        match self.call_again(call).await {
            Settling::Settled => self.memory.churn.settled(),
            Settling::Restless(problem) => self.memory.churn.restless(problem),
            Settling::Unknown => {}
        }
        match self.shown(&progress, call.seen) {
            same if same == shown => Ok(reported),
            changed => self.report(&call.evaluation.report, changed).await,
        }
    }

    fn shown(&self, progress: &Progress, seen: &Observation) -> Progress {
        let children_ready = seen.are_children_ready();
        match (self.memory.churn.problem(), progress) {
            (None, _) | (_, Progress::Failed { .. }) => progress.clone(),
            (Some(problem), _) => Progress::Failed { problem: problem.clone(), children_ready },
        }
    }

    async fn call_again(&self, &LastCall { caller, module, seen, evaluation }: &LastCall<'_>) -> Settling {
        let foreign = |parent: &Live| settling::foreign_part(parent, &self.runtime.plugin);
        if foreign(&seen.parent) != foreign(&self.parent) {
            return Settling::Unknown;
        }
        if tokio::time::timeout(ECHO, self.await_own_writes(evaluation)).await.is_err() {
            return Settling::Unknown;
        }
        // If the hook reads its children, the last round wrote none. So they are as the host left them.
        let again = Observation {
            parent: self.parent.live.clone(),
            now: seen.now + SignedDuration::from_secs(1),
            ..seen.clone()
        };
        let next = caller.evaluate(module, &again).await;
        next.map_or(Settling::Unknown, |next| compare(evaluation, &next, seen))
    }

    /// A hook may also look up its own parent or children, through a watch that hears of writes a little later.
    async fn await_own_writes(&self, evaluation: &Evaluation) {
        let revision = |purpose, id| self.runtime.cache.find(purpose, id).and_then(|live| live.revision());
        for Live { id, .. } in evaluation.reads.objects.iter().map(|live| &**live) {
            let written = revision(Purpose::Parents, id).max(revision(Purpose::Children, id));
            while revision(Purpose::Lookups, id) < written {
                tokio::time::sleep(ECHO / 100).await;
            }
        }
    }
}
