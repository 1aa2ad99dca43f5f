//! What follows a rollout: the CRDs get their final form, and the roles that nothing needs any more go.

use std::time::Duration;

use futures::{FutureExt, future::OptionFuture};
use rehook_api::RoleSet;
use rehook_core::Problem;
use rehook_engine::changeset::Loss;
use rehook_install::rbac;
use tokio::time::Instant;

use super::Plugin;
use crate::{
    api::ApiError,
    backoff::Retry,
    crds::Crds,
    roles,
    rollout::{AtRisk, News},
    storage::Children,
};

/// How long an undone candidate's rights wait for its parents to return.
const RETURN_PATIENCE: Duration = Duration::from_secs(60);
/// A tool that has just applied the spec may be pruning the same roles, and fails if one goes from under it.
const PRUNING_TIME: Duration = Duration::from_secs(5);
const MOST_ROLE_SETS: usize = 20;

pub struct Finish {
    /// Why the CRDs are not final.
    pub problem: Option<Problem>,
    retry: Retry,
    return_deadline: Instant,
    /// The generation at which the roles were last looked at.
    retired_at: Option<u64>,
    /// The spec's generation, and when it was first seen.
    edited: (u64, Instant),
}

impl Finish {
    pub fn new() -> Self {
        Self {
            problem: None,
            retry: Retry::default(),
            return_deadline: Instant::now() + RETURN_PATIENCE,
            retired_at: None,
            edited: (0, Instant::now()),
        }
    }

    pub fn look_again(&mut self) {
        self.retired_at = None;
    }

    pub fn expect_return(&mut self) {
        self.return_deadline = Instant::now() + RETURN_PATIENCE;
    }

    pub fn is_patient(&self) -> bool {
        Instant::now() < self.return_deadline
    }

    /// The parents have returned. A new runtime must not take that back.
    pub fn stop_waiting(&mut self) {
        self.return_deadline = Instant::now();
    }
}

impl Plugin {
    fn role_sets(&self) -> (Option<RoleSet>, RoleSet) {
        let serving = self.state.status.active.as_ref().map(|it| rbac::role_set(&self.name, &it.all_grants()));
        (serving, rbac::role_set(&self.name, &self.spec.all_grants()))
    }

    fn has_spare_roles(&self) -> bool {
        let (serving, wanted) = self.role_sets();
        self.state.status.retiring.iter().any(|set| Some(set) != serving.as_ref() && *set != wanted)
    }

    /// Once the spec names other roles than those that serve, one of the two sets will be left over.
    pub(super) fn note_roles(&mut self) {
        if self.finish.edited.0 != self.live.generation {
            self.finish.edited = (self.live.generation, Instant::now());
        }
        if self.state.status.active.as_ref().is_some_and(|active| self.request.wants(active)) {
            return;
        }
        let (serving, wanted) = self.role_sets();
        let retiring = &mut self.state.status.retiring;
        if serving.as_ref() != Some(&wanted) {
            let new: Vec<_> = serving.into_iter().chain([wanted]).filter(|set| !retiring.contains(set)).collect();
            retiring.extend(new);
            retiring.drain(..retiring.len().saturating_sub(MOST_ROLE_SETS));
        }
    }

    /// Comes once the end of the rollout is stored, and the runtime has given up the rights. Gives whether the status
    /// has changed.
    pub(super) async fn finish(&mut self) -> bool {
        let (status, generation) = (&self.state.status, self.live.generation);
        let Ok(active) = self.active.clone() else { return false };
        let may_retire = self.finish.edited.1.elapsed() >= PRUNING_TIME || !self.has_spare_roles();
        let has_roles_left = !status.retiring.is_empty() && self.finish.retired_at != Some(generation);
        let is_due = (status.finishing || (may_retire && has_roles_left))
            && self.state.rollout().is_none()
            && self.runtime.as_ref().is_some_and(|runtime| *runtime.grants() == *active.grants)
            && self.rights_to_undo().is_none()
            && self.finish.retry.is_due(generation, Instant::now());
        if !is_due {
            return false;
        }
        let before = status.clone();
        let (is_immediate, approved) = (self.state.is_finishing_immediate(), self.state.approved());
        let crds = Crds::new(&self.services.api, &self.name, active.description());
        let (api, status) = (self.services.api.as_plugin(&self.name), self.status_with_child_kinds());
        let children = Children { api: &api, plugin: &self.name, status: &status };
        let registered = self.registered.as_ref().map_or(Ok(()), |registered| registered.outcome.clone());
        let registered = registered.and(self.api_outcome());
        let mut lost = Vec::new();
        let finished = async {
            registered?;
            crds.finish(|change| is_immediate || approved.contains(&Loss::of_crd(change).id), &children, &mut lost)
                .await
        }
        .boxed();
        // A migration takes long, and the next rollout's end takes it up again.
        let is_final = status.finishing && self.request.wants(&active.revision);
        let finished = self.unless_overtaken(OptionFuture::from(is_final.then_some(finished))).await;
        if !lost.is_empty() {
            self.advance(Some(News::Lost(AtRisk(
                lost.into_iter().map(|line| (Loss::of_crd(line.clone()).id, line)).collect(),
            ))));
        }
        let Some(finished) = finished else { return true };
        self.finish.problem = finished.and_then(Result::err);
        let has_withdrawn = is_final && self.finish.problem.is_none();
        self.state.status.webhooks &= active.description().needs_webhooks() || !has_withdrawn;
        let retired = if may_retire { self.retire_roles().await } else { Ok(()) };
        if let Err(error) = &retired {
            tracing::warn!(plugin = self.name, %error, "rights that are no longer needed stay for now");
        }
        if self.finish.problem.is_some() || retired.is_err() {
            self.finish.retry.failed(generation, Instant::now());
        } else {
            (self.finish.retry, self.finish.retired_at) = (Retry::default(), may_retire.then_some(generation));
        }
        self.state.status.finishing &= self.finish.problem.is_some();
        self.state.status != before
    }

    /// What the spec names stays even if it has failed, since a GitOps tool would only apply it again.
    async fn retire_roles(&mut self) -> Result<(), ApiError> {
        let (api, (Some(serving), wanted)) = (&self.services.api, self.role_sets()) else { return Ok(()) };
        let retiring = &self.state.status.retiring;
        if roles::exists(api, &self.name, &serving).await? {
            for set in retiring.iter().filter(|set| **set != serving && **set != wanted) {
                roles::retire(api, &self.name, set).await?;
            }
            let mut namespaces: Vec<_> = retiring.iter().chain([&serving]).flat_map(|set| &set.namespaces).collect();
            namespaces.sort();
            namespaces.dedup();
            roles::retire_unversioned(api, &self.name, &namespaces).await?;
            self.state.status.retiring.retain(|set| wanted != serving && (*set == wanted || *set == serving));
        }
        Ok(())
    }
}
