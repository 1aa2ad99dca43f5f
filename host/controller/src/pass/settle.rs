//! Tells a hook whose output never settles from one that has much to react to.
//!
//! A hook is a function of what it observes. So a busy one is called once more, a second later by its clock, with
//! nothing new to see but the host's own writes. One that has settled says the same again.

use std::{collections::HashMap, time::Duration};

use jiff::SignedDuration;
use rehook_core::{
    Problem,
    object::{ObjectId, Readiness, live::Live},
    ports::Hook,
    reason,
    result::{settling, status::Progress},
};

use super::{
    Halt, Pass,
    evaluate::{Evaluation, Observation, Setting},
};
use crate::{cache::Purpose, revision::Loaded};

/// Calls in one pass. A hook that reads its children runs again after each write, so that its status is never stale.
const ROUNDS: usize = 16;
/// The longest wait for the host's own writes to show in what the hook looks up.
const ECHO: Duration = Duration::from_secs(1);

/// The call that a pass last acted on.
pub struct Call<'a> {
    pub setting: &'a Setting<'a>,
    pub module: &'a Loaded,
    pub seen: &'a Observation,
    pub evaluation: &'a Evaluation,
}

pub enum Finding {
    Settled,
    Restless(Problem),
    /// Someone else changed what the hook reads.
    Unknown,
}

/// Judges two calls, of which the second followed the writes of the first.
pub fn compare(last: &Evaluation, next: &Evaluation, seen: &Observation) -> Finding {
    let (Ok(before), Ok(after)) = (&last.result, &next.result) else { return Finding::Settled };
    let Some(what) = settling::difference((before, &last.report), (after, &next.report)) else {
        return Finding::Settled;
    };
    let versions: HashMap<&ObjectId, &str> = last.looked_up.iter().map(|it| (&it.id, &*it.resource_version)).collect();
    let is_foreign = |object: &Live| object.uid != seen.parent.uid && object.claim_of(&seen.claimant).is_none();
    let is_new = |object: &Live| versions.get(&object.id) != Some(&&*object.resource_version);
    if last.looked_up.len() != next.looked_up.len() || next.looked_up.iter().any(|it| is_foreign(it) && is_new(it)) {
        return Finding::Unknown;
    }
    let message = format!(
        "the hook keeps changing {what}, so its calls are slowed; derive that neither from the time nor from itself"
    );
    Finding::Restless(Problem::new(reason::NEVER_SETTLES, message))
}

impl Pass<'_> {
    /// A hook that is known to be restless gets only the rounds that show whether it still is, unless it is building up.
    pub(super) fn is_last_round(&self, round: usize, last: &Evaluation, next: &Evaluation) -> bool {
        let size = |evaluation: &Evaluation| evaluation.result.as_ref().map_or(0, |result| result.children.len());
        round >= ROUNDS || (self.memory.churn.problem().is_some() && size(next) <= size(last))
    }

    /// Reports the progress, or that the hook never settles. `by_rounds` is given if the pass ran out of rounds.
    pub(super) async fn report_settling(
        &mut self,
        call: &Call<'_>,
        progress: Progress,
        by_rounds: Option<Finding>,
    ) -> Result<Progress, Halt> {
        let ran_out = by_rounds.is_some();
        match by_rounds {
            Some(Finding::Restless(problem)) => self.memory.churn.restless(problem, true),
            // The last round wrote, so there is more to see.
            Some(_) => self.run_again_in(ECHO),
            None => {}
        }
        let shown = self.shown(&progress, call.seen);
        let reported = self.report(&call.evaluation.report, shown.clone()).await?;
        if ran_out || self.parent.deleting || !self.memory.churn.is_suspect(self.wrote_anything) {
            return Ok(reported);
        }
        match self.call_again(call).await {
            Finding::Settled => self.memory.churn.settled(),
            Finding::Restless(problem) => self.memory.churn.restless(problem, false),
            Finding::Unknown => {}
        }
        match self.shown(&progress, call.seen) {
            same if same == shown => Ok(reported),
            changed => self.report(&call.evaluation.report, changed).await,
        }
    }

    fn shown(&self, progress: &Progress, seen: &Observation) -> Progress {
        let children_ready = seen.children.iter().all(|child| child.readiness == Readiness::Ready);
        match (self.memory.churn.problem(), progress) {
            (None, _) | (_, Progress::Failed { .. }) => progress.clone(),
            (Some(problem), _) => Progress::Failed { problem: problem.clone(), children_ready },
        }
    }

    async fn call_again(&self, &Call { setting, module, seen, evaluation }: &Call<'_>) -> Finding {
        let foreign = |parent| settling::foreign_part(parent, &self.runtime.plugin);
        if foreign(&seen.parent) != foreign(&self.parent) {
            return Finding::Unknown;
        }
        if tokio::time::timeout(ECHO, self.await_echoes(evaluation)).await.is_err() {
            return Finding::Unknown;
        }
        // If the hook reads its children, the last round wrote none. So they are as the host left them.
        let again =
            Observation { parent: self.parent.clone(), now: seen.now + SignedDuration::from_secs(1), ..seen.clone() };
        let next = setting.evaluate(module, Hook::Reconcile, &again).await;
        next.map_or(Finding::Unknown, |next| compare(evaluation, &next, seen))
    }

    /// A hook may also look up its own parent or children, through a watch that hears of writes a little later.
    async fn await_echoes(&self, evaluation: &Evaluation) {
        let revision = |purpose, id| self.runtime.cache.find(purpose, id).and_then(|live| live.revision());
        for Live { id, .. } in evaluation.looked_up.iter().map(|live| &**live) {
            let written = revision(Purpose::Parents, id).max(revision(Purpose::Children, id));
            while revision(Purpose::Lookups, id) < written {
                tokio::time::sleep(ECHO / 100).await;
            }
        }
    }
}
