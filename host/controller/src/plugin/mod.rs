//! The task behind one Plugin. Its state is the Plugin's status, which is stored before it is acted on, so a
//! restart takes up where the last process stopped.

mod apis;
mod driver;
mod events;
mod finish;
mod key;
mod parents;
mod preflight;
mod publish;
mod unproven;
mod webhooks;

use std::{sync::Arc, time::Duration};

use rehook_api::{PluginSpec, PluginStatus, Revision};
use rehook_core::{
    Digest, Problem, names,
    object::live::Live,
    policy::{grants::Grants, preflight::Vetting, selection::Selected},
    reason,
};
use serde::Deserialize;
use tokio::{sync::watch, time::Instant};
use tokio_util::sync::CancellationToken;

use crate::{
    LoadedRevision,
    api::plugins,
    backoff::{Retry, backoff},
    finalizers,
    finalizers::Finalizer,
    monitor::PluginMonitor,
    revisions::{Route, Routing, UnprovenRoute},
    rollout::{News, Request, State, Task, Transition},
    runtime::{Attempts, Charter, ChildKinds, Lasting, Runtime},
    services::Services,
    stored,
    triggers::reconcile,
};

/// How often an idle plugin checks on its watches. That costs no request.
const IDLE: Duration = Duration::from_secs(2);

struct Plugin {
    services: Arc<Services>,
    updates: watch::Receiver<Arc<Live>>,
    name: String,
    live: Arc<Live>,
    spec: PluginSpec,
    request: Request,
    /// The parents that are served, as of the last commit.
    selected: Selected,
    hold: parents::Hold,
    /// Absent until the key has been read.
    signing: Option<key::Signing>,
    monitor: Arc<PluginMonitor>,
    /// Has the status.
    state: State,
    published: PluginStatus,
    child_kinds: Arc<ChildKinds>,
    route: Arc<Route>,
    attempts: Arc<Attempts>,
    runtime: Option<Arc<Runtime>>,
    is_serving: bool,
    /// Whether the runtime sees all the parents, as of the last commit.
    watching: Result<(), Problem>,
    review: Option<unproven::Review>,
    /// The serving module, or why there is none.
    active: Result<Arc<LoadedRevision>, Problem>,
    active_retry: Retry,
    candidate: Option<Arc<LoadedRevision>>,
    finish: finish::Finish,
    registered: Option<webhooks::Registered>,
    aggregated: Option<apis::Aggregated>,
    /// Stored modules that may no longer be needed.
    released: Vec<Digest>,
    unannounced: Vec<Transition>,
}

pub async fn serve(services: Arc<Services>, updates: watch::Receiver<Arc<Live>>, stop: CancellationToken) {
    let live = updates.borrow().clone();
    let mut status = PluginStatus::deserialize(&live.value()["status"]).unwrap_or_default();
    let spec = PluginSpec::deserialize(&live.value()["spec"]).unwrap_or_default();
    let generation = live.generation;
    let record = (services.api.clone(), live.id.name.to_string(), live.uid.clone());
    let registration = services.monitor.register(&live.id.name);
    let mut plugin = Plugin {
        child_kinds: Arc::new(ChildKinds::new(std::mem::take(&mut status.child_kinds), Some(record))),
        route: services.revisions.register(&live.id.name),
        attempts: Arc::default(),
        services,
        updates,
        name: live.id.name.to_string(),
        live,
        spec: PluginSpec::default(),
        request: Request::default(),
        selected: Selected::default(),
        hold: parents::Hold::default(),
        signing: None,
        monitor: registration.plugin.clone(),
        published: status.clone(),
        state: State::new(unproven::migrated(status, &spec, generation)),
        runtime: None,
        is_serving: false,
        watching: Err(Problem::new(reason::UNAVAILABLE, "no watch has started")),
        review: None,
        active: Err(Problem::new("Loading", "no module has loaded yet")),
        active_retry: Retry::default(),
        candidate: None,
        finish: finish::Finish::new(),
        registered: None,
        aggregated: None,
        released: Vec::new(),
        unannounced: Vec::new(),
    };
    stop.run_until_cancelled(plugin.run()).await;
    plugin.stop_runtime().await;
}

impl Plugin {
    async fn run(&mut self) {
        let mut failures = 0;
        loop {
            let live = self.updates.borrow_and_update().clone();
            if std::mem::replace(&mut self.live, live).reconcile_request != self.live.reconcile_request {
                self.active_retry = Retry::default();
                self.advance(Some(News::RetryNow));
                self.runtime.iter().for_each(|runtime| runtime.wake_all());
            }
            let pause = match self.step().await {
                Ok(pause) => {
                    failures = 0;
                    pause
                }
                Err(problem) => {
                    tracing::warn!(plugin = self.name, %problem, "trying again");
                    failures += 1;
                    self.publish_problem(&problem).await;
                    // Not cut short by an update, since reporting the problem is one.
                    tokio::time::sleep(backoff(failures, IDLE)).await;
                    continue;
                }
            };
            if let Ok(Err(_)) = tokio::time::timeout(pause, self.updates.changed()).await {
                return;
            }
        }
    }

