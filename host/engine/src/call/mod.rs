//! Chooses the hook, builds its input, calls it and validates its result. Nothing here writes.

#[cfg(test)]
mod tests;

use std::{cell::RefCell, sync::Arc, time::Duration};

use futures::future::join_all;
use rehook_core::{
    Problem,
    object::{ObjectId, live::Live},
    ownership::{removal, removal::Occasion},
    policy::{
        description::ParentKind,
        grants::{Grants, Scope},
    },
    reason,
    result::{
        desired::Desired,
        outcomes::Outcomes,
        report,
        report::Report,
        validate::{Context, Valid, check_nothing_hidden},
    },
    schema::{self, crd},
};

use crate::{
    capability::{Action, Pending, ReadLog, Reader},
    changeset::ChangeSet,
    environment::Environment,
    hooks::{Call, Ending, Failure, Hook, Input, ObservedChild},
    module::Loaded,
    observation::Observation,
    review,
    secrets::Secrets,
};

/// A result of this size takes well under a millisecond to check, which is not worth a change of threads.
const SMALL_RESULT_BYTES: usize = 32 << 10;

/// What one call came to.
pub struct Evaluation {
    pub outcome: Result<ChangeSet, Failure>,
    /// Is written also after a failure.
    pub report: Report,
    pub read_children: bool,
    pub run_again: Option<Duration>,
    pub reads: ReadLog,
    /// `outcome` and `report` are masked already.
    pub secrets: Secrets,
}

impl Evaluation {
    /// For when no hook had its say.
    pub fn of(outcome: Result<ChangeSet, Problem>) -> Self {
        let outcome = outcome.map_err(Failure::from);
        let (report, reads, secrets) = Default::default();
        Self { outcome, report, read_children: false, run_again: None, reads, secrets }
    }

    pub fn problem(&self) -> Option<&Problem> {
        self.outcome.as_ref().err().map(Failure::problem)
    }

    /// Whether the hook has shown all that it takes away. One that may have more in store once it sees its writes, or
    /// sees its children ready, has not.
    pub fn is_complete(&self, seen: &Observation, writes_children: bool, are_children_ready: bool) -> bool {
        let is_whole =
            self.outcome.as_ref().is_ok_and(|it| it.result.wait.is_none() && it.open_actions().next().is_none());
        let sees_children = self.read_children || self.reads.objects.iter().any(|it| seen.child(&it.id).is_some());
        let may_see_writes = self.read_children || !self.reads.traces.is_empty();
        let has_more = (writes_children && may_see_writes) || (sees_children && !are_children_ready);
        is_whole && seen.unseen.is_empty() && !self.reads.has_transient_failure && !has_more
    }

    /// Whether acting on either would leave the cluster the same.
    pub fn is_like(&self, other: &Self) -> bool {
        self.outcome == other.outcome
            && self.report.fields == other.report.fields
            && self.report.conditions == other.report.conditions
    }
}

