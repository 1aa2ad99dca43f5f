//! The objects of one kind in one scope, as readers see them.

mod follow;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use parking_lot::{Mutex, MutexGuard};
use rehook_core::{
    Problem,
    object::{
        ApiKind, ObjectId,
        labels::Selector,
        live::{Live, Packer},
    },
    policy::grants::Scope,
};
use tokio::{sync::watch, time::Instant};
use tokio_util::sync::CancellationToken;

use super::{
    lookups::Lookups,
    recent::Recent,
    store::{Group, Store},
};
use crate::api::{Api, ApiError};

pub struct Subject {
    pub kind: ApiKind,
    pub scope: Scope,
    /// A label selector, or empty.
    pub selector: String,
    /// Without this, every object is held in full.
    pub lookups: Option<Lookups>,
}

pub enum Change<'a> {
    /// What the watch began with.
    FirstList(&'a [Arc<Live>]),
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
    api: Api,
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
            api,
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
        tokio::spawn(stop.run_until_cancelled_owned(async move { running.run(&running.api, &tell).await }));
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
        let matches = |object: &&Arc<Live>| {
            (namespace.is_empty() || &*object.id.namespace == namespace) && selector.matches(&object.labels)
        };
        let mut found: Vec<Arc<Live>> =
            self.store().candidates(namespace, selector).into_iter().filter(matches).cloned().collect();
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
        self.recent.parse(text, |object| self.keep(self.api.verified(object))).map_err(ApiError::no_reply)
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
}