    /// Makes at most one move, and gives how long to wait before the next.
    async fn step(&mut self) -> Result<Duration, Problem> {
        if self.live.deleting {
            return self.retire().await.map(|()| IDLE);
        }
        self.spec = PluginSpec::deserialize(&self.live.value()["spec"])
            .map_err(|error| Problem::new(reason::INVALID_CONFIG, format!("the spec cannot be read: {error}")))?;
        self.request = Request::of(&self.live, &self.spec);
        self.set_finalizer(Finalizer::Present).await?;
        self.note_roles();
        if self.spec.suspend {
            return self.suspend().await.map(|()| IDLE);
        }
        self.spec.parents.check()?;
        match self.load_key().await {
            Err(problem) if problem.reason == reason::KEY_UNAVAILABLE => {
                tracing::error!(plugin = self.name, %problem, "it is not served");
                return self.publish(Err(problem)).await.map(|()| IDLE);
            }
            loaded => loaded?,
        }
        self.count_losses();
        let mut task = self.advance(None);
        self.restore_active().await;
        if matches!(task, Task::RestoreCanary { .. }) {
            let news = self.perform(task).await;
            task = self.advance(news);
        }
        self.review_unproven();
        self.commit().await?;
        if self.finish().await {
            return Ok(Duration::ZERO);
        }
        let news = self.perform(task).await;
        let Some(news) = news else {
            return Ok(if task == Task::Survey { self.poll_time() } else { self.idle_time() });
        };
        let obstacle = if let News::Rehearsed(Err(problem)) = &news { Err(problem.clone()) } else { Ok(()) };
        let next = self.advance(Some(news));
        obstacle?;
        Ok(match next {
            _ if self.state.status != self.published => Duration::ZERO,
            Task::Idle => IDLE,
            Task::Survey => self.poll_time(),
            _ => Duration::ZERO,
        })
    }

    /// Passes do not wake this task, so it looks more often while it has something to hear from them.
    fn idle_time(&self) -> Duration {
        if self.state.status.finishing || !self.state.status.unproven.is_empty() { IDLE / 4 } else { IDLE }
    }

    /// Says so only once the passes in flight have ended.
    async fn suspend(&mut self) -> Result<(), Problem> {
        self.stop_runtime().await;
        self.advance(Some(News::Suspended));
        // Objects must stay readable, so the webhooks go on.
        if self.state.status.webhooks {
            self.restore_active().await;
            self.register_webhooks().await?;
            if !self.state.status.finishing {
                self.register_apis().await?;
            }
        }
        let message = format!("it is suspended; run `rehook resume {}`", self.name);
        self.publish(Err(Problem::new(reason::SUSPENDED, message))).await
    }

    /// Loads the module that the status says is serving, unless this host has done so as a standby.
    async fn restore_active(&mut self) {
        let missing = self.state.status.active.as_ref().filter(|_| self.active.is_err());
        let Some(revision) = missing.filter(|_| self.active_retry.is_due(self.live.generation, Instant::now())) else {
            return;
        };
        self.active = match self.route.get().active.filter(|loaded| loaded.is(revision)) {
            Some(loaded) => Ok(loaded),
            None => self.load(revision, Vetting::Accepted).await,
        };
        if let Err(problem) = &self.active {
            tracing::warn!(plugin = self.name, %problem, "the serving module cannot be loaded");
            self.active_retry.failed(self.live.generation, Instant::now());
        } else if let Err(problem) = self.keep_modules(revision).await {
            tracing::warn!(plugin = self.name, %problem, "a tool that prunes could take the serving module away");
        }
    }

    async fn load(&self, revision: &Revision, vetting: Vetting) -> Result<Arc<LoadedRevision>, Problem> {
        let (Services { api, backends, .. }, limits) = (&*self.services, self.spec.limits.unwrap_or_default());
        LoadedRevision::load(api, backends, &self.name, revision, limits, vetting).await
    }

