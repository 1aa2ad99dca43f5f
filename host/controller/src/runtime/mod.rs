//! Serves one plugin's parents, as its ServiceAccount and within one set of grants.

mod account;
mod attempts;
mod charter;
mod child_kinds;
mod claims;
mod cluster_facts;
mod detached;
mod memory;
mod pacing;
mod revisions;
pub mod slots;
mod standing;
mod status_shapes;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

pub use attempts::{Attempts, Running};
pub use charter::{Charter, check_confinable};
pub use child_kinds::{ChildKinds, labelled_children};
use futures::future::join_all;
pub use memory::{ActionRetry, Memories, Memory};
use parking_lot::Mutex;
use rehook_core::{
    Problem,
    digest::fingerprint,
    object::{
        ApiKind, Name, ObjectId,
        labels::Selector,
        live::{Live, OwnerReference},
        text_at,
    },
    policy::grants::{Grants, Scope, Verbs},
    reason,
};
use rehook_engine::semaphore::FairSemaphore;
use serde_json::Value;
use slots::Slots;
pub use standing::{Standing, Standings, Verdict};
use status_shapes::StatusShapes;
use tokio::time::Instant;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Api,
    backends::Backends,
    cache::{Cache, Purpose, Watch},
    fetches::FetchCache,
    keyed_mutex::KeyedMutex,
    meters::Meters,
    revisions::{LoadedRevision, Route, Routing},
};

/// Calls in flight for one plugin. Each plugin has its own, so that one that spins holds up no other.
const HOOK_SLOTS: usize = 4;
const HOUSEKEEPING: Duration = Duration::from_millis(500);

pub struct Runtime {
    pub plugin: String,
    /// See `Tenure::plugin`.
    pub mark: Name,
    pub charter: Charter,
    pub api: Api,
    /// As the host itself.
    pub host_api: Api,
    pub meters: Arc<Meters>,
    pub server_version: Arc<str>,
    pub cache: Cache,
    pub child_kinds: Arc<ChildKinds>,
    pub attempts: Arc<Attempts>,
    pub slots: Slots,
    pub locks: KeyedMutex,
    pub memories: Memories,
    pub hook_slots: FairSemaphore,
    pub standings: Standings,
    pub status_shapes: StatusShapes,
    pub anchor: Option<Arc<OwnerReference>>,
    /// The StorageClasses that are known to wait for a Pod. That setting is immutable.
    lazy_classes: Mutex<HashSet<String>>,
    backends: Backends,
    /// One for each revision's settings.
    fetches: Mutex<Vec<(Arc<Value>, Arc<FetchCache>)>>,
    /// By rollout, the revisions that unproven parents ran on before. Each is loaded when it is first needed.
    formers: tokio::sync::Mutex<HashMap<u32, Arc<LoadedRevision>>>,
    route: Arc<Route>,
    stop: CancellationToken,
    tasks: TaskTracker,
}

/// What passes from one of a Plugin's runtimes to the next.
#[derive(Default)]
pub struct Lasting {
    pub meters: Arc<Meters>,
    pub route: Arc<Route>,
    pub attempts: Arc<Attempts>,
}

impl Runtime {
    /// Watches start on first use, and nothing is written until [`Self::serve`].
    pub async fn new(
        host_api: &Api,
        backends: &Backends,
        plugin: &str,
        charter: Charter,
        child_kinds: Arc<ChildKinds>,
        Lasting { meters, route, attempts }: Lasting,
    ) -> Result<Arc<Self>, Problem> {
        let api = host_api.as_plugin(plugin).counted_in(meters.clone());
        let version = api.get_path("/version").await;
        let version =
            version.map_err(|error| error.problem("acting as the plugin's ServiceAccount", reason::UNAVAILABLE))?;
        let cache = Cache::new(api.clone(), plugin, charter.grants.clone());
        Ok(Arc::new(Self {
            plugin: plugin.to_owned(),
            mark: fingerprint(&charter.uid)[..8].into(),
            server_version: text_at(&version.unwrap_or_default(), "/gitVersion").into(),
            backends: backends.clone(),
            fetches: Mutex::default(),
            formers: Default::default(),
            standings: Standings::default(),
            status_shapes: StatusShapes::default(),
            anchor: cluster_facts::anchor(host_api).await?,
            lazy_classes: Mutex::default(),
            cache,
            attempts,
            slots: Slots::default(),
            child_kinds,
            locks: KeyedMutex::default(),
            memories: Memories::default(),
            hook_slots: FairSemaphore::new(HOOK_SLOTS),
            route,
            stop: CancellationToken::new(),
            tasks: TaskTracker::new(),
            host_api: host_api.clone(),
            api,
            charter,
            meters,
        }))
    }

    pub fn grants(&self) -> &Grants {
        &self.charter.grants
    }

    /// The plugin's name, if it is only attached to this parent.
    pub fn attached_to(&self, parent: &ObjectId) -> Option<&str> {
        self.charter.attached_kinds.iter().any(|kind| parent.is(kind.group(), &kind.kind)).then_some(&self.plugin)
    }

    pub fn routing(&self) -> Routing {
        self.route.get()
    }

    /// Passes in flight finish as they began, and then every parent runs again.
    pub fn route(&self, routing: Routing) {
        self.forget_revisions(&routing);
        if routing.differs_from(&self.route.set(routing.clone())) {
            self.wake_all();
        }
    }

    pub fn wake_all(&self) {
        self.cache.waker().wake_routinely(self.watched_parents().map(|parent| parent.id.clone()));
    }

