//! Lists and watches one kind, and recovers from whatever ends that.

use std::{
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures::TryStreamExt;
use parking_lot::{Mutex, MutexGuard};
use rehook_core::{
    Problem,
    grants::Scope,
    labels::Selector,
    live::{Live, Packer},
    object::{ApiKind, ObjectId},
    reason,
};
use tokio::{sync::watch, time::Instant};
use tokio_util::sync::CancellationToken;

use super::{
    lookups::Lookups,
    recent::Recent,
    store::{Group, Store},
};
use crate::{
    api::{Api, ApiError, WatchEvent, collection_path, with_query},
    queue::backoff,
};

const LONGEST_RETRY: Duration = Duration::from_secs(10);
/// How long past its time the server may take to end a watch, unless the watch is shorter than this itself.
const GRACE: Duration = Duration::from_secs(10);

pub struct Subject {
    pub kind: ApiKind,
    pub scope: Scope,
    /// A label selector, or empty.
    pub selector: String,
    /// Without this, every object is held in full.
    pub lookups: Option<Lookups>,
}

pub enum Change<'a> {
    /// Old and new versions alike.
    Objects(&'a [Arc<Live>]),
    /// The watch failed, recovered or ended.
    Availability { kind_gone: bool },
}

#[derive(Clone, PartialEq)]
enum State {
    Listing,
    Synced,
    Failed(Problem),
    KindGone,
}

pub struct Watch {
    subject: Subject,
    selector: Selector,
    store: Mutex<Store>,
    packer: Mutex<Packer>,
    recent: Recent,
    /// Held from storing an event to telling of it, so that a write which finds its echo stored has also heard of it.
    telling: Mutex<()>,
    state: watch::Sender<State>,
    has_listed: AtomicBool,
    active_at: Mutex<Instant>,
    failed_at: Mutex<Instant>,
    stop: CancellationToken,
}

impl Watch {
    pub fn start(
        api: Api,
        subject: Subject,
        stop: CancellationToken,
        tell: impl Fn(Change<'_>) + Send + Sync + 'static,
    ) -> Arc<Self> {
        let selector = subject.selector.parse().unwrap_or_default();
        let watch = Arc::new(Self {
            subject,
            selector,
            store: Mutex::default(),
            packer: Mutex::default(),
            recent: Recent::default(),
            telling: Mutex::default(),
            state: watch::Sender::new(State::Listing),
            has_listed: AtomicBool::new(false),
            active_at: Mutex::new(Instant::now()),
            failed_at: Mutex::new(Instant::now()),
            stop: stop.clone(),
        });
        let running = watch.clone();
        tokio::spawn(stop.run_until_cancelled_owned(async move { running.run(&api, &tell).await }));
        watch
    }

    /// Whether the store can be trusted, or nothing while the first list is under way.
    pub fn health(&self) -> Option<Result<(), Problem>> {
        match &*self.state.borrow() {
            State::Listing => None,
            State::Failed(problem) => Some(Err(problem.clone())),
            State::Synced | State::KindGone => Some(Ok(())),
        }
    }

    pub async fn synced(&self) -> Result<(), Problem> {
        let _ = self.state.subscribe().wait_for(|state| *state != State::Listing).await;
        self.health().unwrap_or(Ok(()))
    }

    pub fn has_ended(&self) -> bool {
        *self.state.borrow() == State::KindGone
    }

    /// Whether the store has ever been complete.
    pub fn has_listed(&self) -> bool {
        self.has_listed.load(Ordering::Acquire)
    }

    /// How long ago the server last sent a list, an event or a bookmark, or ended the watch in good order.
    pub fn idle_for(&self) -> Duration {
        self.active_at.lock().elapsed()
    }

    /// As [`Self::idle_for`], but a failed attempt is a sign of life too.
    pub fn silent_for(&self) -> Duration {
        self.idle_for().min(self.failed_at.lock().elapsed())
    }

    pub(super) fn stop(&self) {
        tracing::debug!(kind = %self.kind(), "a watch is no longer needed");
        self.stop.cancel();
    }

    pub(super) fn lookups(&self) -> Option<&Lookups> {
        self.subject.lookups.as_ref()
    }

    pub(super) fn store(&self) -> MutexGuard<'_, Store> {
        self.store.lock()
    }

    pub fn kind(&self) -> &ApiKind {
        &self.subject.kind
    }

    pub fn spans(&self, id: &ObjectId) -> bool {
        let Subject { kind, scope, .. } = &self.subject;
        id.is(kind.group(), &kind.kind) && scope.contains(&Scope::new(&id.namespace, &id.name))
    }

    pub fn get(&self, id: &ObjectId) -> Option<Arc<Live>> {
        self.store.lock().get(id).cloned()
    }

    /// The objects in a namespace, or everywhere if that is empty, sorted by id.
    pub fn list(&self, namespace: &str, selector: &Selector) -> Vec<Arc<Live>> {
        let matches = |object: &&Arc<Live>| selector.matches(&object.labels);
        let mut found: Vec<Arc<Live>> = match namespace {
            "" => self.store().all().filter(matches).cloned().collect(),
            _ => self.store().in_namespace(namespace).filter(matches).cloned().collect(),
        };
        found.sort_unstable_by(|a, b| (&a.id.namespace, &a.id.name).cmp(&(&b.id.namespace, &b.id.name)));
        found
    }

    pub fn claimed_by(&self, parent_uid: &str) -> Vec<Arc<Live>> {
        self.store.lock().members(Group::ClaimedBy(parent_uid)).cloned().collect()
    }

    pub fn in_pool(&self, pool: &str) -> Vec<ObjectId> {
        self.store.lock().members(Group::InPool(pool)).map(|object| object.id.clone()).collect()
    }

    pub(super) fn put(&self, object: &Arc<Live>) -> Vec<Arc<Live>> {
        let _told = self.telling.lock();
        self.store.lock().written(object, self.selector.matches(&object.labels))
    }

    pub(super) fn remove(&self, object: &Live) -> Vec<Arc<Live>> {
        self.store.lock().removed(object)
    }

    async fn run(&self, api: &Api, tell: &(dyn Fn(Change<'_>) + Sync)) {
        let (mut resume_from, mut failures) = (None, 0);
        loop {
            let began = Instant::now();
            let attempt = match &mut resume_from {
                Some(version) => self.follow(api, version, tell).await.map(|()| failures = 0),
                None => self.relist(api, tell).await.map(|version| resume_from = Some(version)),
            };
            if began.elapsed() > LONGEST_RETRY {
                failures = 0;
            }
            let Err(error) = attempt else { continue };
            *self.failed_at.lock() = Instant::now();
            tracing::debug!(kind = %self.kind(), idle_ms = self.idle_for().as_millis() as u64, %error, "a watch broke off");
            if error.is_missing() {
                let vanished = self.store.lock().listed(Vec::new(), None);
                self.enter(State::KindGone, tell);
                return tell(Change::Objects(&vanished));
            }
            // A store that is only behind is still a true picture of some moment, so a lost connection keeps it.
            // And the server turns lists away for a moment while it fills its cache of a new kind.
            let is_warming_up = error.code == 429 && failures < 5;
            if (resume_from.is_none() && !is_warming_up) || error.is_denied() {
                tracing::warn!(kind = %self.kind(), %error, "cannot watch");
                let problem = error.problem(format_args!("watching {}", self.kind()), reason::UNAVAILABLE);
                self.enter(State::Failed(problem), tell);
            }
            if error.code != 0 && error.code != 429 {
                resume_from = None;
            }
            failures += 1;
            tokio::time::sleep(backoff(failures, LONGEST_RETRY)).await;
        }
    }

    fn enter(&self, state: State, tell: &dyn Fn(Change<'_>)) {
        let before = self.state.send_replace(state.clone());
        let is_first_sync = before == State::Listing && state == State::Synced;
        if before != state && !is_first_sync {
            tell(Change::Availability { kind_gone: state == State::KindGone });
        }
    }

    /// The object as it is to be held. What has not changed is not held twice.
    pub(super) fn pack(&self, mut object: Live) -> Arc<Live> {
        // Only a watch that shows everything is searched by other selectors.
        if !self.subject.selector.is_empty() {
            object.labels = self.selector.pick(&object.labels);
        }
        let held = self.held_as(&object).filter(|held| !held.is_outline() && held.api_version == object.api_version);
        held.unwrap_or_else(|| Arc::new(object.packed(&mut self.packer.lock())))
    }

    fn held_as(&self, object: &Live) -> Option<Arc<Live>> {
        let version = &object.resource_version;
        self.get(&object.id).filter(|held| !version.is_empty() && held.resource_version == *version)
    }

    pub(super) fn parse(&self, text: &str) -> Result<Arc<Live>, ApiError> {
        self.recent.parse(text, |object| self.keep(object)).map_err(ApiError::no_reply)
    }

    pub(super) fn keep(&self, object: Live) -> Arc<Live> {
        let Some(lookups) = self.lookups() else { return self.pack(object) };
        let is_wanted = self.get(&object.id).is_some_and(|held| !held.is_outline()) || lookups.is_read(&object);
        if is_wanted { self.pack(lookups.in_full(object)) } else { Arc::new(object.outline()) }
    }

    fn note_activity(&self) {
        *self.active_at.lock() = Instant::now();
    }

    fn namespace(&self) -> &str {
        self.subject.scope.namespace.as_deref().unwrap_or_default()
    }

    fn name_selector(&self) -> String {
        let escape = |name: &String| name.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=");
        self.subject.scope.name.as_ref().map(|name| format!("metadata.name={}", escape(name))).unwrap_or_default()
    }

    async fn relist(&self, api: &Api, tell: &(dyn Fn(Change<'_>) + Sync)) -> Result<String, ApiError> {
        let selectors = [("labelSelector", &*self.subject.selector), ("fieldSelector", &self.name_selector())];
        let outline = |object| {
            let object = Live::new(object);
            self.held_as(&object).unwrap_or_else(|| Arc::new(object.outline()))
        };
        let (objects, version) = match self.lookups() {
            Some(_) => api.list_metadata(self.kind(), self.namespace(), &selectors, outline).await?,
            None => api.list(self.kind(), self.namespace(), &selectors, |object| self.pack(object)).await?,
        };
        let changed = self.store.lock().listed(objects, version.parse().ok());
        self.has_listed.store(true, Ordering::Release);
        self.note_activity();
        tell(Change::Objects(&changed));
        self.enter(State::Synced, tell);
        Ok(version)
    }

    async fn follow(
        &self,
        api: &Api,
        version: &mut String,
        tell: &(dyn Fn(Change<'_>) + Sync),
    ) -> Result<(), ApiError> {
        let query = [
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("timeoutSeconds", &api.timing.watch.as_secs().to_string()),
            ("resourceVersion", version),
            ("labelSelector", &self.subject.selector),
            ("fieldSelector", &self.name_selector()),
        ];
        let began = Instant::now();
        let mut events = pin!(api.watch(&with_query(&collection_path(self.kind(), self.namespace()), &query)).await?);
        let deadline = Instant::now() + api.timing.watch + GRACE.min(api.timing.watch);
        loop {
            let next = tokio::time::timeout_at(deadline, events.try_next()).await;
            let idle_ms = self.idle_for().as_millis() as u64;
            let Ok(event) = next else {
                tracing::warn!(kind = %self.kind(), idle_ms, "a watch outlived its time, and is replaced");
                break;
            };
            let event = event?;
            self.note_activity();
            let Some(event) = event else {
                let (objects, in_full) = {
                    let store = self.store();
                    (store.count(), store.in_full().len())
                };
                tracing::debug!(kind = %self.kind(), idle_ms, objects, in_full, "renewing a watch");
                break;
            };
            let (object, is_removal) = match event {
                WatchEvent::Stored(text) => (self.parse(&text)?, false),
                WatchEvent::Deleted(text) => (self.parse(&text)?, true),
                WatchEvent::Bookmark(reached) => {
                    *version = reached;
                    continue;
                }
            };
            *version = object.resource_version.to_string();
            let _telling = self.telling.lock();
            let changed = if is_removal { self.store().watched_removal(&object) } else { self.store().watched(object) };
            tell(Change::Objects(&changed));
        }
        // A server that closes every watch at once must not be asked in a tight loop.
        tokio::time::sleep_until(began + Duration::from_millis(250)).await;
        Ok(())
    }
}
