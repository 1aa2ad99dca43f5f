//! Which revision each parent runs on. It follows from the Plugin alone, so every replica comes to the same.

use std::{collections::BTreeSet, sync::Arc};

use jiff::Timestamp;
use rehook_api::{PastRollout, Phase, PluginStatus, Revision, Rollout, Unproven};
use rehook_core::{
    digest::fingerprint,
    object::live::Live,
    policy::{canary, limits::Limits},
};
use rehook_engine::changeset::Loss;

use super::LoadedRevision;

/// A pass takes one copy, and keeps to it.
#[derive(Clone, Default)]
pub struct Routing {
    /// Absent if the serving module cannot be loaded.
    pub active: Option<Arc<LoadedRevision>>,
    pub canary: Option<CanaryRoute>,
    pub limits: Limits,
    /// The ids of the losses that may go ahead.
    pub approved: Arc<BTreeSet<String>>,
    pub unproven: Arc<[UnprovenRoute]>,
}

/// Parents that have yet to show what the serving module would take from them.
pub struct UnprovenRoute {
    listed: Unproven,
    /// The revision that they were last proven on, and each that has served since. None, if that is no longer known.
    pub formers: Vec<Revision>,
    /// Whether that was a candidate which has been undone.
    pub is_rollback: bool,
}

impl UnprovenRoute {
    pub fn all_of(status: &PluginStatus) -> Arc<[Self]> {
        let serving = status.serving_rollout();
        let route = |listed: &Unproven| {
            let is_first = |past: &&PastRollout| Some(past.number) == listed.former;
            let is_later = |past: &&PastRollout| {
                past.phase == Phase::Promoted && Some(past.number) > listed.former && past.number < serving
            };
            let first = status.history.iter().find(is_first);
            let formers =
                first.into_iter().flat_map(|first| [first].into_iter().chain(status.history.iter().filter(is_later)));
            let formers = formers.map(|past| past.revision.clone()).collect();
            Self { listed: listed.clone(), formers, is_rollback: listed.former > Some(serving) }
        };
        status.unproven.iter().map(route).collect()
    }

    pub fn lists(&self, parent: &Live) -> bool {
        self.listed.all || self.listed.parents.binary_search(&parent_mark(parent)).is_ok()
    }
}

/// How [`Unproven`] names a parent. A clash only guards a parent that did not need it.
pub fn parent_mark(parent: &Live) -> String {
    fingerprint(&parent.uid)[..10].to_owned()
}

/// The ids of losses, which a status has run together.
pub fn ids_in(text: &str) -> BTreeSet<String> {
    text.as_bytes().chunks(Loss::ID_LENGTH).map(|id| String::from_utf8_lossy(id).into_owned()).collect()
}

/// A candidate that some parents have moved to.
#[derive(Clone)]
pub struct CanaryRoute {
    pub candidate: Arc<LoadedRevision>,
    /// The cut-off and the start of each step that has begun.
    steps: Vec<(String, Timestamp)>,
    /// Whether the candidate may do anything, and no parent is judged.
    pub is_immediate: bool,
}

impl CanaryRoute {
    /// Absent unless the rollout has a canary under way.
    pub fn of(rollout: &Rollout, candidate: Arc<LoadedRevision>) -> Option<Self> {
        let steps = &rollout.canary.as_ref().filter(|_| !rollout.phase.has_ended())?.steps;
        let begun = steps.iter().filter_map(|step| Some((step.cutoff.clone(), step.started_at.as_ref()?.0)));
        Some(Self { candidate, steps: begun.collect(), is_immediate: rollout.rehearsal.is_none() })
    }

    /// When the step under way began.
    pub fn step_start(&self) -> Option<Timestamp> {
        self.steps.last().map(|(_, start)| *start)
    }

    /// When this parent moved, if it has. One that is being deleted stays with the module that is known to work.
    pub fn moved_at(&self, parent: &Live) -> Option<Timestamp> {
        if parent.deleting || parent.suspended || self.candidate.module.parent_kind(&parent.id).is_none() {
            return None;
        }
        self.step_of(parent)
    }

    /// Whether it may have run on the candidate at some time.
    pub fn reaches(&self, parent: &Live) -> bool {
        self.step_of(parent).is_some()
    }

    fn step_of(&self, parent: &Live) -> Option<Timestamp> {
        let rank = canary::rank(&parent.uid, &self.candidate.key);
        self.steps.iter().find(|(cutoff, _)| rank <= *cutoff).map(|(_, start)| *start)
    }
}

impl Routing {
    /// Whether a parent could fare differently under this than under the other.
    pub fn differs_from(&self, other: &Self) -> bool {
        let summary = |routing: &Self| {
            let canary = routing.canary.as_ref().map(|it| (it.candidate.number(), it.steps.len()));
            (routing.active.as_ref().map(|active| active.number()), canary, routing.limits)
        };
        summary(self) != summary(other) || self.approved.len() > other.approved.len()
    }
}
