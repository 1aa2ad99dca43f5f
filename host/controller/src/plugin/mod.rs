//! The task behind one Plugin. Its state is the Plugin's status, which is stored before it is acted on, so a
//! restart takes up where the last process stopped.

mod admit;
mod history;
mod parents;
mod publish;
mod rollout;
mod steps;

use std::{sync::Arc, time::Duration};

use rehook_api::{PluginSpec, PluginStatus, Revision};
use rehook_core::{
    Digest, Problem, names,
    object::live::Live,
    policy::selection::Selected,
    ports::{Compiler, Sources},
    reason,
};
use serde::Deserialize;
use tokio::{sync::watch, time::Instant};
use tokio_util::sync::CancellationToken;

use crate::{
    Api, Loaded, Monitor, fetch_module, finalizers,
    monitor::Meters,
    plugins::plugins,
    queue::backoff,
    revision::Routing,
    runtime::{Charter, ChildKinds, Runtime},
};

/// How often an idle plugin checks on its watches. That costs no request.
const IDLE: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Services {
    /// As the host itself.
    pub api: Api,
    pub compiler: Arc<dyn Compiler>,
    pub sources: Arc<dyn Sources>,
    pub workers: usize,
    pub monitor: Arc<Monitor>,
}

struct Plugin {
    services: Arc<Services>,
    updates: watch::Receiver<Arc<Live>>,
    name: String,
    live: Arc<Live>,
    spec: PluginSpec,
    selected: Selected,
    hold: parents::Hold,
    meters: Arc<Meters>,
    status: PluginStatus,
    published: PluginStatus,
    child_kinds: Arc<ChildKinds>,
    runtime: Option<Arc<Runtime>>,
    is_serving: bool,
    /// The serving module, or why there is none.
    active: Result<Arc<Loaded>, Problem>,
    active_retry: Retry,
    candidate: Option<Arc<Loaded>>,
    candidate_retry: Retry,
    /// Not stored, so that time spent down does not count against a step.
    step_began: Instant,
    /// Stored modules that may no longer be needed.
    dropped: Vec<Digest>,
}

/// When something that failed is next tried.
#[derive(Default)]
struct Retry {
    failures: u32,
    /// The Plugin's generation at the last failure, and when that was.
    last: Option<(u64, Instant)>,
}

impl Retry {
    /// An edit to the Plugin may mend anything. Time alone mends only what `may_pass`.
    fn is_due(&self, generation: u64, may_pass: bool) -> bool {
        self.last.is_none_or(|(seen, at)| {
            seen != generation || (may_pass && at.elapsed() >= backoff(self.failures, LONGEST_RETRY))
        })
    }

    fn failed(&mut self, generation: u64) {
        *self = Self { failures: self.failures + 1, last: Some((generation, Instant::now())) };
    }
}

