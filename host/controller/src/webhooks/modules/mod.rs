//! The modules that answer on this replica. They follow from each Plugin's status, whoever leads.

mod follower;

use std::{collections::HashMap, sync::Arc, time::Duration};

use rehook_core::{
    Problem,
    object::{ObjectId, live::Live},
    policy::{
        limits::Limits,
        selection::Selected,
        webhook::{AdmissionHook, Webhook},
    },
    reason,
    schema::crd,
};
use tokio::{sync::watch, time::timeout};
use tokio_util::{sync::DropGuard, task::AbortOnDropHandle};

use self::follower::Follower;
use crate::{
    api::Api,
    apis::{View, Views},
    call::{ReviewContext, Reviewer},
    plugin_watch::PluginWatch,
    revisions::LoadedRevision,
    services::Services,
};

/// How far this replica's watch may be behind the leader, which registers a webhook right after a promotion.
const LAG: Duration = Duration::from_secs(2);

pub struct Modules {
    services: Services,
    /// For look-ups. Its connections are the webhooks' own.
    api: Api,
    plugins: watch::Sender<Plugins>,
}

#[derive(Default)]
struct Plugins {
    by_name: HashMap<String, Loaded>,
    has_listed: bool,
}

/// One Plugin's modules, as far as they have webhooks.
#[derive(Clone, Default)]
struct Loaded {
    /// Stays until its successor has loaded.
    active: Option<Serving>,
    candidate: Option<Serving>,
    /// Converts the versions that its successor is about to drop.
    replaced: Option<Serving>,
    /// Of the kinds that `active` serves.
    view: Option<(Arc<View>, Arc<DropGuard>)>,
    /// Whether `active` is the module that the status names. Absent while that one loads.
    outcome: Option<Result<(), Problem>>,
}

#[derive(Clone)]
pub struct Serving {
    context: Arc<ReviewContext>,
    revision: Arc<LoadedRevision>,
    limits: Limits,
    pub selected: Arc<Selected>,
}

impl Serving {
    pub fn reviewer(&self, namespace: &str) -> Reviewer<'_> {
        self.context.reviewer(&self.revision, self.limits, namespace)
    }
}

impl Views for Modules {
    fn all(&self) -> Vec<Arc<View>> {
        self.plugins.borrow().by_name.values().filter_map(|loaded| Some(loaded.view.as_ref()?.0.clone())).collect()
    }

    fn is_loading(&self) -> bool {
        let all = self.plugins.borrow();
        !all.has_listed || all.by_name.values().any(|loaded| loaded.outcome.is_none())
    }
}

impl Modules {
    pub fn new(services: Services, api: Api) -> Self {
        Self { services, api, plugins: watch::Sender::default() }
    }

    pub fn any(&self) -> bool {
        self.plugins.borrow().by_name.values().any(|loaded| loaded.active.is_some())
    }

    /// Waits until each serving module has loaded, or has failed to.
    pub async fn caught_up(&self) {
        let is_done = |all: &Plugins| all.has_listed && all.by_name.values().all(|loaded| loaded.outcome.is_some());
        let _ = self.plugins.subscribe().wait_for(is_done).await;
    }

    /// Absent if the serving module has no such hook.
    pub async fn for_admission(
        &self,
        plugin: &str,
        hook: AdmissionHook,
        object: &ObjectId,
    ) -> Result<Option<(Serving, Webhook)>, Problem> {
        self.find(plugin, |loaded| {
            let serving = loaded.active.as_ref()?;
            let mut granted = serving.revision.description().granted_webhooks(&serving.revision.grants);
            Some((serving.clone(), granted.find(|it| it.hook == hook && it.is_for(object))?.clone()))
        })
        .await
    }

    pub async fn for_conversion(
        &self,
        plugin: &str,
        object: &ObjectId,
        versions: [&str; 2],
    ) -> Result<Serving, Problem> {
        let knows = |serving: &&Serving| {
            let own = serving.revision.description().crd(&object.group, &object.kind);
            own.is_some_and(|own| crd::is_converted(own) && versions.iter().all(|it| crd::version(own, it).is_some()))
        };
        let choose = |loaded: &Loaded| loaded.active.iter().chain(&loaded.replaced).find(knows).cloned();
        self.find(plugin, choose).await?.ok_or_else(|| {
            let [from, to] = versions;
            let message = format!("the plugin {plugin} does not convert {} from {from} to {to}", object.kind);
            Problem::new(reason::CONVERSION_FAILED, message)
        })
    }

    /// Waits for a module that is on its way.
    async fn find<T>(&self, plugin: &str, choose: impl Fn(&Loaded) -> Option<T>) -> Result<Option<T>, Problem> {
        let (mut updates, mut has_waited) = (self.plugins.subscribe(), false);
        loop {
            let outcome = {
                let all = updates.borrow_and_update();
                let loaded = all.by_name.get(plugin);
                if let Some(found) = loaded.and_then(&choose) {
                    return Ok(Some(found));
                }
                let unknown = || Err(Problem::new(reason::NOT_FOUND, format!("this host serves no Plugin {plugin}")));
                loaded.map_or_else(|| all.has_listed.then(unknown), |loaded| loaded.outcome.clone())
            };
            match outcome.filter(|_| has_waited) {
                Some(outcome) => return outcome.map(|()| None),
                None => has_waited = timeout(LAG, updates.changed()).await.is_err(),
            }
        }
    }

    /// Never returns while the cluster has the Plugin CRD.
    pub async fn follow(self: Arc<Self>, selector: String) {
        let watch = PluginWatch::unmonitored(&self.services.api, &selector);
        let listed = watch.listed().await.into_iter().map(|id| (id.name.to_string(), Loaded::default()));
        self.plugins.send_replace(Plugins { by_name: listed.collect(), has_listed: true });
        let mut followers: HashMap<String, (watch::Sender<Arc<Live>>, AbortOnDropHandle<()>)> = HashMap::new();
        while let Ok((id, plugin)) = watch.next_change().await {
            let name = id.name.to_string();
            match (plugin, followers.get(&name)) {
                (Some(plugin), Some((updates, _))) => drop(updates.send_replace(plugin)),
                (Some(plugin), None) => {
                    self.plugins.send_modify(|all| drop(all.by_name.insert(name.clone(), Loaded::default())));
                    let (updates, receiver) = watch::channel(plugin);
                    let follower = Follower { modules: self.clone(), name: name.clone(), loaded: Loaded::default() };
                    followers.insert(name, (updates, AbortOnDropHandle::new(tokio::spawn(follower.run(receiver)))));
                }
                (None, _) => {
                    followers.remove(&name);
                    self.plugins.send_modify(|all| drop(all.by_name.remove(&name)));
                }
            }
        }
    }
}
