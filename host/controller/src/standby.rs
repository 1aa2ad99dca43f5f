//! While another host leads: keeps each Plugin's modules loaded and its routing up to date, and writes nothing.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use rehook_api::{PluginSpec, PluginStatus, Revision};
use rehook_core::{
    Problem,
    object::{ObjectId, live::Live},
    policy::{limits::Limits, module::Module, preflight::Vetting},
};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    backoff::backoff,
    revisions::{CanaryRoute, LoadedRevision, Route, Routing, UnprovenRoute, fetch_module, ids_in},
    services::Services,
};

const LONGEST_RETRY: Duration = Duration::from_secs(300);

/// Holds what it has loaded until it is dropped.
#[derive(Default)]
pub struct Standby(HashMap<ObjectId, Following>);

struct Following {
    updates: watch::Sender<Arc<Live>>,
    _task: AbortOnDropHandle<()>,
}

impl Standby {
    /// `plugin` is absent if it has gone.
    pub fn follow(&mut self, services: &Arc<Services>, id: ObjectId, plugin: Option<Arc<Live>>) {
        let Some(plugin) = plugin else { return drop(self.0.remove(&id)) };
        if let Some(following) = self.0.get(&id) {
            return drop(following.updates.send_replace(plugin));
        }
        let (updates, receiver) = watch::channel(plugin);
        let follower = Follower {
            route: services.revisions.register(&id.name),
            services: services.clone(),
            name: id.name.to_string(),
            loaded: Vec::new(),
            precompiled: HashSet::new(),
        };
        self.0.insert(id, Following { updates, _task: AbortOnDropHandle::new(tokio::spawn(follower.run(receiver))) });
    }
}

/// Follows one Plugin.
struct Follower {
    services: Arc<Services>,
    name: String,
    route: Arc<Route>,
    /// The serving revision, and the candidate even before any parent has moved to it.
    loaded: Vec<Arc<LoadedRevision>>,
    /// The digests of the helper modules that are in the compile cache.
    precompiled: HashSet<String>,
}

impl Follower {
    async fn run(mut self, mut updates: watch::Receiver<Arc<Live>>) {
        let mut failures = 0;
        loop {
            let plugin = updates.borrow_and_update().value();
            failures = if self.catch_up(&plugin).await.is_ok() { 0 } else { failures + 1 };
            tokio::select! {
                changed = updates.changed() => if changed.is_err() { return },
                () = tokio::time::sleep(backoff(failures, LONGEST_RETRY)), if failures > 0 => {}
            }
        }
    }

    /// One module that cannot be loaded holds up no other.
    async fn catch_up(&mut self, plugin: &Value) -> Result<(), Problem> {
        let spec = PluginSpec::deserialize(&plugin["spec"]).unwrap_or_default();
        let status = PluginStatus::deserialize(&plugin["status"]).unwrap_or_default().completed(&spec);
        let rollout = status.rollout.as_ref().filter(|rollout| !rollout.phase.has_ended());
        let needed: Vec<&Revision> = status.active.iter().chain(rollout.map(|rollout| &rollout.candidate)).collect();
        self.loaded.retain(|loaded| needed.iter().any(|revision| loaded.is(revision)));
        let (limits, mut outcome) = (spec.limits.unwrap_or_default(), Ok(()));
        let publish = |follower: &Self| {
            let active = status.active.as_ref().and_then(|revision| follower.find(revision));
            let canary = rollout.and_then(|it| CanaryRoute::of(it, follower.find(&it.candidate)?));
            let idle = Routing { limits, ..Routing::default() };
            let (approved, unproven) = (ids_in(&status.approved).into(), UnprovenRoute::all_of(&status));
            follower.route.set(if status.holds_parents {
                Routing { active, canary, limits, approved, unproven }
            } else {
                idle
            });
        };
        publish(self);
        for revision in &needed {
            outcome = outcome.and(self.load(revision, limits).await);
            publish(self);
        }
        for module in needed.into_iter().flat_map(Revision::helper_modules) {
            outcome = outcome.and(self.precompile(module).await);
        }
        outcome
    }

    fn find(&self, revision: &Revision) -> Option<Arc<LoadedRevision>> {
        self.loaded.iter().find(|loaded| loaded.is(revision)).cloned()
    }

    /// The leader vets a candidate before any parent moves to it.
    async fn load(&mut self, revision: &Revision, limits: Limits) -> Result<(), Problem> {
        if self.find(revision).is_some() {
            return Ok(());
        }
        let Services { api, backends, .. } = &*self.services;
        let loaded = LoadedRevision::load(api, backends, &self.name, revision, limits, Vetting::Accepted).await;
        let outcome = loaded.map(|loaded| self.loaded.push(loaded));
        self.log(&revision.module, outcome)
    }

    async fn precompile(&mut self, module: &Module) -> Result<(), Problem> {
        if self.precompiled.contains(&module.digest) {
            return Ok(());
        }
        let Services { api, backends, .. } = &*self.services;
        let compiled = async {
            backends.compiler.precompile(fetch_module(api, &*backends.modules, &self.name, module).await?).await
        };
        let outcome = compiled.await.map(|()| self.precompiled.extend([module.digest.clone()]));
        self.log(module, outcome)
    }

    fn log(&self, Module { digest, .. }: &Module, outcome: Result<(), Problem>) -> Result<(), Problem> {
        match &outcome {
            Ok(()) => tracing::info!(plugin = self.name, digest, "ready to take over"),
            Err(problem) => tracing::warn!(plugin = self.name, digest, %problem, "cannot load it ahead"),
        }
        outcome
    }
}
