//! Runs the engine on a plugin's runtime. Nothing here writes to a parent or a child.

mod observe;
mod source;

use std::sync::Arc;

use futures::future::BoxFuture;
use rehook_core::{
    Problem,
    object::{ApiKind, ObjectId, live::Live},
    policy::{grants::Grants, limits::Limits},
    problem::truncate,
    reason,
};
use rehook_engine::{
    call,
    call::{Environment, Evaluation},
    capability::{Pending, Reader},
    hooks::{Call, Ending, Hook},
    observation::Observation,
    span,
    spans::fail,
};

pub use self::{
    observe::{child_watches, observe, observe_what_can_be_seen},
    source::CacheSource,
};
use crate::{fetches::Pinned, revisions::LoadedRevision, runtime::Runtime};

/// What calls run with, besides the module.
pub struct Caller<'a> {
    pub runtime: &'a Arc<Runtime>,
    /// What results are checked against. Reads keep to the runtime's own.
    pub grants: &'a Grants,
    pub limits: Limits,
    pub pinned: Pinned,
    /// Whether each read is kept with its answer.
    pub is_recording: bool,
}

impl<'a> Caller<'a> {
    pub fn new(runtime: &'a Arc<Runtime>, limits: Limits) -> Self {
        Self { runtime, grants: runtime.grants(), limits, pinned: Pinned::default(), is_recording: false }
    }

    /// See [`call::evaluate`].
    pub async fn evaluate(&self, revision: &LoadedRevision, seen: &Observation) -> Result<Evaluation, Pending> {
        call::evaluate(&InCluster { caller: self, key: &revision.key }, &revision.module, seen).await
    }

    /// See [`call::evaluate_patiently`].
    pub async fn evaluate_patiently(&self, revision: &LoadedRevision, seen: &Observation) -> Evaluation {
        call::evaluate_patiently(&InCluster { caller: self, key: &revision.key }, &revision.module, seen).await
    }
}

struct InCluster<'a> {
    caller: &'a Caller<'a>,
    /// Of the revision that is called.
    key: &'a str,
}

impl Environment for InCluster<'_> {
    fn plugin(&self) -> &str {
        &self.caller.runtime.plugin
    }

    fn server_version(&self) -> Arc<str> {
        self.caller.runtime.server_version.clone()
    }

    fn grants(&self) -> &Grants {
        self.caller.grants
    }

    fn reader(&self, parent: &ObjectId) -> Reader {
        let Caller { runtime, limits, pinned, is_recording, .. } = self.caller;
        let source = CacheSource::new(runtime, parent, limits, pinned.clone());
        let reader = Reader::new(parent.clone(), runtime.charter.grants.clone(), *limits, source);
        if *is_recording { reader.recording() } else { reader }
    }

    fn convert<'a>(&'a self, parent: &'a ObjectId, kind: &'a ApiKind) -> BoxFuture<'a, Result<Live, Problem>> {
        Box::pin(async move {
            let converted = self.caller.runtime.api.get_live(kind, parent).await;
            let converted = converted.map_err(|error| error.problem(parent, reason::UNAVAILABLE))?;
            converted.ok_or_else(|| Problem::new(reason::UNAVAILABLE, format!("{parent} is not served as {kind}")))
        })
    }

    fn run(&self, hook: Hook, call: Box<dyn FnOnce() -> Call + Send>) -> BoxFuture<'_, Result<Call, Problem>> {
        Box::pin(async move {
            let runtime = self.caller.runtime;
            let slot = runtime.hook_slots.clone().acquire_owned().await;
            let (span, meters) = (span!("hook", hook = ?hook, module = self.key), runtime.meters.clone());
            // The thread holds the slot, since it runs on when a rehearsal is abandoned.
            let call = tokio::task::spawn_blocking(move || {
                let (_slot, began) = (slot, std::time::Instant::now());
                let call = span.in_scope(call);
                meters.called(began.elapsed());
                match &call.ending {
                    Ending::Fault(problem) => fail(&span, &problem.reason),
                    Ending::Failure(failure) => fail(&span, truncate(&failure.problem().reason, 63)),
                    Ending::Success | Ending::Pending => {}
                }
                call
            });
            call.await.map_err(|error| Problem::new(reason::HOOK_TRAPPED, error.to_string()))
        })
    }
}
