//! Observes a parent, calls its hook, and validates what comes back. Nothing here writes.

use std::{
    cell::RefCell,
    sync::Arc,
    time::{Duration, Instant},
};

use rehook_core::{
    Problem,
    object::live::Live,
    ownership::{removal, removal::Occasion},
    policy::{grants::Grants, limits::Limits},
    ports::{BoxFuture, Call, Ending, Hook, Input, ObservedChild},
    problem::truncate,
    reason,
    result::{
        report,
        report::Report,
        validate,
        validate::{Context, Valid},
    },
};

pub use super::observe::{Observation, child_watches, observe};
use super::{
    asking::{Asked, Asking},
    reader::ClusterReader,
};
use crate::{
    cache::Interest,
    monitor::{fail, span},
    revision::Loaded,
    runtime::{Pinned, Runtime},
};

/// Takes well under a millisecond to check, which is not worth a change of threads.
const SMALL_RESULT_BYTES: usize = 32 << 10;

pub struct Evaluation {
    pub result: Result<Valid, Failure>,
    pub report: Report,
    pub read_children: bool,
    pub run_again: Option<Duration>,
    /// A read failed, so the hook is to run again with backoff.
    pub read_failed: bool,
    pub looked_up: Vec<Arc<Live>>,
    pub asked: Vec<Asked>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub problem: Problem,
    pub permanent: bool,
}

/// Ends when the answer that a call lacked is in.
pub struct Pending(pub BoxFuture<'static, ()>);

/// What a call runs with, besides the module.
pub struct Setting<'a> {
    pub runtime: &'a Arc<Runtime>,
    /// What the result is checked against.
    pub grants: &'a Grants,
    pub limits: Limits,
    pub pinned: Pinned,
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self { problem, permanent: false }
    }
}

impl Evaluation {
    pub fn of(result: Result<Valid, Failure>) -> Self {
        Self {
            result,
            report: Report::default(),
            read_children: false,
            run_again: None,
            read_failed: false,
            looked_up: Vec::new(),
            asked: Vec::new(),
        }
    }

    /// Whether acting on either would leave the cluster the same.
    pub fn is_like(&self, other: &Self) -> bool {
        self.result == other.result
            && self.report.fields == other.report.fields
            && self.report.conditions == other.report.conditions
    }

    /// The children that it would delete, once nothing is waited for.
    pub fn deletions(&self, seen: &Observation) -> Vec<Arc<Live>> {
        let Some(result) = self.result.as_ref().ok().filter(|result| result.wait.is_none()) else { return Vec::new() };
        let leaving = removal::leaving(result, &seen.claimant, &seen.children, Occasion::Prune).unwrap_or_default();
        let deleted = leaving.into_iter().filter(|it| !it.child.deleting && removal::loses(it, &seen.claimant));
        deleted.map(|it| it.child).collect()
    }
}

