//! Keeps a plugin's catalog up to date, at a cost that follows the change: a part is listed again only when its state has
//! changed, or something that it read.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    mem::take,
    sync::{Arc, Weak},
    time::Duration,
};

use futures::{StreamExt, future::join_all, stream};
use parking_lot::Mutex;
use rehook_core::{
    Problem,
    object::{ApiKind, ObjectId, live::Live},
    reason,
};
use tokio::time::{Instant, sleep};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    Served,
    catalog::{Catalog, PartId},
    front_proxy::FrontProxy,
};
use crate::{backoff::backoff, cache::Purpose, fetches::Pinned, keyed_mutex::KeyedMutex};

const PARTS_AT_ONCE: usize = 4;
const LONGEST_RETRY: Duration = Duration::from_secs(30);
const WATCH_POLL: Duration = Duration::from_millis(5);

pub struct View {
    pub served: Served,
    pub(super) catalog: Arc<Catalog>,
    pub(super) front_proxy: FrontProxy,
    /// One write at a time for each parent.
    pub(super) writing: KeyedMutex,
    /// Cancelled once another view has taken its place.
    pub(super) stop: CancellationToken,
    sources: Mutex<HashMap<ObjectId, Source>>,
    refreshing: KeyedMutex,
}

/// What is known of one parent's objects.
#[derive(Default)]
struct Source {
    /// As `index` last saw it.
    parent: Option<Arc<Live>>,
    /// Absent until `index` has succeeded.
    parts: Option<BTreeMap<String, Arc<str>>>,
    name_prefixes: Vec<String>,
    /// Parts that have yet to be listed in their present state.
    unlisted: HashSet<String>,
    due: Due,
    problem: Option<Problem>,
    failures: u32,
}

#[derive(Default)]
struct Due {
    index: bool,
    /// Whether `index` may use no answer from outside that it had before.
    is_outdated: bool,
    parts: HashSet<String>,
}

/// A part's reads are tracked under its parent's id, with the key after a slash.
fn reader_of(parent: &ObjectId, key: &str) -> ObjectId {
    ObjectId { name: format!("{}/{key}", parent.name).into(), ..parent.clone() }
}

impl View {
    pub fn start(served: Served) -> Arc<Self> {
        let view = Arc::new(Self {
            front_proxy: FrontProxy::new(served.runtime.api.clone()),
            catalog: Catalog::new().into(),
            writing: KeyedMutex::default(),
            stop: CancellationToken::new(),
            sources: Mutex::default(),
            refreshing: KeyedMutex::default(),
            served,
        });
        let (runtime, stop, weak) = (view.served.runtime.clone(), view.stop.clone(), Arc::downgrade(&view));
        runtime.keep_caches(&stop);
        tokio::spawn(stop.run_until_cancelled_owned(async move {
            // Each request starts those that have failed, and tells why.
            let _ = runtime.watch_parents().await;
            loop {
                let (reader, _) = runtime.cache.waker().queue.next(1).await;
                runtime.cache.waker().queue.done(&reader);
                let (name, key) = reader.name.split_once('/').map_or((&*reader.name, None), |(a, b)| (a, Some(b)));
                let Some(view) = weak.upgrade().filter(|_| !name.is_empty()) else { continue };
                let parent = ObjectId { name: name.into(), ..reader.clone() };
                view.mark(&parent, |due| match key {
                    Some(key) => due.parts.extend([key.into()]),
                    None => due.index = true,
                });
                drop(view.refresh(&parent));
            }
        }));
        view
    }

    /// Ends its watches and its work once that is dropped, though requests in flight still hold it.
    pub fn stop_guard(&self) -> DropGuard {
        self.stop.clone().drop_guard()
    }

    fn mark(&self, parent: &ObjectId, change: impl FnOnce(&mut Due)) {
        change(&mut self.sources.lock().entry(parent.clone()).or_default().due);
    }

    pub(super) fn outdate(&self, parent: &ObjectId) {
        self.mark(parent, |due| due.is_outdated = true);
    }

    /// Marks the parts that read an object which a write has changed. The queue would tell them too late for its reply.
    pub(super) fn stored(&self, object: &Live) {
        for reader in self.served.runtime.cache.waker().tracker.readers_of(object) {
            if let Some((name, key)) = reader.name.split_once('/') {
                self.mark(&ObjectId { name: name.into(), ..reader.clone() }, |due| due.parts.extend([key.into()]));
            }
        }
    }

    /// The parent, unless it is on its way out or is not this plugin's.
    pub(super) fn parent(&self, id: &ObjectId) -> Option<Arc<Live>> {
        self.served.runtime.parent(id).filter(|parent| !parent.deleting)
    }

