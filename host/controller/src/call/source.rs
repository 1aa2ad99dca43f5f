//! Answers one call's reads from the runtime's caches, and has the parent run again when an answer changes.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use rehook_core::{
    object::{ApiKind, ObjectId, ServedKind, group_of, live::Live},
    policy::{
        grants::{Scope, Verbs},
        limits::Limits,
    },
};
use rehook_engine::capability::{AnyFetch, Fetched, Pending, Query, Source, Unanswered};
use serde_json::Value;

use crate::{
    cache::{Interest, Purpose, Watch, in_any_version},
    fetches::Pinned,
    runtime::Runtime,
};

/// How long a read waits for an answer that is on its way. Ending the call at each would make many reads quadratic.
const MOMENT: Duration = Duration::from_millis(100);

pub struct CacheSource {
    runtime: Arc<Runtime>,
    parent: ObjectId,
    /// See [`Runtime::fetches`].
    settings: Arc<Value>,
    pinned: Pinned,
    /// Imports are called from a thread of their own.
    tasks: tokio::runtime::Handle,
    /// How long the call may still wait in all.
    patience: Mutex<Duration>,
}

impl CacheSource {
    pub fn new(
        runtime: &Arc<Runtime>,
        parent: &ObjectId,
        settings: &Arc<Value>,
        limits: &Limits,
        pinned: Pinned,
    ) -> Self {
        let patience = Mutex::new(Duration::from_millis((limits.time_millis / 10).into()));
        Self {
            runtime: runtime.clone(),
            parent: parent.clone(),
            settings: settings.clone(),
            pinned,
            tasks: tokio::runtime::Handle::current(),
            patience,
        }
    }

    fn track(&self, interest: Interest) {
        self.runtime.cache.waker().tracker.add(&self.parent, interest);
    }

    /// One watch serves every parent: the widest that the grants allow.
    fn watch(&self, kind: &ApiKind, scope: &Scope) -> Result<Arc<Watch>, Unanswered> {
        let granted = self.runtime.grants().watch_scopes(kind, Verbs::READ);
        let widest = granted.iter().find(|granted| granted.contains(scope)).unwrap_or(scope);
        let _inside = self.tasks.enter();
        let watch = self.runtime.cache.watch(Purpose::Lookups, kind, widest);
        match watch.health() {
            Some(health) => Ok(health.map(|()| watch)?),
            None => Err(Unanswered::Pending(Pending::on(async move { watch.synced().await }))),
        }
    }

    /// Fails with `pending` if it has not ended in a moment.
    fn await_briefly(&self, mut pending: Pending) -> Result<(), Unanswered> {
        let mut patience = self.patience.lock();
        let began = std::time::Instant::now();
        let is_in = *patience >= MOMENT
            && self.tasks.block_on(async { tokio::time::timeout(MOMENT, &mut pending.0).await }).is_ok();
        *patience = patience.saturating_sub(began.elapsed());
        if is_in { Ok(()) } else { Err(Unanswered::Pending(pending)) }
    }
}

impl Source for CacheSource {
    fn kind(&self, api_version: &str, kind: &str) -> Result<Option<ServedKind>, Unanswered> {
        let discovery = &self.runtime.cache.discovery;
        if let Some(Ok(Some(served))) = discovery.known(api_version, kind) {
            return Ok(Some(served));
        }
        // Looked at again, or the kind could come between the look and the tracking.
        self.track_kind(api_version, kind);
        if let Some(answer) = discovery.known(api_version, kind) {
            return Ok(answer?);
        }
        let (discovery, api_version, kind) = (discovery.clone(), api_version.to_owned(), kind.to_owned());
        Err(Unanswered::Pending(Pending::on(async move { discovery.find(&api_version, &kind).await })))
    }

    fn other_version(&self, api_version: &str, kind: &str) -> Result<Option<String>, Unanswered> {
        if group_of(api_version).is_empty() {
            return Ok(None);
        }
        let any = in_any_version(api_version);
        self.track_kind(&any, kind);
        Ok(self.kind(&any, kind)?.map(|served| served.api.api_version))
    }

    fn track_kind(&self, api_version: &str, kind: &str) {
        self.track(Interest::kind(api_version, kind));
    }

    /// What the watch holds only in outline is fetched first.
    fn objects(&self, kind: &ApiKind, query: &Query) -> Result<Vec<Arc<Live>>, Unanswered> {
        self.track(match query {
            Query::Object(id) => Interest::Object(id.clone()),
            Query::List { place, selector, .. } => Interest::List(place.clone(), selector.clone()),
        });
        let watch = self.watch(kind, &query.scope())?;
        loop {
            let mut found = match query {
                Query::Object(id) => Vec::from_iter(watch.get(id)),
                Query::List { place, selector, .. } => watch.list(&place.namespace, selector),
            };
            if watch.has_ended() {
                return Err(Unanswered::Pending(Pending::on(async {})));
            }
            found.retain(|object| query.matches(object));
            let outlines: Vec<Arc<Live>> = found.iter().filter(|object| object.is_outline()).cloned().collect();
            if outlines.is_empty() {
                return Ok(found);
            }
            if let Some(problem) = watch.fetch_failure() {
                return Err(Unanswered::Transient(problem));
            }
            let (watch, api, query) = (watch.clone(), self.runtime.api.clone(), query.clone());
            self.await_briefly(Pending::on(
                self.tasks.spawn(async move { watch.fill_in(&api, query, outlines).await }),
            ))?;
        }
    }

    fn secret_version(&self, id: &ObjectId) -> Result<Option<String>, Unanswered> {
        self.track_kind("v1", "Secret");
        self.track(Interest::Object(id.clone()));
        let watch = self.watch(&ApiKind::secrets(), &Scope::new(&id.namespace, &id.name))?;
        Ok(watch.get(id).map(|secret| secret.resource_version.to_string()))
    }

    fn fetch(&self, request: AnyFetch, refresh_seconds: Option<u32>) -> Result<Fetched, Unanswered> {
        let fetches = self.runtime.fetches(&self.settings)?;
        let read = || {
            let _inside = self.tasks.enter();
            fetches.read(&self.parent, &request, refresh_seconds, &self.pinned)
        };
        let answer = match read() {
            Err(pending) if request.is_quick() => self.await_briefly(pending).map(|()| read())?,
            answer => answer,
        };
        Ok(answer.map_err(Unanswered::Pending)??)
    }
}
