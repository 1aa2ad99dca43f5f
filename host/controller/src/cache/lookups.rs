//! Keeps look-ups small. Their watches hold an object in full only while a parent reads it, and in outline otherwise.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use rehook_core::{
    Problem,
    object::{ObjectId, live::Live, secret},
    policy::grants::{Grants, Scope},
    reason,
};
use rehook_engine::capability::Query;
use tokio::time::Instant;

use super::{Cache, Purpose, Waker, Watch};
use crate::{Api, api::ApiError, keyed_mutex::KeyedMutex};

/// How long readers are told of a failed fetch, before it is tried again.
const FAILURE_STANDS: Duration = Duration::from_secs(2);

/// The part of a watch that only look-ups need.
pub struct Lookups {
    grants: Arc<Grants>,
    waker: Arc<Waker>,
    /// So that many parents that need one object cost one request.
    fetching: KeyedMutex,
    failure: Mutex<Option<(Problem, Instant)>>,
    /// What had no reader at the last sweep. A parent has none for a moment as each pass starts.
    unread: Mutex<HashSet<ObjectId>>,
    was_unused: Mutex<bool>,
}

impl Lookups {
    pub(super) fn new(grants: Arc<Grants>, waker: Arc<Waker>) -> Self {
        Self {
            grants,
            waker,
            fetching: KeyedMutex::default(),
            failure: Mutex::default(),
            unread: Mutex::default(),
            was_unused: Mutex::default(),
        }
    }

    pub(super) fn is_read(&self, object: &Live) -> bool {
        self.waker.tracker.is_read(object)
    }

    /// Drops a Secret's values before they are kept, unless the grants reveal them.
    pub(super) fn in_full(&self, object: Live) -> Live {
        if !object.id.is_secret() || self.grants.reveals(&Scope::new(&object.id.namespace, &object.id.name)) {
            return object;
        }
        let mut redacted = object.value();
        secret::redact(&mut redacted);
        let mut redacted = Live::new(redacted);
        // Selectors match what the server has.
        redacted.labels = object.labels;
        redacted
    }
}

impl Watch {
    /// Why outlines cannot be filled in at the moment.
    pub fn fetch_failure(&self) -> Option<Problem> {
        let failure = self.lookups()?.failure.lock().clone();
        failure.filter(|(_, at)| at.elapsed() < FAILURE_STANDS).map(|(problem, _)| problem)
    }

    /// Replaces the outlines that a read found with the objects in full.
    pub async fn fill_in(&self, api: &Api, query: Query, outlines: Vec<Arc<Live>>) {
        let Some(lookups) = self.lookups() else { return };
        let _lock = lookups.fetching.lock(query.subject()).await;
        if self.fetch_failure().is_none()
            && let Err(error) = self.fetch(api, lookups, &query, outlines).await
        {
            let problem = error.problem(format_args!("looking up {}", self.kind()), reason::UNAVAILABLE);
            *lookups.failure.lock() = Some((problem, Instant::now()));
        }
    }

    async fn fetch(
        &self,
        api: &Api,
        lookups: &Lookups,
        query: &Query,
        outlines: Vec<Arc<Live>>,
    ) -> Result<(), ApiError> {
        let is_lacking = |outline: &&Arc<Live>| self.get(&outline.id).is_some_and(|held| Arc::ptr_eq(&held, outline));
        let fill = |outline: &Live, object: Option<Live>| {
            let object = object.map(|object| self.pack(lookups.in_full(object)));
            let changed = self.store().filled(outline, object);
            lookups.waker.notice(Purpose::Lookups, &changed, None);
        };
        let lacking: HashMap<&ObjectId, &Arc<Live>> =
            outlines.iter().filter(is_lacking).map(|outline| (&outline.id, outline)).collect();
        if let (Query::List { place, selector_text, .. }, 2..) = (query, lacking.len()) {
            let take_in = |object: Live| {
                if let Some(outline) = lacking.get(&object.id) {
                    fill(outline, Some(object));
                }
            };
            api.list(self.kind(), &place.namespace, &[("labelSelector", selector_text)], take_in).await?;
        }
        // What a list left out has gone or been relabelled, and the watch has yet to tell.
        for outline in &outlines {
            if is_lacking(&outline) {
                fill(outline, api.get_live(self.kind(), &outline.id).await?);
            }
        }
        Ok(())
    }
}

impl Cache {
    /// Lets go of the objects, and stops the watches, that have had no reader since the last call.
    pub fn sweep_lookups(&self) {
        // Under the lock, since a reader notes its interest and only then asks for the watch.
        self.watches.lock().retain(|_, watch| {
            let Some(lookups) = watch.lookups() else { return true };
            let is_unused = watch.health().is_some() && !self.waker.tracker.has_readers(watch.kind());
            let stops = std::mem::replace(&mut *lookups.was_unused.lock(), is_unused) && is_unused;
            if stops {
                watch.stop();
            }
            !stops
        });
        for watch in self.running(Purpose::Lookups) {
            let Some(lookups) = watch.lookups() else { continue };
            let held = watch.store().in_full();
            let unread = held.iter().filter(|object| !lookups.is_read(object)).map(|object| object.id.clone());
            let mut unread: HashSet<ObjectId> = unread.collect();
            let mut before = lookups.unread.lock();
            for id in unread.extract_if(|id| before.contains(id)) {
                watch.store().reduce_to_outline(&id);
            }
            *before = unread;
        }
    }
}
