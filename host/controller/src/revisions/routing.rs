//! Which revision each parent runs on. It follows from the Plugin alone, so every replica comes to the same.

use std::sync::Arc;

use jiff::Timestamp;
use rehook_api::Rollout;
use rehook_core::{
    object::live::Live,
    policy::{canary, limits::Limits},
};

use super::LoadedRevision;

/// A pass takes one copy, and keeps to it.
#[derive(Clone, Default)]
pub struct Routing {
    /// Absent if the serving module cannot be loaded.
    pub active: Option<Arc<LoadedRevision>>,
    pub canary: Option<CanaryRoute>,
    pub limits: Limits,
}

/// A candidate that some parents have moved to.
#[derive(Clone)]
pub struct CanaryRoute {
    pub rollout_id: String,
    pub candidate: Arc<LoadedRevision>,
    /// The cut-off and the start of each step that has begun.
    steps: Vec<(String, Timestamp)>,
    pub guard: Guard,
}

/// What the candidate may do to the parents that have moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// It may lose nothing that the serving module would keep.
    Unapproved,
    Approved,
    /// It may do anything, and no parent is judged.
    Immediate,
}

impl CanaryRoute {
    /// Absent unless the rollout has a canary under way. `approved` is the id of the rollout that was approved.
    pub fn of(rollout: &Rollout, candidate: Arc<LoadedRevision>, approved: Option<&str>) -> Option<Self> {
        let steps = &rollout.canary.as_ref().filter(|_| !rollout.phase.has_ended())?.steps;
        let begun = steps.iter().filter_map(|step| Some((step.cutoff.clone(), step.started_at.as_ref()?.0)));
        let guard = match rollout.rehearsal {
            None => Guard::Immediate,
            Some(_) if approved == Some(&rollout.id) => Guard::Approved,
            Some(_) => Guard::Unapproved,
        };
        Some(Self { rollout_id: rollout.id.clone(), candidate, steps: begun.collect(), guard })
    }

    /// When this parent moved, if it has. One that is being deleted stays with the module that is known to work.
    pub fn moved_at(&self, parent: &Live) -> Option<Timestamp> {
        if parent.deleting || parent.suspended || self.candidate.module.parent_kind(&parent.id).is_none() {
            return None;
        }
        let rank = canary::rank(&parent.uid, &self.candidate.key);
        self.steps.iter().find(|(cutoff, _)| rank <= *cutoff).map(|(_, start)| *start)
    }
}

impl Routing {
    /// Whether a parent could fare differently under the other.
    pub fn differs_from(&self, other: &Self) -> bool {
        let summary = |routing: &Self| {
            let canary = routing.canary.as_ref().map(|it| (it.rollout_id.clone(), it.steps.len(), it.guard));
            (routing.active.as_ref().map(|active| active.key.clone()), canary, routing.limits)
        };
        summary(self) != summary(other)
    }
}
