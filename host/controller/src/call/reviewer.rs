//! Runs the hooks that the API server asks for. They share no cache, queue or slot with the passes.

use std::sync::Arc;

use futures::future::BoxFuture;
use rehook_core::{
    Problem,
    key::HostKey,
    object::{ApiKind, Name, ObjectId, live::Live, text_at},
    policy::{
        grants::Grants,
        limits::{self, Limits},
    },
    reason,
};
use rehook_engine::{
    capability::Reader,
    environment::Environment,
    hooks::{Call, Ending, Hook},
    semaphore::FairSemaphore,
};
use tokio::task::{block_in_place, spawn_blocking};

use super::live_source::LiveSource;
use crate::{api::Api, cache::Discovery, revisions::LoadedRevision};

/// Calls in flight for one plugin: of admission hooks, and again of `convert`.
const SLOTS: usize = 4;
/// Well within the time that the API server waits, so that the user hears the cause.
const LONGEST_CALL_MILLIS: u32 = 4000;

/// What one plugin's reviews share.
pub struct ReviewContext {
    plugin: String,
    /// For look-ups.
    api: Api,
    discovery: Discovery,
    server_version: Arc<str>,
    key: Option<Arc<HostKey>>,
    admissions: FairSemaphore,
    conversions: FairSemaphore,
}

impl ReviewContext {
    pub async fn new(host_api: &Api, plugin: &str, key: Option<Arc<HostKey>>) -> Result<Self, Problem> {
        let version = host_api.get_path("/version").await;
        let version = version.map_err(|error| error.problem("reading the server's version", reason::UNAVAILABLE))?;
        let api = host_api.as_plugin(plugin);
        Ok(Self {
            plugin: plugin.to_owned(),
            discovery: Discovery::new(api.clone()),
            server_version: text_at(&version.unwrap_or_default(), "/gitVersion").into(),
            admissions: FairSemaphore::new(SLOTS),
            conversions: FairSemaphore::new(SLOTS),
            api,
            key,
        })
    }

    /// Its look-ups are asked once for as long as it lasts. Namespaces take turns at the slots.
    pub fn reviewer<'a>(&'a self, revision: &'a LoadedRevision, limits: Limits, namespace: &str) -> Reviewer<'a> {
        let source = LiveSource::new(self.api.clone(), self.discovery.clone());
        Reviewer { context: self, revision, limits, namespace: namespace.into(), source }
    }
}

pub struct Reviewer<'a> {
    context: &'a ReviewContext,
    pub revision: &'a LoadedRevision,
    limits: Limits,
    namespace: Name,
    source: LiveSource,
}

impl Environment for Reviewer<'_> {
    fn plugin(&self) -> &str {
        &self.context.plugin
    }

    fn server_version(&self) -> Arc<str> {
        self.context.server_version.clone()
    }

    fn grants(&self) -> &Grants {
        &self.revision.grants
    }

    fn key(&self) -> Option<&HostKey> {
        self.context.key.as_deref()
    }

    fn reader(&self, object: &ObjectId) -> Reader {
        let limits = Limits { time_millis: self.limits.time_millis.min(LONGEST_CALL_MILLIS), ..self.limits };
        Reader::new(object.clone(), self.revision.grants.clone(), limits, self.source.clone())
    }

    fn convert<'a>(&'a self, id: &'a ObjectId, _: &'a ApiKind) -> BoxFuture<'a, Result<Live, Problem>> {
        Box::pin(
            async move { Err(Problem::new(reason::INVALID_REQUEST, format!("{id} is under review, and no parent"))) },
        )
    }

    fn run(&self, hook: Hook, call: Box<dyn FnOnce() -> Call + Send>) -> BoxFuture<'_, Result<Call, Problem>> {
        Box::pin(async move {
            let slots = if hook == Hook::Convert { &self.context.conversions } else { &self.context.admissions };
            let slot = slots.acquire(&self.namespace).await;
            // To hand an admission to another thread and back takes longer than most do. Conversions come in lists.
            let call = move || (call(), slot).0;
            let mut call = match hook {
                Hook::Convert => {
                    spawn_blocking(call).await.map_err(|it| Problem::new(reason::HOOK_TRAPPED, it.to_string()))?
                }
                _ => block_in_place(call),
            };
            if let Ending::Fault(problem) = &mut call.ending
                && limits::named_in(problem) == "timeMillis"
                && self.limits.time_millis >= LONGEST_CALL_MILLIS
            {
                problem.message =
                    format!("the hook ran for over {LONGEST_CALL_MILLIS} ms while a request waited; fix it");
            }
            Ok(call)
        })
    }
}