/// Ends early if a read has no answer yet, so that a slow read holds no instance.
pub async fn evaluate(env: &dyn Environment, module: &Loaded, seen: &Observation) -> Result<Evaluation, Pending> {
    // Children of a kind that the module now serves itself carry over, and are not its to prune.
    let is_child = |child: &Arc<Live>| module.description.api(&child.id).is_none();
    let rest = (!seen.children.iter().all(is_child)).then(|| {
        let mut rest = seen.clone();
        rest.children.retain(is_child);
        rest
    });
    let seen = rest.as_ref().unwrap_or(seen);
    let Some(kind) = module.parent_kind(&seen.parent.id) else {
        let message = format!("the module does not serve {}", seen.parent.id);
        return Ok(Evaluation::of(Err(Problem::new(reason::NOT_FOUND, message))));
    };
    let Some(hook) = choose_hook(kind, seen) else {
        let nothing = Valid { allow_empty: seen.occasion == Occasion::Prune, ..Valid::default() };
        return Ok(Evaluation::of(ChangeSet::plan(nothing, Vec::new(), kind, seen)));
    };
    let reader = Arc::new(env.reader(&seen.parent.id).for_call(&module.description, seen));
    let called = async {
        let input = Arc::new(input(env, module, kind, seen, &reader.grants).await?);
        let (hooks, reader) = (module.hooks.clone(), reader.clone());
        let call = env.run(hook, Box::new(move || hooks.call(hook, input, reader.clone(), &reader.limits))).await?;
        // Whatever it made of children that were not all there is void.
        if call.read_children {
            seen.check_complete()?;
        }
        Ok(call)
    };
    let Call { desired, effects, actions, ending, read_children, output_bytes, .. } = match called.await {
        Ok(call) => call,
        Err(problem) => return Ok(Evaluation::of(Err(problem))),
    };
    let report = match Report::of(&desired, &seen.parent.id, env.grants()) {
        Ok(report) if is_converted(module, kind, seen) => in_watched_version(env, module, kind, seen, report).await,
        report => report,
    };
    let outcome = match (ending, &report) {
        (Ending::Pending, _) => return Err(reader.take_pending()),
        (Ending::Fault(problem), _) => Err(problem.into()),
        (Ending::Failure(failure), _) => Err(failure.map(report::presentable)),
        (Ending::Success, Err(problem)) => Err(problem.clone().into()),
        (Ending::Success, Ok(_)) => {
            let planned = async {
                let result = validate(&desired, output_bytes, module, env.grants(), &reader).await?;
                effects.iter().try_for_each(|effect| effect.check(env.grants(), &seen.parent.id))?;
                effects.iter().try_for_each(|effect| check_nothing_hidden(&effect.to_json()))?;
                check_disposals(&result, seen, env.grants())?;
                let actions = Action::check_all(actions, env.grants(), &seen.parent.id)?;
                let outcomes =
                    if actions.is_empty() { Outcomes::default() } else { seen.outcomes(&module.description)? };
                ChangeSet::plan(result, effects, kind, seen).map(|changes| changes.with_actions(actions, outcomes))
            };
            planned.await.map_err(Failure::from)
        }
    };
    let reads = reader.take_log();
    let secrets = Secrets::of(seen, &reads.objects, &desired);
    let outcome = outcome.map_err(|failure| failure.map(|problem| secrets.masked(problem)));
    Ok(Evaluation {
        report: Report { has_given_up: matches!(outcome, Err(Failure::Permanent(_))), ..report.unwrap_or_default() },
        outcome,
        read_children,
        run_again: desired.run_again_seconds.map(|seconds| Duration::from_secs(seconds.max(1).into())),
        reads,
        secrets,
    })
}

/// As [`evaluate`], but waits for slow reads.
pub async fn evaluate_patiently(env: &dyn Environment, module: &Loaded, seen: &Observation) -> Evaluation {
    loop {
        match evaluate(env, module, seen).await {
            Ok(evaluation) => return evaluation,
            Err(pending) => pending.wait().await,
        }
    }
}

/// A plugin that may not make a Pod cannot have it as a child. For any other, only the server can tell.
fn check_disposals(result: &Valid, seen: &Observation, grants: &Grants) -> Result<(), Problem> {
    let pods = removal::foreign_pods(result, &seen.parent.id.namespace, &seen.children);
    let is_foreign = |pod: &&ObjectId| !grants.allows("create", "", "pods", &Scope::new(&pod.namespace, &pod.name));
    pods.iter().find(is_foreign).map_or(Ok(()), |pod| Err(removal::not_a_child(pod)))
}

/// Clean-up needs no hook, so it goes on when the hook's inputs are gone.
fn choose_hook(kind: &ParentKind, seen: &Observation) -> Option<Hook> {
    match seen.occasion {
        Occasion::Prune => kind.selects(&seen.parent).then_some(Hook::Reconcile),
        // Shown that its children have gone, it would make them again.
        Occasion::Finalize if kind.finalize && !seen.is_finalized() => Some(Hook::Finalize),
        Occasion::Finalize | Occasion::Orphan => None,
    }
}

