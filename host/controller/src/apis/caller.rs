//! Runs the hooks of served kinds on a runtime that reconciles nothing.

use std::sync::Arc;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use rehook_core::{
    Problem,
    key::HostKey,
    object::{ApiKind, ObjectId, live::Live},
    policy::{grants::Grants, limits::Limits, selection::Selected},
    reason,
};
use rehook_engine::{
    capability::Reader,
    environment::Environment,
    hooks::{Call, Hook},
    serve::Server,
};

use crate::{
    api::Api,
    backends::Backends,
    call::CacheSource,
    fetches::Pinned,
    revisions::LoadedRevision,
    runtime::{Charter, ChildKinds, Lasting, Runtime},
};

/// One revision, with caches and slots that no pass shares.
pub struct Served {
    pub runtime: Arc<Runtime>,
    pub revision: Arc<LoadedRevision>,
    pub limits: Mutex<Limits>,
    key: Option<Arc<HostKey>>,
}

/// The calls for one parent. Their answers from outside hold for as long as it lasts.
pub struct Caller<'a> {
    served: &'a Served,
    parent: &'a Arc<Live>,
    /// What is queued when something that they read changes.
    reader: ObjectId,
    pinned: Pinned,
}

impl Served {
    pub async fn new(
        (host_api, backends): (&Api, &Backends),
        plugin: &str,
        revision: Arc<LoadedRevision>,
        (grants, selected, limits): (Grants, Selected, Limits),
        key: Option<Arc<HostKey>>,
    ) -> Result<Self, Problem> {
        let mut charter = Charter::new("", selected, grants, revision.description());
        charter.parent_kinds.retain(|kind| revision.description().apis.iter().any(|api| api.parent == *kind));
        let no_children = Arc::new(ChildKinds::new(Vec::new(), None));
        let runtime = Runtime::new(host_api, backends, plugin, charter, no_children, Lasting::default()).await?;
        Ok(Self { runtime, revision, limits: limits.into(), key })
    }

    /// Forgets what `reader` has read before.
    pub fn tracked<'a>(&'a self, parent: &'a Arc<Live>, reader: ObjectId, pinned: Pinned) -> Caller<'a> {
        self.runtime.cache.waker().tracker.clear(&reader);
        Caller { served: self, parent, reader, pinned }
    }

    /// For calls that nothing runs again.
    pub fn once<'a>(&'a self, parent: &'a Arc<Live>) -> Caller<'a> {
        self.tracked(parent, Self::nobody(), Pinned::default())
    }

    pub fn nobody() -> ObjectId {
        ObjectId::new("", "", "", "")
    }
}

impl Caller<'_> {
    pub fn hooks(&self) -> Server<'_> {
        Server { env: self, module: &self.served.revision.module, parent: self.parent }
    }
}

impl Environment for Caller<'_> {
    fn plugin(&self) -> &str {
        &self.served.runtime.plugin
    }

    fn server_version(&self) -> Arc<str> {
        self.served.runtime.server_version.clone()
    }

    fn grants(&self) -> &Grants {
        self.served.runtime.grants()
    }

    fn key(&self) -> Option<&HostKey> {
        self.served.key.as_deref()
    }

    fn reader(&self, parent: &ObjectId) -> Reader {
        let (Served { runtime, revision, .. }, limits) = (self.served, *self.served.limits.lock());
        let source = CacheSource::new(runtime, &self.reader, &revision.settings, &limits, self.pinned.clone());
        Reader::new(parent.clone(), runtime.charter.grants.clone(), limits, source)
    }

    fn convert<'a>(&'a self, id: &'a ObjectId, _: &'a ApiKind) -> BoxFuture<'a, Result<Live, Problem>> {
        Box::pin(async move { Err(Problem::new(reason::INVALID_REQUEST, format!("{id} is given as it is watched"))) })
    }

    fn run(&self, _: Hook, call: Box<dyn FnOnce() -> Call + Send>) -> BoxFuture<'_, Result<Call, Problem>> {
        Box::pin(async move {
            let slot = self.served.runtime.hook_slots.acquire(&self.parent.id.namespace).await;
            let call = tokio::task::spawn_blocking(move || (call(), slot).0);
            call.await.map_err(|error| Problem::new(reason::HOOK_TRAPPED, error.to_string()))
        })
    }
}