    /// Starts any parent watch that is not running, and waits for them all.
    pub async fn watch_parents(&self) -> Result<(), Problem> {
        let mut health = Ok(());
        for kind in &self.charter.parent_kinds {
            let watched = async {
                let Some(served) = self.cache.discovery.find(&kind.api_version, &kind.kind).await? else {
                    let message = format!("the server does not serve {kind}; run `rehook install` to restore its CRD");
                    return Err(Problem::new(reason::MISSING_KINDS, message));
                };
                check_confinable(&served, &self.charter.selected)?;
                let watch = |place| self.cache.watch(Purpose::Parents, kind, &Scope::new(place, ""));
                let watches: Vec<_> = self.charter.selected.places().into_iter().map(watch).collect();
                join_all(watches.iter().map(|watch| watch.synced())).await.into_iter().collect()
            };
            health = health.and(watched.await);
        }
        health
    }

    /// The selector is applied here and not by the server, so that a parent which has left it can still be released.
    pub fn watched_parents(&self) -> impl Iterator<Item = Arc<Live>> {
        self.cache.running(Purpose::Parents).into_iter().flat_map(|watch| watch.list("", &Selector::default()))
    }

    pub fn serves(&self, parent: &Live) -> bool {
        !parent.id.is_the_hosts() && self.charter.selected.includes(&parent.id.namespace, &parent.labels)
    }

    pub fn parents(&self) -> Vec<Arc<Live>> {
        self.watched_parents().filter(|parent| self.serves(parent)).collect()
    }

    pub fn parent(&self, id: &ObjectId) -> Option<Arc<Live>> {
        self.cache.find(Purpose::Parents, id).filter(|parent| self.serves(parent))
    }

    /// The watches on a kind's children, once each has synced or failed.
    pub async fn settled_watches(&self, kind: &ApiKind) -> Result<Vec<Arc<Watch>>, Problem> {
        let mut scopes = self.grants().watch_scopes(kind, Verbs::CONTRIBUTE);
        if scopes.is_empty() {
            return Ok(Vec::new());
        }
        let Some(served) = self.cache.discovery.find(&kind.api_version, &kind.kind).await? else {
            return Ok(Vec::new());
        };
        // A right in a namespace gives none to objects that have no namespace.
        scopes.retain(|scope| served.namespaced || scope.namespace.is_none());
        let watches: Vec<_> = scopes.iter().map(|scope| self.cache.watch(Purpose::Children, kind, scope)).collect();
        for watch in &watches {
            let _ = watch.synced().await;
        }
        Ok(watches)
    }

    /// As far as the watches that are running tell.
    pub fn has_children(&self, parent: &Live) -> bool {
        self.cache.running(Purpose::Children).iter().any(|watch| !watch.claimed_by(&parent.uid).is_empty())
    }

    /// Asks the server, since a miss in a cache is no proof of absence.
    pub async fn reread(&self, kind: &ApiKind, id: &ObjectId) -> Result<Option<Arc<Live>>, Problem> {
        let live = self.api.get_live(kind, id).await;
        Ok(live.map_err(|error| error.problem(format_args!("reading {id}"), reason::UNAVAILABLE))?.map(Arc::new))
    }

    /// Works through the queue, with `workers` passes at a time, and spare ones for other namespaces.
    pub fn serve<F: Future<Output = ()> + Send + 'static>(
        self: &Arc<Self>,
        workers: usize,
        pass: fn(Arc<Self>, ObjectId) -> F,
    ) {
        let runtime = self.clone();
        self.tasks.spawn(self.stop.clone().run_until_cancelled_owned(async move {
            loop {
                let (id, waited) = runtime.cache.waker().queue.next(workers).await;
                runtime.meters.dequeued(waited);
                let (worker, passer, parent) = (runtime.clone(), runtime.clone(), id.clone());
                runtime.tasks.spawn(async move {
                    // A task of its own, so that even a panic gives the parent back to the queue.
                    if let Err(error) = tokio::spawn(pass(passer, parent)).await {
                        tracing::error!(plugin = worker.plugin, parent = %id, %error, "a pass was cut short");
                    }
                    worker.cache.waker().queue.done(&id);
                });
            }
        }));
        self.keep_caches(&self.stop);
        if let Some(period) = self.api.timing.resync {
            self.tasks.spawn(self.stop.clone().run_until_cancelled_owned(self.clone().resync(period)));
        }
    }

    /// Polls what hooks want polled, and lets go of what none reads any more, until `stop`.
    pub fn keep_caches(self: &Arc<Self>, stop: &CancellationToken) {
        let runtime = self.clone();
        self.tasks.spawn(stop.clone().run_until_cancelled_owned(async move {
            loop {
                tokio::time::sleep(HOUSEKEEPING).await;
                runtime.fetch_caches().iter().for_each(FetchCache::tend);
            }
        }));
        let runtime = self.clone();
        self.tasks.spawn(stop.clone().run_until_cancelled_owned(async move {
            loop {
                tokio::time::sleep(runtime.api.timing.watch / 2).await;
                runtime.cache.sweep_lookups();
            }
        }));
    }

    /// Runs each parent once in every period, spread over it so that real changes do not queue behind them all.
    async fn resync(self: Arc<Self>, period: Duration) {
        tokio::time::sleep(period).await;
        loop {
            let began = Instant::now();
            let parents: Vec<ObjectId> = self.parents().iter().map(|parent| parent.id.clone()).collect();
            let count = parents.len() as f64;
            for (place, parent) in parents.into_iter().enumerate() {
                tokio::time::sleep_until(began + period.mul_f64(place as f64 / count)).await;
                self.cache.waker().wake_routinely([parent]);
            }
            tokio::time::sleep_until(began + period).await;
        }
    }

    /// Lets the passes in flight finish, and starts no more.
    pub async fn drain(&self) {
        self.stop.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}