async fn input(
    env: &dyn Environment,
    module: &Loaded,
    kind: &ParentKind,
    seen: &Observation,
    grants: &Grants,
) -> Result<Input, Problem> {
    // A candidate may want its parents in another version than the one that is watched.
    let parent = match kind.kind.api_version == seen.parent.api_version {
        true => seen.parent.clone(),
        false if is_converted(module, kind, seen) => {
            let converted = review::convert(env, module, &seen.parent.value(), &kind.kind.api_version).await?;
            Arc::new(Live::new(converted.object))
        }
        false => Arc::new(env.convert(&seen.parent.id, &kind.kind).await?),
    };
    let observed = |child: &Arc<Live>| ObservedChild {
        id: child.id.clone(),
        api_version: child.api_version.to_string(),
        object: grants.show(child),
        readiness: child.readiness.clone(),
        created_at_generation: child.claim_of(&seen.claimant).and_then(|claim| claim.created_at_generation),
    };
    Ok(Input {
        plugin: env.plugin().to_owned(),
        parent_id: seen.parent.id.clone(),
        seed: seen.claimant.seed.clone(),
        parent: grants.show(&with_defaults(parent, module)).text(),
        children: seen.children.iter().map(observed).collect(),
        config: module.config.clone(),
        server_version: env.server_version(),
        now: seen.now,
        question: None,
    })
}

/// The cached parent may be older than a field's default, and a candidate's may not be on the server yet.
fn with_defaults(parent: Arc<Live>, module: &Loaded) -> Arc<Live> {
    let own = module.description.crd(&parent.id.group, &parent.id.kind);
    let Some(schema) = own.and_then(|own| crd::version_schema(own, &parent.api_version)) else { return parent };
    let mut object = parent.value();
    let Some(spec) = object.get_mut("spec") else { return parent };
    let before = spec.clone();
    schema::apply_defaults(&schema["properties"]["spec"], spec);
    if *spec == before { parent } else { Arc::new(Live::new(object)) }
}

/// Whether the module itself converts the parent. The server cannot before that module is promoted.
fn is_converted(module: &Loaded, kind: &ParentKind, seen: &Observation) -> bool {
    let id = &seen.parent.id;
    kind.kind.api_version != seen.parent.api_version && module.description.converts(&id.group, &id.kind)
}

/// The status is written in the version that is watched.
async fn in_watched_version(
    env: &dyn Environment,
    module: &Loaded,
    kind: &ParentKind,
    seen: &Observation,
    mut report: Report,
) -> Result<Report, Problem> {
    let Some(fields) = report.fields.take() else { return Ok(report) };
    let mut parent = review::convert(env, module, &seen.parent.value(), &kind.kind.api_version).await?.object;
    parent["status"] = fields.into();
    let mut parent = review::convert(env, module, &parent, &seen.parent.api_version).await?.object;
    Ok(Report { fields: parent["status"].as_object_mut().map(std::mem::take), ..report })
}

/// Checks the result again whenever discovery has answered for more of its kinds.
async fn validate(
    desired: &Desired,
    bytes: usize,
    module: &Loaded,
    grants: &Grants,
    reader: &Reader,
) -> Result<Valid, Problem> {
    loop {
        let check = || {
            let unanswered = RefCell::new(Vec::new());
            let kinds = |api_version: &str, kind: &str| {
                reader.kind(api_version, kind).unwrap_or_else(|why| {
                    unanswered.borrow_mut().push(why);
                    None
                })
            };
            let context = Context { parent: &reader.parent, grants, declared: &module.description, kinds: &kinds };
            (rehook_core::result::validate::validate(desired, &context), unanswered.into_inner())
        };
        // A large result takes long to parse, and other plugins' tasks share this thread.
        let (valid, unanswered) = if bytes > SMALL_RESULT_BYTES { tokio::task::block_in_place(check) } else { check() };
        if unanswered.is_empty() {
            return valid;
        }
        let awaited: Result<Vec<_>, _> =
            unanswered.into_iter().map(|why| why.into_pending("the kind of a child")).collect();
        join_all(awaited?.into_iter().map(Pending::wait)).await;
    }
}
