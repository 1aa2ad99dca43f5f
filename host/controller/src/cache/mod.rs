//! What one identity has seen of the cluster, and which parents to wake when that changes.

mod discovery;
mod lookups;
mod own_writes;
mod recent;
mod store;
mod tracker;
mod watch;

use std::{collections::HashMap, sync::Arc};

pub use discovery::{Discovery, in_any_version};
use lookups::Lookups;
use parking_lot::Mutex;
use rehook_core::{
    fair::Urgency,
    names,
    object::{ApiKind, ObjectId, claim::FOREGROUND_FINALIZER, live::Live},
    ownership::removal::is_orphaning,
    policy::grants::{Grants, Scope},
};
use tokio_util::sync::CancellationToken;
pub use tracker::{Interest, Tracker};
pub use watch::{Change, Subject, Watch};

use crate::{Api, api::ApiError, queue::Queue};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
    Parents,
    /// Narrowed by label, so that memory follows the managed objects and not the cluster.
    Children,
    Lookups,
}

pub struct Cache {
    pub discovery: Discovery,
    api: Api,
    grants: Arc<Grants>,
    waker: Arc<Waker>,
    watches: Mutex<HashMap<(Purpose, ApiKind, Scope), Arc<Watch>>>,
    stop: CancellationToken,
}

/// Turns a change into the parents that it concerns.
pub struct Waker {
    plugin: String,
    own_writes: own_writes::OwnWrites,
    pub queue: Queue,
    pub tracker: Tracker,
    /// The UIDs of the parents that were seen with `--cascade=orphan`, whose mark may be gone before their pass.
    orphaning: Mutex<HashMap<ObjectId, String>>,
    /// The same for `--cascade=foreground`.
    foreground: Mutex<HashMap<ObjectId, String>>,
}

impl Waker {
    pub fn wake(&self, parents: impl IntoIterator<Item = ObjectId>) {
        parents.into_iter().for_each(|parent| self.queue.add(&parent));
    }

    /// For parents to which nothing is known to have happened.
    pub fn wake_routinely(&self, parents: impl IntoIterator<Item = ObjectId>) {
        parents.into_iter().for_each(|parent| self.queue.add_as(Urgency::Routine, &parent));
    }

    pub fn saw_orphaning(&self, parent: &Live) -> bool {
        is_orphaning(parent) || self.orphaning.lock().get(&parent.id) == Some(&parent.uid)
    }

    pub fn saw_foreground(&self, parent: &Live) -> bool {
        self.foreground.lock().get(&parent.id) == Some(&parent.uid)
    }

    /// The parent has gone.
    pub fn forget(&self, parent: &ObjectId) {
        self.orphaning.lock().remove(parent);
        self.foreground.lock().remove(parent);
    }

    /// After a restart, the parents that have changed meanwhile go before the many that have not.
    fn notice_first_list(&self, purpose: Purpose, objects: &[Arc<Live>]) {
        let is_news = |object: &Arc<Live>| match purpose {
            Purpose::Parents => object.deleting || object.value()["status"]["observedGeneration"] != object.generation,
            Purpose::Children => false,
            Purpose::Lookups => true,
        };
        let (news, rest): (Vec<_>, Vec<_>) = objects.iter().cloned().partition(is_news);
        self.notice(purpose, &news, None);
        self.notice_as(Urgency::Routine, purpose, &rest, None);
    }

    /// `writer` made the change itself, and need not hear of it.
    fn notice(&self, purpose: Purpose, objects: &[Arc<Live>], writer: Option<&ObjectId>) {
        self.notice_as(Urgency::Prompt, purpose, objects, writer);
    }

    fn notice_as(&self, urgency: Urgency, purpose: Purpose, objects: &[Arc<Live>], writer: Option<&ObjectId>) {
        for object in objects {
            if purpose == Purpose::Parents && is_orphaning(object) {
                self.orphaning.lock().insert(object.id.clone(), object.uid.clone());
            }
            if purpose == Purpose::Parents
                && object.deleting
                && object.finalizers.iter().any(|it| it == FOREGROUND_FINALIZER)
            {
                self.foreground.lock().insert(object.id.clone(), object.uid.clone());
            }
            for pool in object.pools().filter(|_| purpose == Purpose::Children) {
                self.wake(self.tracker.interested_in(&Interest::Pool(pool.to_owned())));
            }
            let parents = match purpose {
                Purpose::Parents => vec![object.id.clone()],
                Purpose::Lookups => self.tracker.readers_of(object),
                Purpose::Children => {
                    let claims = object.claims.iter().filter(|claim| claim.plugin == self.plugin);
                    let rivals = self.tracker.interested_in(&Interest::Child(object.id.clone()));
                    claims.filter_map(|claim| ObjectId::from_path(&claim.parent)).chain(rivals).collect()
                }
            };
            let is_told = |parent: &ObjectId| Some(parent) != writer && !self.own_writes.holds(parent, purpose, object);
            parents.into_iter().filter(is_told).for_each(|parent| self.queue.add_as(urgency, &parent));
        }
    }
}

