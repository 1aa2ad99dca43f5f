//! Keeps the serving module's webhooks in force, and withdraws them in the end.

use std::sync::Arc;

use rehook_core::{
    Problem, names,
    object::{Name, labels::Selector, text_at},
    policy::{grants::Scope, webhook::AdmissionHook},
    reason,
    schema::crd,
};
use rehook_install::{owned_by, webhooks};
use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Plugin;
use crate::{
    LoadedRevision,
    api::crds,
    authority::Trust,
    backoff::Retry,
    cache::{Subject, Watch},
    crds::Crds,
    registration::{self, Registration},
    storage::{self, Children},
};

/// The registration of one rollout's module.
pub struct Registered {
    rollout: u32,
    /// On the objects that hold it, so that an edit is repaired and nothing is asked at rest.
    watches: Vec<Arc<Watch>>,
    _watching: DropGuard,
    /// Their versions and the authority, as of the last attempt.
    seen: Option<(Vec<Name>, Option<Trust>)>,
    pub outcome: Result<(), Problem>,
    retry: Retry,
}

impl Plugin {
    /// Fails unless a candidate's webhooks could be put in force.
    pub(super) async fn check_webhooks(&self, candidate: &LoadedRevision) -> Result<(), Problem> {
        let (api, module) = (&self.services.api, candidate.description());
        let webhooks: Vec<_> = module.granted_webhooks(&candidate.grants).collect();
        self.registration(candidate)?.check(&webhooks, &Crds::new(api, &self.name, module).live().await?).await
    }

    pub(super) fn registration<'a>(&'a self, module: &'a LoadedRevision) -> Result<Registration<'a>, Problem> {
        Registration::new(&self.services.api, &self.name, module.description(), self.services.identity.as_ref())
    }

    /// Comes before the parents are watched, since their version may be served only now.
    pub(super) async fn register_webhooks(&mut self) -> Result<(), Problem> {
        let Ok(active) = self.active.clone() else { return Ok(()) };
        self.state.status.webhooks |= active.description().needs_webhooks();
        if !self.state.status.webhooks {
            self.registered = None;
            return Ok(());
        }
        let mut registered = match self.registered.take().filter(|it| it.rollout == active.number()) {
            Some(registered) => registered,
            None => {
                // The other replicas learn from the status which module answers.
                self.write_status().await?;
                self.watch_registration(&active)
            }
        };
        let objects = registered.watches.iter().flat_map(|watch| watch.list("", &Selector::default()));
        let trust = self.services.identity.as_ref().and_then(|identity| identity.trust.borrow().clone().ok());
        let now = Some((objects.map(|object| object.resource_version.clone()).collect(), trust));
        let is_retry = registered.outcome.is_err() && registered.retry.is_due(self.live.generation, Instant::now());
        if now != registered.seen || is_retry {
            (registered.outcome, registered.seen) = (self.register(&active).await, now);
            match &registered.outcome {
                Ok(()) => registered.retry = Retry::default(),
                Err(problem) => {
                    tracing::warn!(plugin = self.name, %problem, "its webhooks are not as they should be");
                    registered.retry.failed(self.live.generation, Instant::now());
                }
            }
        }
        self.registered = Some(registered);
        Ok(())
    }

    /// What keeps the webhooks from working. An outage does not show, and nor does a newer file that has dropped them.
    pub(super) fn webhook_health(&self) -> Result<(), Problem> {
        let is_wanted = self.state.status.active.as_ref().is_some_and(|active| self.request.wants(active));
        match self.registered.as_ref().map(|registered| &registered.outcome) {
            Some(Err(problem)) if problem.reason == reason::WEBHOOKS_NOT_SERVED => Err(problem.clone()),
            Some(Err(problem)) if is_wanted && !problem.is_outage() => Err(problem.clone()),
            _ => Ok(()),
        }
    }

    async fn register(&self, active: &LoadedRevision) -> Result<(), Problem> {
        let (api, module) = (&self.services.api, active.description());
        if !module.needs_webhooks() {
            return registration::withdraw(api, &self.name).await;
        }
        let (registration, crds) = (self.registration(active)?, Crds::new(api, &self.name, module));
        // First, so that no request in a new version goes unchecked.
        let admitted = registration.admit(&Vec::from_iter(module.granted_webhooks(&active.grants))).await;
        if module.converted_crds().next().is_some() {
            registration.convert(&crds.live().await?).await?;
            crds.open_versions().await?;
        }
        admitted
    }

    fn watch_registration(&self, active: &LoadedRevision) -> Registered {
        let (api, stop, module) =
            (self.services.api.as_installer(&self.name), CancellationToken::new(), active.description());
        let used = AdmissionHook::ALL.into_iter().filter(|hook| module.webhooks.iter().any(|it| it.hook == *hook));
        let configurations =
            used.map(|hook| (webhooks::kind(hook).api_kind(), names::webhook_configuration(&self.name)));
        let converted = module.converted_crds().map(|crd| (crds(), text_at(crd, "/metadata/name").to_owned()));
        let watch = |(kind, name): (_, String)| {
            let subject = Subject { kind, scope: Scope::new("", &name), selector: String::new(), lookups: None };
            Watch::start(api.clone(), subject, stop.clone(), |_| {})
        };
        let watches = configurations.chain(converted).map(watch).collect();
        let (rollout, retry) = (active.number(), Retry::default());
        Registered { rollout, watches, _watching: stop.drop_guard(), seen: None, outcome: Ok(()), retry }
    }

    /// Leaves the plugin's kinds usable with no host.
    pub(super) async fn withdraw_webhooks(&mut self) -> Result<(), Problem> {
        self.registered = None;
        if !self.state.status.webhooks {
            return Ok(());
        }
        let (host, status) = (&self.services.api, self.status_with_child_kinds());
        registration::withdraw(host, &self.name).await?;
        let own = host.list(&crds(), "", &[("labelSelector", &owned_by(&self.name))], |crd| crd.value()).await;
        let (own, _) = own.map_err(|error| error.problem("listing the plugin's CRDs", reason::UNAVAILABLE))?;
        let (api, plugin_api) = (host.as_installer(&self.name), host.as_plugin(&self.name));
        let children = Children { api: &plugin_api, plugin: &self.name, status: &status };
        for live in own.iter().filter(|live| crd::is_converted(live)) {
            let (stored, only_stored) = (crd::stored_kind(live), crd::initial(live));
            storage::migrate(&api, live).await?;
            storage::leave_versions(&api, &only_stored, &children).await?;
            storage::stop_converting(&api, &only_stored).await?;
            // The parents are released next, and may have been watched in a version that has just gone.
            let kinds = self.state.status.parent_kinds.iter_mut();
            kinds.filter(|kind| kind.same_objects(&stored)).for_each(|kind| *kind = stored.clone());
        }
        Ok(())
    }
}
