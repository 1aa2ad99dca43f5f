//! One call of a hook on a live parent, from outside the host. Nothing is written.

use std::sync::Arc;

use rehook_api::Plugin;
use rehook_core::{
    Problem,
    object::{ObjectId, Readiness, live::Live},
    ownership::target,
    ports::{Compiler, Hook, Sources},
    reason,
    result::validate::{Action, Valid},
};
use serde::Serialize;

use super::{
    asking::Asked,
    evaluate::{Evaluation, Observation, Pending, Setting, observe},
};
use crate::{Api, Loaded, runtime::Runtime};

pub struct DryCall {
    /// What the host would report.
    pub failure: Option<Problem>,
    /// What the hook itself waits for.
    pub wait: Option<Problem>,
    /// By stage, and within one in the order of writing.
    pub children: Vec<ExplainedChild>,
    pub asked: Vec<Asked>,
}

pub struct ExplainedChild {
    pub id: ObjectId,
    pub stage: u32,
    pub standing: Standing,
    /// Why it is not ready.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Standing {
    Ready,
    Pending,
    Failed,
    /// The hook wants it, and the parent does not have it.
    Missing,
    /// The parent has it, and the hook does not want it.
    Leaving,
}

/// Acts as the installed plugin and within its grants.
pub async fn dry_call(
    api: &Api,
    compiler: Arc<dyn Compiler>,
    sources: Arc<dyn Sources>,
    plugin: &Plugin,
    module: &Loaded,
    id: &ObjectId,
) -> Result<DryCall, Problem> {
    let runtime = Runtime::outside_host(api, compiler, sources, plugin, module).await?;
    runtime.watch_parents().await?;
    let parent = runtime.parent(id).ok_or_else(|| Problem::new(reason::NOT_FOUND, format!("{id} is no parent")))?;
    let finalizes = module.description.parent(&id.group, &id.kind).is_some_and(|kind| kind.finalize);
    let hook = if parent.deleting && finalizes { Hook::Finalize } else { Hook::Reconcile };
    let (calls_none, seen) = (parent.deleting && !finalizes, observe(&runtime, parent).await?);
    let limits = plugin.spec.limits.unwrap_or_default();
    let setting = Setting { runtime: &runtime, grants: runtime.grants(), limits, pinned: Default::default() };
    loop {
        match setting.evaluate(module, hook, &seen).await {
            Ok(evaluation) => return Ok(DryCall::of(evaluation, &seen, calls_none)),
            Err(Pending(answer)) => answer.await,
        }
    }
}

impl DryCall {
    /// `all_leave` says that the parent is being deleted, and the host would not have called the hook.
    fn of(Evaluation { result, asked, .. }: Evaluation, seen: &Observation, all_leave: bool) -> Self {
        let (result, failure) = match result {
            Ok(result) => (if all_leave { Valid::default() } else { result }, None),
            Err(failure) => (Valid::default(), Some(failure.problem)),
        };
        let live =
            |id: &ObjectId| seen.children.binary_search_by(|it| it.id.cmp(id)).ok().map(|at| &*seen.children[at]);
        let stage_of = |child: &Live| child.claim_of(&seen.claimant).map_or(0, |claim| claim.stage);
        let explained =
            |id: &ObjectId, stage, (standing, message)| ExplainedChild { id: id.clone(), stage, standing, message };

        let mut children = Vec::new();
        for child in &result.children {
            let standing = match live(&child.id) {
                Some(live) => standing(target::readiness_of(child, live)),
                None if child.action == Action::Keep => continue,
                None => (Standing::Missing, String::new()),
            };
            children.push(explained(&child.id, child.options.stage, standing));
        }
        // Only a complete result prunes.
        let (wanted, prunes) = (result.ids(), failure.is_none() && result.wait.is_none());
        for child in seen.children.iter().filter(|child| !wanted.contains(&child.id)) {
            let standing = if prunes { (Standing::Leaving, String::new()) } else { standing(child.readiness.clone()) };
            children.push(explained(&child.id, stage_of(child), standing));
        }
        children.sort_by_key(|child| child.stage);
        Self { failure, wait: result.wait.clone(), children, asked }
    }
}

fn standing(readiness: Readiness) -> (Standing, String) {
    match readiness {
        Readiness::Ready => (Standing::Ready, String::new()),
        Readiness::Pending(why) => (Standing::Pending, why),
        Readiness::Failed(why) => (Standing::Failed, why),
    }
}