    /// Ends once all that was due for the parent is done. That goes on if nobody waits for it.
    pub(super) fn refresh(self: &Arc<Self>, parent: &ObjectId) -> impl Future<Output = ()> + use<> {
        let (view, parent) = (self.clone(), parent.clone());
        let task = tokio::spawn(self.stop.clone().run_until_cancelled_owned(async move {
            let _lock = view.refreshing.lock(&parent).await;
            view.work_off(&parent).await;
        }));
        async { drop(task.await) }
    }

    /// Makes the view as recent as the server's parents in a namespace, or in all. Another replica may have pushed.
    pub(super) async fn catch_up(
        self: &Arc<Self>,
        kind: &ApiKind,
        namespace: &str,
        name: Option<&str>,
    ) -> Result<(), Problem> {
        let runtime = &self.served.runtime;
        runtime.watch_parents().await?;
        let (mut places, mut due) = (runtime.charter.selected.places(), HashSet::new());
        if !namespace.is_empty() {
            places = Vec::from_iter(runtime.charter.selected.has_namespace(namespace).then_some(namespace));
        }
        let selector = name.map(|name| format!("metadata.name={name}")).unwrap_or_default();
        for place in places {
            let listed = runtime.api.list_metadata(kind, place, &[("fieldSelector", &selector)], Live::new).await;
            let (live, version) =
                listed.map_err(|it| it.problem(format_args!("listing {kind}"), reason::UNAVAILABLE))?;
            let is_asked = |id: &ObjectId| {
                id.is(kind.group(), &kind.kind)
                    && (place.is_empty() || id.namespace == place)
                    && name.is_none_or(|name| id.name == name)
            };
            let mut ids: HashMap<ObjectId, Option<u64>> = HashMap::new();
            ids.extend(self.sources.lock().keys().filter(|id| is_asked(id)).map(|id| (id.clone(), None)));
            ids.extend(live.iter().map(|parent| (parent.id.clone(), parent.revision())));
            for (id, revision) in ids {
                self.await_watch(kind, &id, revision, version.parse().ok()).await;
                due.insert(id);
            }
        }
        // A parent that fails is tried again in the background, and must not hold up every request meanwhile.
        let is_failing = |id: &ObjectId| {
            let (sources, parent) = (self.sources.lock(), self.parent(id));
            let failed = sources.get(id).filter(|source| source.problem.is_some()).and_then(|it| it.parent.as_ref());
            failed.zip(parent).is_some_and(|(old, new)| (&old.uid, old.generation) == (&new.uid, new.generation))
        };
        join_all(due.iter().filter(|id| !is_failing(id)).map(|id| self.refresh(id))).await;
        Ok(())
    }

    /// Waits until the watch has a parent at `revision`, or has seen it go before the list that lacked it.
    async fn await_watch(&self, kind: &ApiKind, id: &ObjectId, revision: Option<u64>, listed_at: Option<u64>) {
        let runtime = &self.served.runtime;
        for round in 1.. {
            let is_recent = match (runtime.cache.find(Purpose::Parents, id), revision) {
                (Some(held), Some(_)) => held.revision() >= revision,
                (Some(held), None) => held.revision() > listed_at,
                // It may have come and gone.
                (None, Some(_)) => round % 20 == 0 && matches!(runtime.reread(kind, id).await, Ok(None)),
                (None, None) => true,
            };
            if is_recent {
                return;
            }
            sleep(WATCH_POLL).await;
        }
    }

    /// The parents in a namespace, or in all, whose objects may be missing or out of date.
    pub(super) fn problems(&self, kind: &ApiKind, namespace: &str) -> BTreeMap<ObjectId, Problem> {
        let sources = self.sources.lock();
        let near = sources
            .iter()
            .filter(|(id, _)| id.is(kind.group(), &kind.kind) && (namespace.is_empty() || id.namespace == namespace));
        near.filter_map(|(id, source)| Some((id.clone(), source.problem.clone()?))).collect()
    }

    /// Fails if an object that is not in the catalog may exist all the same.
    pub(super) fn check_absent(&self, object: &ObjectId) -> Result<(), Problem> {
        for (id, source) in self.sources.lock().iter().filter(|(id, _)| id.namespace == object.namespace) {
            let prefixes = &source.name_prefixes;
            let may_have = prefixes.is_empty() || prefixes.iter().any(|prefix| object.name.starts_with(&**prefix));
            let is_unknown = !source.unlisted.is_empty() || (source.parts.is_none() && may_have);
            if let Some(problem) = source.problem.clone().filter(|_| is_unknown) {
                return Err(problem.about(format_args!("{id}, which may have {object}")));
            }
        }
        Ok(())
    }

