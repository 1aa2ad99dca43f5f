//! Keeps the APIServices of the serving module, and removes them in the end.

use std::{collections::BTreeSet, sync::Arc};

use rehook_core::{
    Problem,
    object::{Name, labels::Selector},
    policy::{grants::Scope, served::api_service_name},
};
use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Plugin;
use crate::{
    LoadedRevision,
    apis::{
        Served,
        api_service::{self, ApiService},
        carry_over,
    },
    authority::Trust,
    backoff::Retry,
    cache::{Subject, Watch},
    registration,
};

/// The APIServices of one rollout's module.
pub struct Aggregated {
    rollout: u32,
    /// So that an edit is repaired, and nothing is asked at rest.
    watches: Vec<Arc<Watch>>,
    _watching: DropGuard,
    /// Their versions and the authority, as of the last attempt.
    seen: Option<(Vec<Name>, Option<Trust>)>,
    pub outcome: Result<(), Problem>,
    retry: Retry,
}

/// A grant that has been revoked takes the API with it.
fn versions(module: &LoadedRevision) -> BTreeSet<&str> {
    let granted = module.description().apis.iter().filter(|api| module.grants.apis.contains(&api.kind));
    granted.map(|api| &*api.kind.api_version).collect()
}

impl Plugin {
    /// Fails unless a candidate's kinds could be served.
    pub(super) async fn check_apis(&self, candidate: &LoadedRevision) -> Result<(), Problem> {
        let api = &self.services.api;
        for version in versions(candidate) {
            ApiService::new(api, &self.name, version).check(api, candidate.description(), version).await?;
        }
        Ok(())
    }

    /// Comes once the parents of the kinds that it replaces have been let go, since it hides them.
    pub(super) async fn register_apis(&mut self) -> Result<(), Problem> {
        let Ok(active) = self.active.clone() else { return Ok(()) };
        let (wanted, known) = (versions(&active), &mut self.state.status.api_services);
        if wanted.is_empty() && known.is_empty() {
            self.aggregated = None;
            return Ok(());
        }
        let mut aggregated = match self.aggregated.take().filter(|it| it.rollout == active.number()) {
            Some(aggregated) => aggregated,
            None => {
                let all: BTreeSet<String> =
                    wanted.iter().map(|it| api_service_name(it)).chain(known.drain(..)).collect();
                known.extend(all);
                self.write_status().await?;
                self.watch_api_services(&active)
            }
        };
        let objects = aggregated.watches.iter().flat_map(|watch| watch.list("", &Selector::default()));
        let trust = self.services.identity.as_ref().and_then(|identity| identity.trust.borrow().clone().ok());
        let now = Some((objects.map(|object| object.resource_version.clone()).collect(), trust));
        if now != aggregated.seen
            || (aggregated.outcome.is_err() && aggregated.retry.is_due(self.live.generation, Instant::now()))
        {
            (aggregated.outcome, aggregated.seen) = (self.aggregate(&active).await, now);
            match &aggregated.outcome {
                Ok(()) => aggregated.retry = Retry::default(),
                Err(problem) => {
                    tracing::info!(plugin = self.name, %problem, "its API is not served yet");
                    aggregated.retry.failed(self.live.generation, Instant::now());
                }
            }
        }
        self.aggregated = Some(aggregated);
        Ok(())
    }

    pub(super) fn api_outcome(&self) -> Result<(), Problem> {
        self.aggregated.as_ref().map_or(Ok(()), |aggregated| aggregated.outcome.clone())
    }

    async fn aggregate(&mut self, active: &Arc<LoadedRevision>) -> Result<(), Problem> {
        self.withdraw_apis(&Vec::from_iter(versions(active).into_iter().map(api_service_name))).await?;
        let (api, mut outcome) = (&self.services.api, Ok(()));
        for version in versions(active) {
            let (identity, service) =
                (registration::identity(self.services.identity.as_ref())?, ApiService::new(api, &self.name, version));
            let live = service.own().await?;
            let replaced = carry_over::replaced_crds(api, &self.name, active.description(), version).await?;
            if live.is_none() && !replaced.is_empty() {
                let terms = ((*active.grants).clone(), self.selected.clone(), self.spec.limits.unwrap_or_default());
                let served =
                    Served::new((api, &self.services.backends), &self.name, active.clone(), terms, None).await?;
                carry_over::run(&served, &replaced).await?;
            }
            service.apply(live.as_ref(), identity, &self.live).await?;
            for crd in &replaced {
                carry_over::stop_serving(&service.api, crd, version).await?;
            }
            outcome = outcome.and(service.check_available(live.as_ref()));
        }
        outcome
    }

    fn watch_api_services(&self, active: &LoadedRevision) -> Aggregated {
        let (api, stop) = (self.services.api.as_plugin(&self.name), CancellationToken::new());
        let watch = |version| {
            let scope = Scope::new("", &api_service_name(version));
            let subject = Subject { kind: api_service::kind(), scope, selector: String::new(), lookups: None };
            Watch::start(api.clone(), subject, stop.clone(), |_| {})
        };
        let (rollout, watches, retry) =
            (active.number(), versions(active).into_iter().map(watch).collect(), Retry::default());
        Aggregated { rollout, watches, _watching: stop.drop_guard(), seen: None, outcome: Ok(()), retry }
    }

    /// Removes all APIServices but these.
    pub(super) async fn withdraw_apis(&mut self, kept: &[String]) -> Result<(), Problem> {
        for name in self.state.status.api_services.iter().filter(|name| !kept.contains(name)) {
            ApiService { api: self.services.api.as_plugin(&self.name), plugin: &self.name, name: name.clone() }
                .remove()
                .await?;
        }
        self.state.status.api_services.retain(|name| kept.contains(name));
        Ok(())
    }
}