impl Setting<'_> {
    /// As [`Self::evaluate`], but waits for slow reads.
    pub async fn evaluate_patiently(&self, module: &Loaded, seen: &Observation) -> Evaluation {
        loop {
            match self.evaluate(module, Hook::Reconcile, seen).await {
                Ok(evaluation) => return evaluation,
                Err(Pending(answer)) => answer.await,
            }
        }
    }

    pub async fn evaluate(&self, module: &Loaded, hook: Hook, seen: &Observation) -> Result<Evaluation, Pending> {
        let input = match self.input(module, seen).await {
            Ok(input) => Arc::new(input),
            Err(problem) => return Ok(Evaluation::of(Err(problem.into()))),
        };
        let reader = Arc::new(Asking::new(ClusterReader::new(
            self.runtime.clone(),
            seen.parent.id.clone(),
            self.limits,
            self.pinned.clone(),
        )));
        let (hooks, imports, limits) = (module.hooks.clone(), reader.clone(), self.limits);
        let slot = self.runtime.hook_slots.clone().acquire_owned().await;
        let (span, meters) = (span!("hook", hook = ?hook, module = module.key), self.runtime.meters.clone());
        // The thread holds the slot, since it runs on when a rehearsal is abandoned.
        let call = tokio::task::spawn_blocking(move || {
            let (_slot, began) = (slot, Instant::now());
            let call = span.in_scope(|| hooks.call(hook, input, imports, &limits));
            meters.called(began.elapsed());
            if let Ending::Fault(problem) | Ending::Failure { problem, .. } = &call.ending {
                fail(&span, truncate(&problem.reason, 63));
            }
            call
        })
        .await;
        let call = match call {
            Ok(call) => call,
            Err(error) => return Ok(Evaluation::of(Err(Problem::new(reason::HOOK_TRAPPED, error.to_string()).into()))),
        };

        let reads = reader.reader.finish();
        // Whatever it made of children that were not all there is void.
        if call.read_children
            && let Err(problem) = seen.check_complete()
        {
            return Ok(Evaluation::of(Err(problem.into())));
        }
        let report = Report::of(&call.desired, &seen.parent.id, self.grants);
        let result = match (call.ending.clone(), &report) {
            (Ending::Pending, _) => return Err(Pending(reads.awaited.unwrap_or_else(|| Box::pin(async {})))),
            (Ending::Fault(problem), _) => Err(problem.into()),
            (Ending::Failure { problem, permanent }, _) => {
                Err(Failure { problem: report::presentable(problem), permanent })
            }
            (Ending::Success, Err(problem)) => Err(problem.clone().into()),
            (Ending::Success, Ok(_)) => self.validate(module, hook, &call, seen).await.map_err(Failure::from),
        };
        Ok(Evaluation {
            result,
            report: report.unwrap_or_default(),
            read_children: call.read_children,
            run_again: call.desired.run_again_seconds.map(|seconds| Duration::from_secs(seconds.max(1).into())),
            read_failed: reads.failed,
            looked_up: reads.objects,
            asked: reader.take_asked(),
        })
    }

    async fn input(&self, module: &Loaded, seen: &Observation) -> Result<Input, Problem> {
        let (runtime, id) = (self.runtime, &seen.parent.id);
        let grants = runtime.grants();
        let mut parent = grants.show(&seen.parent).text();
        // A candidate may want its parents in another version than the one that is watched.
        let declared = module.description.parent(&id.group, &id.kind).map(|parent| &parent.kind);
        if let Some(kind) = declared.filter(|kind| kind.api_version != seen.parent.api_version) {
            let converted =
                runtime.api.get_live(kind, id).await.map_err(|error| error.problem(id, reason::UNAVAILABLE))?;
            let converted =
                converted.ok_or_else(|| Problem::new(reason::UNAVAILABLE, format!("{id} is not served as {kind}")))?;
            parent = grants.show(&Arc::new(converted)).text();
        }
        let observed = |child: &Arc<Live>| ObservedChild {
            id: child.id.clone(),
            api_version: child.api_version.to_string(),
            object: grants.show(child),
            readiness: child.readiness.clone(),
            created_at_generation: child.claim_of(&seen.claimant).and_then(|claim| claim.created_at_generation),
        };
        Ok(Input {
            plugin: runtime.plugin.clone(),
            parent_id: id.clone(),
            parent_uid: seen.parent.uid.clone(),
            parent,
            children: seen.children.iter().map(observed).collect(),
            config: module.config.clone(),
            server_version: runtime.server_version.clone(),
            now: seen.now,
        })
    }

    async fn validate(
        &self,
        module: &Loaded,
        hook: Hook,
        Call { desired, output_bytes, .. }: &Call,
        seen: &Observation,
    ) -> Result<Valid, Problem> {
        let cache = &self.runtime.cache;
        loop {
            let (valid, unknown) = {
                let unknown = RefCell::new(Vec::new());
                let kinds = |api_version: &str, kind: &str| {
                    let known = cache.discovery.known(api_version, kind);
                    if !matches!(known, Some(Ok(Some(_)))) {
                        cache.waker().tracker.add(&seen.parent.id, Interest::kind(api_version, kind));
                    }
                    known.and_then(Result::ok).unwrap_or_else(|| {
                        unknown.borrow_mut().push((api_version.to_owned(), kind.to_owned()));
                        None
                    })
                };
                let context = Context {
                    parent: &seen.parent.id,
                    grants: self.grants,
                    declared: &module.description,
                    kinds: &kinds,
                };
                let check = || validate::validate(desired, &context);
                // A large result takes long to parse, and other plugins' tasks share this thread.
                let is_large = *output_bytes > SMALL_RESULT_BYTES;
                (if is_large { tokio::task::block_in_place(check) } else { check() }, unknown.into_inner())
            };
            if unknown.is_empty() {
                let valid = valid?;
                seen.check_covers(&valid)?;
                if hook == Hook::Reconcile && valid.wait.is_none() {
                    removal::leaving(&valid, &seen.claimant, &seen.children, Occasion::Prune)?;
                }
                return Ok(valid);
            }
            for (api_version, kind) in unknown {
                cache.discovery.find(&api_version, &kind).await?;
            }
        }
    }
}
