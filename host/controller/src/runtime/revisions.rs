//! What a runtime keeps for each revision that runs on it.

use std::sync::Arc;

use rehook_api::Revision;
use rehook_core::{
    Problem,
    policy::{limits::Limits, preflight::Vetting},
};
use rehook_engine::capability::PluginContext;
use serde_json::Value;

use super::{Runtime, account::PluginAccount};
use crate::{
    fetches::FetchCache,
    revisions::{LoadedRevision, Routing},
};

impl Runtime {
    /// Revisions with the same settings share their answers.
    pub fn fetches(&self, settings: &Arc<Value>) -> Result<Arc<FetchCache>, Problem> {
        let mut caches = self.fetches.lock();
        if let Some((_, cache)) = caches.iter().find(|(known, _)| known == settings) {
            return Ok(cache.clone());
        }
        let (plugin, modules) = (self.plugin.clone(), self.backends.modules.clone());
        let account = PluginAccount { plugin, api: self.api.clone(), host_api: self.host_api.clone(), modules };
        let clients = self.backends.capabilities.iter().map(|capability| capability.clone().connect(settings));
        let context = PluginContext {
            name: self.plugin.clone(),
            grants: self.charter.grants.clone(),
            account: Box::new(account),
            clients: clients.collect::<Result<_, _>>()?,
        };
        let cache = FetchCache::new(context, self.cache.waker().clone());
        caches.push((settings.clone(), cache.clone()));
        Ok(cache)
    }

    pub fn fetch_caches(&self) -> Vec<Arc<FetchCache>> {
        self.fetches.lock().iter().map(|(_, cache)| cache.clone()).collect()
    }

    /// A revision that no longer serves. Without all the rights that it had, it would not act as it did.
    pub async fn former(&self, revision: &Revision, limits: Limits) -> Option<Arc<LoadedRevision>> {
        let number = revision.rollout.filter(|_| self.grants().covers(&revision.all_grants()))?;
        let mut formers = self.formers.lock().await;
        if let Some(loaded) = formers.get(&number) {
            return Some(loaded.clone());
        }
        let Self { host_api, backends, plugin, .. } = self;
        let loaded =
            LoadedRevision::load(host_api, backends, plugin, revision, limits, Vetting::Accepted).await.ok()?;
        formers.insert(number, loaded.clone());
        Some(loaded)
    }

    pub(super) fn forget_revisions(&self, routing: &Routing) {
        let running = routing.active.iter().chain(routing.canary.iter().map(|canary| &canary.candidate));
        if routing.active.is_some() {
            self.fetches.lock().retain(|(settings, _)| running.clone().any(|it| it.settings == *settings));
        }
        if let Ok(mut formers) = self.formers.try_lock() {
            let is_needed = |former: &Revision, number: u32| former.rollout == Some(number);
            formers.retain(|number, _| {
                routing.unproven.iter().flat_map(|it| &it.formers).any(|it| is_needed(it, *number))
            });
        }
    }
}
