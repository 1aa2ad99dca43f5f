//! Applies one ChangeSet.

mod actions;
mod adopt;
mod children;
mod effects;
mod fields;
mod jobs;
mod remove;
mod rolling;
mod stages;
mod status;
mod write;

use std::sync::Arc;

use rehook_core::{Problem, object::live::Live, ownership::removal::Occasion, reason, result::status::Progress};
use rehook_engine::{
    call::Evaluation,
    changeset::{ChangeSet, Pruning},
    observation::Observation,
};
use serde_json::Value;

pub use self::adopt::stop_awaiting;
use self::stages::Applied;
use super::{
    events::Events,
    notes::{Halt, Notes},
    parent::Parent,
};
use crate::{
    cache::Purpose,
    finalizers::Finalizer,
    runtime::{Memory, Runtime},
};

/// Tries at a child that others keep changing, before the pass starts over.
const ATTEMPTS: usize = 4;

pub struct Applier<'p, 'a> {
    pub runtime: &'a Arc<Runtime>,
    /// Of the revision whose result it is.
    pub settings: &'p Arc<Value>,
    pub seen: &'p Observation,
    pub parent: &'p mut Parent<'a>,
    pub memory: &'p mut Memory,
    pub events: &'p mut Events,
    pub notes: &'p mut Notes,
}

impl Applier<'_, '_> {
    pub async fn apply(&mut self, changes: &ChangeSet, call: &Evaluation) -> Result<Progress, Halt> {
        self.check_disposals(changes).await?;
        if changes.needs_finalizer {
            self.parent.set_finalizer(Finalizer::Present).await?;
        }
        self.perform(&changes.effects, &call.reads).await?;
        self.drop_stale_marks(changes.removals()).await?;
        if changes.occasion == Occasion::Prune {
            self.pass_on(changes.removals()).await?;
        } else if changes.occasion == Occasion::Orphan {
            self.release_anchors().await?;
        }
        let mut applied = Applied::Whole { unready: None, in_rollout: Vec::new() };
        if changes.writes() {
            self.offer(&changes.offered).await?;
            self.parent.set_metadata(&changes.result).await?;
            applied = self.apply_children(changes, call).await?;
        } else if let Some(problem) = self.advance_actions((changes, call), |_| true, None).await? {
            applied = Applied::UpTo(problem);
        } else if changes.occasion == Occasion::Finalize
            && let Some(running) = self.runtime.attempts.of(self.parent)
        {
            applied =
                Applied::UpTo(Problem::new(reason::WAITING, format!("the action {} is still running", running.key)));
        }
        let (unready, in_rollout) = match applied {
            Applied::Whole { unready, in_rollout } => (unready, in_rollout),
            Applied::UpTo(problem) => return Ok(Progress::Waiting(problem)),
        };
        self.forget_awaited().await;
        let wait = changes.result.wait.clone();
        let lingering = match &changes.pruning {
            Pruning::Due(removals) => {
                if changes.occasion == Occasion::Finalize && wait.is_none() {
                    self.end_finalize(removals).await?;
                }
                self.remove(removals, &in_rollout).await?
            }
            Pruning::Blocked(problem) => {
                return Err(problem.clone().about("all is applied, but nothing is pruned for now").into());
            }
            Pruning::Deferred => None,
        };
        Ok(lingering.or(wait).map_or(Progress::Applied { unready }, Progress::Waiting))
    }

    fn wrote_child(&mut self, written: Live) -> Arc<Live> {
        (self.notes.wrote_children, self.notes.wrote_anything) = (true, true);
        self.runtime.cache.wrote(Purpose::Children, written, &self.parent.id)
    }
}