    /// Stores the status, and then makes the runtime act on it.
    async fn commit(&mut self) -> Result<(), Problem> {
        if self.rights_to_undo().is_none() {
            self.finish.stop_waiting();
        }
        self.selected = self.state.status.selection(&self.spec).check()?;
        self.register_webhooks().await?;
        let module = self.active.clone().ok().or_else(|| self.candidate.clone());
        let charter = |module: &Arc<LoadedRevision>| {
            Charter::new(&self.live.uid, self.selected.clone(), self.running_grants(), module.description())
        };
        let charter = module.as_ref().map(charter);
        if self.runtime.as_ref().map(|runtime| &runtime.charter) != charter.as_ref() {
            self.stop_runtime().await;
            if let Some(charter) = charter {
                let Services { api, backends, .. } = &*self.services;
                let (meters, route, attempts) =
                    (self.monitor.meters.clone(), self.route.clone(), self.attempts.clone());
                let (kinds, lasting) = (self.child_kinds.clone(), Lasting { meters, route, attempts });
                let api = api.verifying(self.signing.as_ref().map(|signing| signing.verifier.clone()));
                let runtime = Runtime::new(&api, backends, &self.name, charter, kinds, lasting).await?;
                self.monitor.follow(self.runtime.insert(runtime));
            }
        }
        let mut health = self.active.clone().map(drop).and(self.webhook_health());
        if let Some(runtime) = &self.runtime {
            // Limits hold by the time that their generation is reported.
            runtime.route(Routing { limits: self.spec.limits.unwrap_or_default(), ..runtime.routing() });
            self.watching = runtime.watch_parents().await;
            health = health.and(self.watching.clone());
        }
        if let Some(module) = self.active.clone().ok().or_else(|| self.canary().map(|canary| canary.candidate)) {
            self.guard_newcomers(&module).await;
            self.settle_parents(&module).await?;
            health = self.hold_parents(&module, &health).await?.map_or(health, Err);
        }
        self.register_apis().await?;
        health =
            health.and(self.api_outcome().or_else(|problem| if problem.is_outage() { Ok(()) } else { Err(problem) }));
        self.migrate_claims().await;
        self.publish(health).await?;

        if let Some(runtime) = &self.runtime {
            let routing = self.routing();
            let is_at_rest = routing.canary.is_none() && routing.unproven.is_empty();
            runtime.route(routing);
            if is_at_rest {
                runtime.standings.clear();
            }
            if !std::mem::replace(&mut self.is_serving, true) {
                runtime.serve(self.services.workers, reconcile::run);
            }
        }
        self.collect_modules().await;
        Ok(())
    }

    /// Each revision keeps its own rights for as long as it runs, whatever the spec has come to say.
    fn running_grants(&self) -> Grants {
        let serving = self.state.status.active.as_ref().map(Revision::all_grants);
        let others = self.candidate.iter().map(|it| (*it.grants).clone()).chain(self.rights_to_undo());
        serving.into_iter().chain(others).reduce(|all, more| all.union(&more)).unwrap_or_default()
    }

    fn routing(&self) -> Routing {
        let idle = Routing {
            limits: self.spec.limits.unwrap_or_default(),
            approved: self.state.approved().clone(),
            unproven: UnprovenRoute::all_of(&self.state.status),
            ..Routing::default()
        };
        if self.hold.is_granted() {
            Routing { active: self.active.clone().ok(), canary: self.canary(), ..idle }
        } else {
            idle
        }
    }

    fn status_with_child_kinds(&self) -> PluginStatus {
        PluginStatus { child_kinds: self.child_kinds.all(), ..self.state.status.clone() }
    }

    async fn stop_runtime(&mut self) {
        if let Some(runtime) = &self.runtime {
            runtime.drain().await;
        }
        self.count_losses();
        (self.runtime, self.is_serving, self.review) = (None, false, None);
    }

    /// Leaves parents and children as they are, and strands no finalizer.
    async fn retire(&mut self) -> Result<(), Problem> {
        self.stop_runtime().await;
        if self.live.finalizers.iter().any(|name| name == names::PLUGIN_FINALIZER) {
            self.aggregated = None;
            self.withdraw_apis(&[]).await?;
            self.withdraw_webhooks().await?;
            self.release_all_parents().await?;
            if let Err(problem) = stored::delete_copies(&self.services.api, &self.name).await {
                tracing::warn!(plugin = self.name, %problem, "stored modules stay until the plugin is uninstalled");
            }
            tracing::info!(plugin = self.name, "removed");
        }
        self.set_finalizer(Finalizer::Absent).await
    }

    async fn set_finalizer(&mut self, wanted: Finalizer) -> Result<(), Problem> {
        if Finalizer::on(&self.live, names::PLUGIN_FINALIZER) == wanted {
            return Ok(());
        }
        match finalizers::set(&self.services.api, &plugins(), &self.live, names::PLUGIN_FINALIZER, wanted).await {
            // The newer Plugin is on its way, and brings another try.
            Err(error) if !error.is_conflict() => {
                Err(error.problem("editing the Plugin's finalizers", reason::UNAVAILABLE))
            }
            _ => Ok(()),
        }
    }
}