    async fn work_off(self: &Arc<Self>, id: &ObjectId) {
        let tracker = &self.served.runtime.cache.waker().tracker;
        let part = |key: &String| Arc::new(PartId { parent: id.clone(), key: key.clone() });
        let forget = |key: &String| {
            tracker.clear(&reader_of(id, key));
            (part(key), Vec::new())
        };
        let Some(parent) = self.parent(id) else {
            let source = self.sources.lock().remove(id).unwrap_or_default();
            tracker.clear(id);
            return self.catalog.replace(source.parts.iter().flat_map(BTreeMap::keys).map(forget).collect());
        };
        let (mut due, before) = self.with_source(id, |source| (take(&mut source.due), source.parent.clone()));
        due.is_outdated |= before.as_ref().is_none_or(|it| it.resource_version != parent.resource_version);
        let is_edited = before.is_none_or(|it| (&it.uid, it.generation) != (&parent.uid, parent.generation));
        if !due.index && !due.is_outdated && due.parts.is_empty() {
            return;
        }

        let (mut listed, mut problem, is_indexed) = (Vec::new(), None, due.index || due.is_outdated);
        if is_indexed {
            let pinned = if due.is_outdated { Pinned::since(Instant::now()) } else { Pinned::default() };
            let index = self.served.tracked(&parent, id.clone(), pinned).hooks().index().await;
            self.with_source(id, |source| {
                (source.parent, source.name_prefixes) = (Some(parent.clone()), index.name_prefixes);
                match index.parts {
                    Ok(new) => {
                        let old = source.parts.take().unwrap_or_default();
                        listed.extend(old.keys().filter(|key| !new.contains_key(*key)).map(forget));
                        let changed = new.iter().filter(|(key, state)| old.get(*key) != Some(state));
                        source.unlisted.extend(changed.map(|(key, _)| key.clone()));
                        source.unlisted.retain(|key| new.contains_key(key));
                        source.parts = Some(new);
                    }
                    Err(failure) => problem = Some(failure),
                }
                due.parts.extend(source.unlisted.iter().cloned());
                due.parts.extend(source.parts.iter().filter(|_| is_edited).flat_map(BTreeMap::keys).cloned());
            });
        }
        let state_of =
            |source: &Source, key: String| source.parts.as_ref()?.get(&key).cloned().map(|state| (key, state));
        let states: Vec<_> =
            self.with_source(id, |source| due.parts.drain().filter_map(|key| state_of(source, key)).collect());
        let list = |(key, state): (String, Arc<str>)| {
            let parent = &parent;
            async move {
                let caller = self.served.tracked(parent, reader_of(id, &key), Pinned::default());
                (key, caller.hooks().list_part(&state).await)
            }
        };
        let calls: Vec<_> = states.into_iter().map(list).collect();
        let outcomes: Vec<_> = stream::iter(calls).buffer_unordered(PARTS_AT_ONCE).collect().await;
        self.with_source(id, |source| {
            for (key, outcome) in outcomes {
                match outcome {
                    Ok(objects) => {
                        source.unlisted.remove(&key);
                        listed.push((part(&key), objects));
                    }
                    Err(failure) => {
                        problem.get_or_insert(failure.about(&key));
                        source.unlisted.insert(key);
                    }
                }
            }
            self.catalog.replace(listed);
            if problem.is_some() || is_indexed {
                self.note_outcome(id, source, problem);
            }
        });
    }

    fn with_source<T>(&self, id: &ObjectId, work: impl FnOnce(&mut Source) -> T) -> T {
        work(self.sources.lock().entry(id.clone()).or_default())
    }

    fn note_outcome(self: &Arc<Self>, id: &ObjectId, source: &mut Source, problem: Option<Problem>) {
        if let Some(problem) = problem.as_ref().filter(|_| problem != source.problem) {
            tracing::warn!(plugin = self.served.runtime.plugin, parent = %id, %problem, "its objects cannot be listed");
        }
        source.failures = if problem.is_some() { source.failures + 1 } else { 0 };
        source.problem = problem;
        if source.failures > 0 {
            tokio::spawn(retry(Arc::downgrade(self), id.clone(), source.failures));
        }
    }
}

/// Only the latest failure's timer counts.
async fn retry(view: Weak<View>, parent: ObjectId, failures: u32) {
    sleep(backoff(failures, LONGEST_RETRY)).await;
    let is_latest =
        |view: &Arc<View>| view.sources.lock().get(&parent).is_some_and(|source| source.failures == failures);
    if let Some(view) = view.upgrade().filter(is_latest) {
        view.served.runtime.cache.waker().wake([parent]);
    }
}
