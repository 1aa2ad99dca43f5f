//! Follows the parents that have yet to show what the serving module would take from them.

use std::collections::BTreeSet;

use rehook_api::{PluginSpec, PluginStatus, Unproven};
use rehook_core::{object::live::Live, policy::grants::Grants};

use super::Plugin;
use crate::{
    call::observe_what_can_be_seen,
    rehearsal::has_past,
    revisions::{CanaryRoute, LoadedRevision, UnprovenRoute, parent_mark},
    rollout::{AtRisk, News, unproven},
    runtime::{Runtime, Standing},
};

/// The parents that the module of this rollout has not proven. One that a label keeps out for now may come back.
fn not_proven(runtime: &Runtime, rollout: u32) -> BTreeSet<String> {
    let is_ours = |parent: &Live| !parent.deleting && (runtime.serves(parent) || runtime.has_children(parent));
    let parents = runtime.watched_parents().filter(|it| !runtime.standings.is_proven(it, rollout) && is_ours(it));
    parents.map(|parent| parent_mark(&parent)).collect()
}

/// Release 0.1.0 kept the serving module's rights and functions only in the spec. If that has changed since a host last
/// saw it, they may be others now, and no parent is proven under them.
pub fn migrated(mut status: PluginStatus, spec: &PluginSpec, generation: u64) -> PluginStatus {
    let is_old = status.active.as_ref().is_some_and(|active| active.grants.is_none());
    if is_old && status.observed_generation != Some(generation as i64) {
        unproven::add(&mut status, None, None);
    }
    status.completed(spec)
}

/// What the list and the passes last came to. A parent can wait for good, and must not cost a walk over all the others.
pub struct Review {
    standings: u64,
    listed: Vec<Unproven>,
    at_risk: AtRisk,
}

fn review(runtime: &Runtime, status: &mut PluginStatus) -> Review {
    let (standings, groups) = (runtime.standings.version(), UnprovenRoute::all_of(status));
    let (mut left, mut at_risk) = (BTreeSet::new(), AtRisk::default());
    for parent in runtime.watched_parents().filter(|it| !it.deleting && groups.iter().any(|group| group.lists(it))) {
        if let Some(Standing::Held(losses)) = runtime.standings.get(&parent.id, status.serving_rollout()) {
            at_risk.add(&parent.id, &losses);
        }
        if !runtime.standings.is_proven(&parent, status.serving_rollout()) {
            left.insert(parent_mark(&parent));
        }
    }
    unproven::keep_only(status, &left);
    Review { standings, listed: status.unproven.clone(), at_risk }
}

impl Plugin {
    /// `replaced` is the rollout whose module served until now. A first module's parents are newcomers.
    pub(super) fn guard_promoted(&mut self, replaced: Option<u32>) {
        let (is_immediate, status) = (self.state.is_finishing_immediate(), &mut self.state.status);
        match (replaced, self.runtime.as_ref().filter(|_| self.watching.is_ok())) {
            _ if is_immediate => status.unproven.clear(),
            (None, _) => {}
            (Some(replaced), runtime) => {
                unproven::promoted(status, replaced, runtime.map(|it| not_proven(it, status.serving_rollout())))
            }
        }
    }

    /// `route` is absent if the candidate could not be loaded again after a restart.
    pub(super) fn guard_undone(&mut self, rollout: u32, route: Option<&CanaryRoute>) {
        let moved = self.runtime.as_ref().filter(|_| self.watching.is_ok()).zip(route).map(|(runtime, route)| {
            let mut moved = runtime.parents();
            moved.retain(|parent| route.reaches(parent));
            moved.iter().for_each(|parent| runtime.standings.forget(&parent.id));
            moved.iter().map(|parent| parent_mark(parent)).collect()
        });
        unproven::add(&mut self.state.status, Some(rollout), moved);
        self.finish.expect_return();
    }

    /// Parents that come with a new kind, a wider selection or a new install may have children from another module.
    pub(super) async fn guard_newcomers(&mut self, module: &LoadedRevision) {
        let (status, served) = (&self.state.status, &module.description().parents);
        let is_known = |parent: &Live| status.parent_kinds.iter().any(|kind| parent.id.is(kind.group(), &kind.kind));
        let has_new_kind = served.iter().any(|new| !status.parent_kinds.iter().any(|old| old.same_objects(&new.kind)));
        let Some(runtime) =
            self.runtime.as_ref().filter(|_| has_new_kind || status.parents != status.selection(&self.spec))
        else {
            return;
        };
        if self.state.is_finishing_immediate() {
            return;
        }
        let (before, mut newcomers) = (status.parents.check().unwrap_or_default(), BTreeSet::new());
        for parent in runtime.parents() {
            let is_attached = module.module.parent_kind(&parent.id).is_some_and(|kind| kind.attach);
            let was_served = is_known(&parent) && before.includes(&parent.id.namespace, &parent.labels);
            if !was_served
                && !runtime.standings.is_proven(&parent, module.number())
                && has_past(runtime, &observe_what_can_be_seen(runtime, parent.clone()).await, is_attached)
            {
                newcomers.insert(parent_mark(&parent));
            }
        }
        unproven::add(&mut self.state.status, None, self.watching.is_ok().then_some(newcomers));
    }

    /// Takes the proven parents off the list, and tells the rollout what the others would lose.
    pub(super) fn review_unproven(&mut self) {
        let status = &mut self.state.status;
        self.runtime.iter().for_each(|runtime| unproven::add(status, None, Some(runtime.standings.take_unguarded())));
        // A parent that cannot be seen is not gone.
        let runtime = self.runtime.as_ref().filter(|_| self.is_serving && self.watching.is_ok());
        let is_current = |review: &Review, runtime: &Runtime| {
            review.standings == runtime.standings.version() && review.listed == status.unproven
        };
        match runtime {
            _ if status.unproven.is_empty() => self.review = None,
            None => return,
            Some(runtime) if self.review.as_ref().is_some_and(|review| is_current(review, runtime)) => {}
            Some(runtime) => self.review = Some(review(runtime, status)),
        }
        self.advance(Some(News::Withheld(self.review.as_ref().map(|it| it.at_risk.clone()).unwrap_or_default())));
    }

    /// Pruning what an undone candidate made takes its rights. They last until each parent has had a pass, or for a while.
    pub(super) fn rights_to_undo(&self) -> Option<Grants> {
        let status = &self.state.status;
        if !status.finishing || !self.finish.is_patient() {
            return None;
        }
        let is_away = |group: &&UnprovenRoute| match self.runtime.as_ref().filter(|_| self.is_serving) {
            Some(runtime) => runtime.parents().iter().any(|parent| {
                let has_run = runtime.standings.get(&parent.id, status.serving_rollout()).is_some();
                group.lists(parent) && !has_run && !parent.suspended && !parent.deleting
            }),
            None => true,
        };
        let groups = UnprovenRoute::all_of(status);
        let undone = groups.iter().filter(|group| group.is_rollback).filter(is_away).flat_map(|group| &group.formers);
        undone.map(|revision| revision.all_grants()).reduce(|all, more| all.union(&more))
    }
}
