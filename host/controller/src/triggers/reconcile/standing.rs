//! What a pass tells the Plugin's task about a parent that is unproven or in a canary.

use std::time::Duration;

use rehook_core::result::status::Progress;
use rehook_engine::observation::Observation;

use super::{Choice, Halt, Moved, Pass, Requeue};
use crate::{
    revisions::LoadedRevision,
    runtime::{Standing, Verdict},
};

/// By then a hook's look-ups show the pass's own writes.
const ECHO: Duration = Duration::from_secs(1);
/// How many failed passes an immediate swap waits for. Together they take a few seconds.
const IMMEDIATE_RETRIES: u32 = 4;

impl Pass<'_> {
    /// `module` gave the chosen result. `progress` is absent if the pass may not have seen all children.
    pub(super) fn note_standing(
        &mut self,
        module: &LoadedRevision,
        choice: &Choice,
        seen: &Observation,
        progress: Option<&Progress>,
    ) {
        // Where both modules agree, it has its standing already.
        if choice.verdict == Some(Verdict::Passed) {
            return;
        }
        let is_complete = |wrote| matches!(progress, Some(Progress::Applied { unready }) if choice.chosen.is_complete(seen, wrote, unready.is_none()));
        let standing = if !choice.withheld.is_empty() {
            Standing::Held(choice.withheld.clone())
        } else if is_complete(self.notes.wrote_children) {
            Standing::Proven
        } else {
            if is_complete(false) || (progress.is_none() && self.notes.wrote_children) {
                self.notes.run_again_in(ECHO);
            }
            Standing::Unproven
        };
        self.runtime.standings.set(&self.parent.id, module.number(), standing);
    }

    /// Keeps the verdict true of a pass that ended without reaching one.
    pub(super) fn close_verdict(&self, moved: &Moved<'_>, outcome: &Result<Requeue, Halt>) {
        let (standings, id, rollout) = (&self.runtime.standings, &self.parent.id, moved.rollout());
        let is_outage = matches!(&self.progress, Some(Progress::Failed { problem, .. }) if problem.is_outage());
        let verdict = match (outcome, moved.route.is_immediate) {
            (Err(Halt::Stale | Halt::Pending(_)), _) | (Ok(_), false) => return,
            // The rights to the old module's children end with the swap.
            (_, true) if is_outage && self.memory.failures < IMMEDIATE_RETRIES => {
                Verdict::Waiting("the server did not answer".into())
            }
            (_, true) => Verdict::Passed,
            (Err(Halt::Problem(problem)), false) => match standings.verdict(id, rollout) {
                Some(Verdict::Waiting(_)) => Verdict::Waiting(problem.message.clone()),
                _ => return,
            },
        };
        standings.judge(id, rollout, verdict);
    }
}
