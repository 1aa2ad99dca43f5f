//! Runs the engine on a plugin's runtime. Nothing here writes to a parent or a child.

mod live_source;
mod observe;
mod reviewer;
mod source;

use std::sync::Arc;

use futures::future::BoxFuture;
use rehook_core::{
    Problem,
    key::HostKey,
    object::{ApiKind, ObjectId, claim::Tenure, live::Live},
    ownership::removal::Occasion,
    policy::{
        grants::{Grants, Scope, Verbs},
        limits::Limits,
    },
    problem::truncate,
    reason,
};
use rehook_engine::{
    call,
    call::Evaluation,
    capability::{Pending, Reader},
    environment::Environment,
    hooks::{Call, Ending, Hook},
    observation::Observation,
    span,
    spans::fail,
};

pub use self::{
    observe::{child_watches, observe, observe_what_can_be_seen},
    reviewer::{ReviewContext, Reviewer},
    source::CacheSource,
};
use crate::{fetches::Pinned, revisions::LoadedRevision, runtime::Runtime};

/// What calls run with, besides the module.
pub struct Caller<'a> {
    pub runtime: &'a Arc<Runtime>,
    /// The one revision that is on trial, if any is.
    pub candidate: Option<&'a LoadedRevision>,
    pub limits: Limits,
    pub pinned: Pinned,
    /// Whether each read is kept with its answer.
    pub is_recording: bool,
}

impl<'a> Caller<'a> {
    pub fn new(runtime: &'a Arc<Runtime>, limits: Limits) -> Self {
        Self { runtime, candidate: None, limits, pinned: Pinned::default(), is_recording: false }
    }

    /// See [`call::evaluate`].
    pub async fn evaluate(&self, revision: &LoadedRevision, seen: &Observation) -> Result<Evaluation, Pending> {
        let evaluation = call::evaluate(&InCluster { caller: self, revision, seen }, &revision.module, seen).await?;
        Ok(self.attribute(evaluation, revision, seen))
    }

    /// See [`call::evaluate_patiently`].
    pub async fn evaluate_patiently(&self, revision: &LoadedRevision, seen: &Observation) -> Evaluation {
        let evaluation =
            call::evaluate_patiently(&InCluster { caller: self, revision, seen }, &revision.module, seen).await;
        self.attribute(evaluation, revision, seen)
    }

    /// What a result may prune depends on whose it is.
    fn attribute(&self, mut evaluation: Evaluation, revision: &LoadedRevision, seen: &Observation) -> Evaluation {
        let Ok(changes) = &mut evaluation.outcome else { return evaluation };
        let runtime = self.runtime;
        let is_candidate = self.candidate.is_some_and(|candidate| std::ptr::eq(candidate, revision));
        let tenure = Tenure { plugin: runtime.mark.clone(), rollout: revision.number(), is_candidate };
        // A candidate's rights may bring children into view that the serving module could not reach.
        if !is_candidate && seen.occasion == Occasion::Prune && *revision.grants != *runtime.grants() {
            changes.prune_only(|child| {
                let scope = Scope::new(&child.id.namespace, &child.id.name);
                let kind = runtime.child_kinds.version_of(&ApiKind::new(&child.api_version, &child.id.kind, ""));
                let check = |kind| revision.grants.check(Verbs::CONTRIBUTE, &kind, &scope, &seen.parent.id.namespace);
                child.claim_of(&seen.claimant).is_some_and(|claim| tenure.undoes(claim).is_some())
                    || kind.is_some_and(|kind| check(kind).is_ok())
            });
        }
        // The stored objects of a kind that it serves are carried over, and no longer anyone's children.
        if seen.occasion == Occasion::Prune && !revision.description().apis.is_empty() {
            changes.prune_only(|child| revision.description().api(&child.id).is_none());
        }
        changes.set_tenure(tenure, seen);
        evaluation
    }
}

struct InCluster<'a> {
    caller: &'a Caller<'a>,
    revision: &'a LoadedRevision,
    seen: &'a Observation,
}

impl Environment for InCluster<'_> {
    fn plugin(&self) -> &str {
        &self.caller.runtime.plugin
    }

    fn server_version(&self) -> Arc<str> {
        self.caller.runtime.server_version.clone()
    }

    fn grants(&self) -> &Grants {
        &self.revision.grants
    }

    fn key(&self) -> Option<&HostKey> {
        self.seen.claimant.host_key.as_deref()
    }

    fn reader(&self, parent: &ObjectId) -> Reader {
        let Caller { runtime, limits, pinned, is_recording, .. } = self.caller;
        let LoadedRevision { grants, settings, .. } = self.revision;
        let source = CacheSource::new(runtime, parent, settings, limits, pinned.clone());
        // A module that is only previewed has yet to be granted what it asks for.
        let is_granted = self.revision.revision.rollout.is_some();
        let grants = if is_granted { grants.clone() } else { grants.within(runtime.grants()).into() };
        let reader = Reader::new(parent.clone(), grants, *limits, source);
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
            let slot = runtime.hook_slots.acquire(&self.seen.parent.id.namespace).await;
            let (span, meters) = (span!("hook", hook = ?hook, module = self.revision.key), runtime.meters.clone());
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