pub async fn serve(services: Arc<Services>, updates: watch::Receiver<Arc<Live>>, stop: CancellationToken) {
    let live = updates.borrow().clone();
    let mut status = PluginStatus::deserialize(&live.value()["status"]).unwrap_or_default();
    let record = (services.api.clone(), live.id.name.to_string(), live.uid.clone());
    let registration = services.monitor.register(&live.id.name);
    let mut plugin = Plugin {
        child_kinds: Arc::new(ChildKinds::new(std::mem::take(&mut status.child_kinds), Some(record))),
        services,
        updates,
        name: live.id.name.to_string(),
        live,
        spec: PluginSpec::default(),
        selected: Selected::default(),
        hold: parents::Hold::default(),
        meters: registration.meters.clone(),
        published: status.clone(),
        status,
        runtime: None,
        is_serving: false,
        active: Err(Problem::new("Loading", "no module has loaded yet")),
        active_retry: Retry::default(),
        candidate: None,
        candidate_retry: Retry::default(),
        step_began: Instant::now(),
        dropped: Vec::new(),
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
                (self.active_retry, self.candidate_retry) = Default::default();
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
        self.set_finalizer(true).await?;
        if self.spec.suspend {
            return self.suspend().await.map(|()| IDLE);
        }
        self.selected = self.spec.parents.check()?;
        self.follow_spec();
        self.restore().await;
        self.commit().await?;
        let pause = self.advance().await?;
        Ok(if self.status == self.published { pause } else { Duration::ZERO })
    }

    /// Says so only once the passes in flight have ended.
    async fn suspend(&mut self) -> Result<(), Problem> {
        self.stop_runtime().await;
        self.step_began = Instant::now();
        let message = format!("it is suspended; run `rehook resume {}`", self.name);
        self.publish(Err(Problem::new(reason::SUSPENDED, message))).await
    }

    /// Loads what the status says is running. A canary's parents must not see the old module in between.
    async fn restore(&mut self) {
        let missing = self.status.active.clone().filter(|_| self.active.is_err());
        if let Some(revision) = missing.filter(|_| self.active_retry.is_due(self.live.generation, true)) {
            self.active = self.load(&revision).await;
            if let Err(problem) = &self.active {
                tracing::warn!(plugin = self.name, %problem, "the serving module cannot be loaded");
                self.active_retry.failed(self.live.generation);
            }
        }
        self.restore_canary().await;
    }

    async fn load(&self, revision: &Revision) -> Result<Arc<Loaded>, Problem> {
        let Services { api, compiler, sources, .. } = &*self.services;
        let wasm = fetch_module(api, &**sources, &self.name, &revision.module).await?;
        Loaded::new(compiler.load(wasm).await?, revision, self.spec.limits.unwrap_or_default()).await
    }

    /// Stores the status, and then makes the runtime act on it.
    async fn commit(&mut self) -> Result<(), Problem> {
        let module = self.active.clone().ok().or_else(|| self.candidate.clone());
        let charter = module.as_ref().map(|module| Charter::new(&self.spec, &module.description)).transpose()?;
        if self.runtime.as_ref().map(|runtime| &runtime.charter) != charter.as_ref() {
            let once_listed = self.runtime.iter().flat_map(|runtime| runtime.charter.functions.modules());
            self.dropped.extend(once_listed.filter_map(|module| module.digest.parse().ok()));
            self.let_parents_return().await;
            self.stop_runtime().await;
            if let Some(charter) = charter {
                let Services { api, compiler, sources, .. } = &*self.services;
                let (kinds, meters) = (self.child_kinds.clone(), self.meters.clone());
                let runtime = Runtime::new(api, compiler.clone(), sources.clone(), &self.name, charter, kinds, meters);
                self.meters.follow(self.runtime.insert(runtime.await?));
            }
        }
        let mut health = self.active.clone().map(drop);
        if let Some(runtime) = &self.runtime {
            // Limits hold by the time that their generation is reported.
            runtime.route(Routing { limits: self.spec.limits.unwrap_or_default(), ..runtime.routing() });
            health = health.and(runtime.watch_parents().await);
        }
        if let Some(module) = self.active.clone().ok().or_else(|| self.trial().map(|trial| trial.candidate)) {
            self.settle_parents(&module).await?;
            health = self.hold_parents(&module, health).await?;
        }
        self.publish(health).await?;

        if let Some(runtime) = &self.runtime {
            runtime.route(self.routing());
            if !std::mem::replace(&mut self.is_serving, true) {
                runtime.serve(self.services.workers);
            }
        }
        self.collect_modules().await;
        Ok(())
    }

    fn routing(&self) -> Routing {
        let idle = Routing { limits: self.spec.limits.unwrap_or_default(), ..Routing::default() };
        if self.hold.is_granted() {
            Routing { active: self.active.clone().ok(), trial: self.trial(), ..idle }
        } else {
            idle
        }
    }

    async fn stop_runtime(&mut self) {
        if let Some(runtime) = &self.runtime {
            runtime.drain().await;
        }
        (self.runtime, self.is_serving) = (None, false);
    }

    /// Leaves parents and children as they are, and strands no finalizer.
    async fn retire(&mut self) -> Result<(), Problem> {
        self.stop_runtime().await;
        if self.live.finalizers.iter().any(|name| name == names::PLUGIN_FINALIZER) {
            self.release_all_parents().await?;
            tracing::info!(plugin = self.name, "removed");
        }
        self.set_finalizer(false).await
    }

    async fn set_finalizer(&mut self, present: bool) -> Result<(), Problem> {
        if self.live.finalizers.iter().any(|name| name == names::PLUGIN_FINALIZER) == present {
            return Ok(());
        }
        match finalizers::set(&self.services.api, &plugins(), &self.live, names::PLUGIN_FINALIZER, present).await {
            // The newer Plugin is on its way, and brings another try.
            Err(error) if !error.is_conflict() => {
                Err(error.problem("editing the Plugin's finalizers", reason::UNAVAILABLE))
            }
            _ => Ok(()),
        }
    }

    fn annotation(&self, key: &str) -> Option<String> {
        annotation(&self.live, key)
    }

    /// Gives up on slow work once the operator has asked for something else.
    async fn unless_overtaken<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let request = |live: &Live| (live.generation, live.deleting, annotation(live, names::ABORT_ANNOTATION));
        let (current, mut updates) = (request(&self.live), self.updates.clone());
        let overtaken = async { drop(updates.wait_for(|live| request(live) != current).await) };
        tokio::select! {
            done = work => Some(done),
            () = overtaken => None,
        }
    }
}

fn annotation(live: &Live, key: &str) -> Option<String> {
    live.value()["metadata"]["annotations"][key].as_str().map(str::to_owned)
}
