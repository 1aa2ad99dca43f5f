//! Keeps one Plugin's modules loaded for its webhooks.

use std::{sync::Arc, time::Duration};

use rehook_api::{PluginSpec, PluginStatus, Revision};
use rehook_core::{
    Problem,
    key::HostKey,
    object::live::Live,
    policy::{limits::Limits, preflight::Vetting, selection::Selected},
    reason,
};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::watch;

use super::{Loaded, Modules, Serving};
use crate::{
    apis::{Served, View},
    backoff::backoff,
    call::ReviewContext,
    host_key,
    revisions::LoadedRevision,
    services::Services,
};

const LONGEST_RETRY: Duration = Duration::from_secs(30);

pub struct Follower {
    pub(super) modules: Arc<Modules>,
    pub(super) name: String,
    pub(super) loaded: Loaded,
}

impl Follower {
    pub async fn run(mut self, mut updates: watch::Receiver<Arc<Live>>) {
        let mut failures = 0;
        loop {
            let plugin = updates.borrow_and_update().value();
            let outcome = self.catch_up(&plugin).await;
            let outcome =
                outcome.inspect_err(|problem| tracing::warn!(plugin = self.name, %problem, "its webhooks wait"));
            failures = if outcome.is_ok() { 0 } else { failures + 1 };
            tokio::select! {
                changed = updates.changed() => if changed.is_err() { return },
                () = tokio::time::sleep(backoff(failures, LONGEST_RETRY)), if failures > 0 => {}
            }
        }
    }

    async fn catch_up(&mut self, plugin: &Value) -> Result<(), Problem> {
        let spec = PluginSpec::deserialize(&plugin["spec"]).unwrap_or_default();
        let status = PluginStatus::deserialize(&plugin["status"]).unwrap_or_default();
        let (limits, selected) = (spec.limits.unwrap_or_default(), status.selection(&spec).check().unwrap_or_default());
        let (selected, active) = (Arc::new(selected), status.active.as_ref().filter(|active| active.webhooks));
        if active.is_some_and(|active| self.held(active).is_none()) {
            self.loaded.outcome.take_if(|outcome| outcome.is_ok());
            self.publish();
        }
        let outcome = self.load(active, limits, &selected).await.map(|new| {
            let is_new = |old: &Serving| !new.as_ref().is_some_and(|new| Arc::ptr_eq(&new.revision, &old.revision));
            let replaced = self.loaded.active.take().filter(is_new);
            self.loaded.replaced = replaced.or(self.loaded.replaced.take()).filter(|_| status.finishing);
            self.loaded.active = new;
        });
        let outcome = outcome.and(self.follow_view().await);
        self.loaded.outcome = Some(outcome.clone());
        self.publish();

        // Ahead of its promotion, so that no request has to wait for it.
        let rollout =
            status.rollout.as_ref().filter(|rollout| !rollout.phase.has_ended() && rollout.candidate.webhooks);
        self.loaded.candidate = self.load(rollout.map(|rollout| &rollout.candidate), limits, &selected).await?;
        self.publish();
        outcome
    }

    /// A new view lists everything again, so the old one stays unless the module or its parents are others.
    async fn follow_view(&mut self) -> Result<(), Problem> {
        let Some(active) = self.loaded.active.as_ref().filter(|active| !active.revision.grants.apis.is_empty()) else {
            self.loaded.view = None;
            return Ok(());
        };
        let Serving { revision, limits, selected, .. } = active;
        let is_same = |it: &&Served| Arc::ptr_eq(&it.revision, revision) && it.runtime.charter.selected == **selected;
        if let Some(served) = self.loaded.view.as_ref().map(|(view, _)| &view.served).filter(is_same) {
            *served.limits.lock() = *limits;
            return Ok(());
        }
        let (Services { api, backends, .. }, key) = (&self.modules.services, self.key().await?);
        let terms = ((*revision.grants).clone(), (**selected).clone(), *limits);
        let view = View::start(Served::new((api, backends), &self.name, revision.clone(), terms, Some(key)).await?);
        self.loaded.view = Some((view.clone(), view.stop_guard().into()));
        Ok(())
    }

    async fn key(&self) -> Result<Arc<HostKey>, Problem> {
        match host_key::read(&self.modules.services.api).await {
            Ok(Some(key)) => Ok(key),
            Err(problem) if problem.reason != reason::KEY_UNAVAILABLE => Err(problem),
            _ => passing_key(),
        }
    }

    fn publish(&self) {
        self.modules
            .plugins
            .send_modify(|all| all.by_name.get_mut(&self.name).into_iter().for_each(|it| *it = self.loaded.clone()));
    }

    fn held(&self, revision: &Revision) -> Option<&Serving> {
        self.loaded.active.iter().chain(&self.loaded.candidate).find(|held| held.revision.is(revision))
    }

    async fn load(
        &self,
        revision: Option<&Revision>,
        limits: Limits,
        selected: &Arc<Selected>,
    ) -> Result<Option<Serving>, Problem> {
        let (Some(revision), selected) = (revision, selected.clone()) else { return Ok(None) };
        if let Some(held) = self.held(revision) {
            return Ok(Some(Serving { limits, selected, ..held.clone() }));
        }
        let Services { api, backends, revisions, .. } = &self.modules.services;
        let revision = match revisions.routing(&self.name).and_then(|it| it.active).filter(|it| it.is(revision)) {
            Some(loaded) => loaded,
            None => LoadedRevision::load(api, backends, &self.name, revision, limits, Vetting::Accepted).await?,
        };
        let context = ReviewContext::new(&self.modules.api, &self.name, Some(self.key().await?)).await?.into();
        Ok(Some(Serving { context, revision, limits, selected }))
    }
}

/// Stands in for a key that is lost, since objects must stay readable meanwhile.
fn passing_key() -> Result<Arc<HostKey>, Problem> {
    let key = rehook_engine::random::<{ HostKey::BYTES }>().ok().and_then(|bytes| HostKey::new(&bytes));
    key.map(Arc::new).ok_or_else(|| Problem::new(reason::UNAVAILABLE, "the system gave no random bytes"))
}