impl Cache {
    pub fn new(api: Api, plugin: &str, grants: Arc<Grants>) -> Self {
        let waker = Arc::new(Waker {
            plugin: plugin.to_owned(),
            queue: Queue::new(),
            tracker: Tracker::default(),
            orphaning: Mutex::default(),
            foreground: Mutex::default(),
            own_writes: Default::default(),
        });
        let (discovery, stop) = (Discovery::new(api.clone()), CancellationToken::new());
        let (poller, woken) = (discovery.clone(), waker.clone());
        tokio::spawn(stop.clone().run_until_cancelled_owned(async move {
            poller
                .poll(|api_version, kind| woken.wake(woken.tracker.interested_in(&Interest::kind(api_version, kind))))
                .await;
        }));
        Self { discovery, api, grants, waker, watches: Mutex::default(), stop }
    }

    pub fn waker(&self) -> &Arc<Waker> {
        &self.waker
    }

    /// The one watch for this purpose, started on first use.
    pub fn watch(&self, purpose: Purpose, kind: &ApiKind, scope: &Scope) -> Arc<Watch> {
        let key = (purpose, kind.clone(), scope.clone());
        let mut watches = self.watches.lock();
        if let Some(watch) = watches.get(&key).filter(|watch| !watch.has_ended()) {
            return watch.clone();
        }
        let subject = Subject {
            kind: kind.clone(),
            scope: scope.clone(),
            selector: if purpose == Purpose::Children { names::child_label(&self.waker.plugin) } else { String::new() },
            lookups: (purpose == Purpose::Lookups).then(|| Lookups::new(self.grants.clone(), self.waker.clone())),
        };
        let (waker, discovery, kind) = (self.waker.clone(), self.discovery.clone(), kind.clone());
        let watch = Watch::start(self.api.clone(), subject, self.stop.child_token(), move |change| match change {
            Change::FirstList(objects) => waker.notice_first_list(purpose, objects),
            Change::Objects(objects) => waker.notice(purpose, objects, None),
            Change::Availability { kind_gone } => {
                if kind_gone {
                    discovery.mark_absent(&kind.api_version, &kind.kind);
                }
                waker.wake(waker.tracker.interested_in(&Interest::kind(&kind.api_version, &kind.kind)));
            }
        });
        watches.insert(key, watch.clone());
        watch
    }

    /// The watches that are already running for a purpose.
    pub fn running(&self, purpose: Purpose) -> Vec<Arc<Watch>> {
        self.watches.lock().iter().filter(|(key, _)| key.0 == purpose).map(|(_, watch)| watch.clone()).collect()
    }

    pub fn all_watches(&self) -> Vec<Arc<Watch>> {
        self.watches.lock().values().filter(|watch| !watch.has_ended()).cloned().collect()
    }

    fn spanning(&self, purpose: Purpose, id: &ObjectId) -> Vec<Arc<Watch>> {
        let watches = self.watches.lock();
        watches.iter().filter(|(key, watch)| key.0 == purpose && watch.spans(id)).map(|(_, it)| it.clone()).collect()
    }

    pub fn find(&self, purpose: Purpose, id: &ObjectId) -> Option<Arc<Live>> {
        self.spanning(purpose, id).iter().find_map(|watch| watch.get(id))
    }

    /// Takes in the server's reply to a write, so that no later pass acts on what was there before.
    pub fn wrote(&self, purpose: Purpose, object: Live, writer: &ObjectId) -> Arc<Live> {
        let object = match self.spanning(purpose, &object.id).first() {
            Some(watch) => watch.keep(object),
            None => Arc::new(object),
        };
        self.put(purpose, object, writer)
    }

    /// As [`Self::wrote`], for the text of the reply.
    pub fn wrote_text(
        &self,
        purpose: Purpose,
        id: &ObjectId,
        text: &str,
        writer: &ObjectId,
    ) -> Result<Arc<Live>, ApiError> {
        let object = match self.spanning(purpose, id).first() {
            Some(watch) => watch.parse(text)?,
            None => Arc::new(self.api.verified(Live::parse(text).map_err(ApiError::no_reply)?)),
        };
        Ok(self.put(purpose, object, writer))
    }

    fn put(&self, purpose: Purpose, object: Arc<Live>, writer: &ObjectId) -> Arc<Live> {
        for watch in self.spanning(purpose, &object.id) {
            self.waker.notice(purpose, &watch.put(&object), Some(writer));
        }
        object
    }

    /// Puts what the server holds in place of a copy that no watch would bring up to date.
    pub fn correct(&self, purpose: Purpose, held: &Live, object: &Arc<Live>) {
        for watch in self.spanning(purpose, &held.id) {
            watch.store().filled(held, Some(object.clone()));
        }
    }

    pub fn deleted(&self, purpose: Purpose, object: &Live, writer: &ObjectId) {
        if purpose == Purpose::Parents {
            self.waker.forget(&object.id);
        }
        for watch in self.spanning(purpose, &object.id) {
            self.waker.notice(purpose, &watch.remove(object), Some(writer));
        }
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}
