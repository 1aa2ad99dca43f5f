//! One call of a hook on a live parent, from outside the host, for `rehook explain`, `diff` and `record`. Nothing is written.

use std::{collections::HashSet, sync::Arc};

use rehook_api::Plugin;
use rehook_core::{
    Problem,
    object::{ObjectId, Readiness, seed::Seed},
    ownership::{adoption, target},
    reason,
    result::validate::Action,
};
use rehook_engine::{call::Evaluation, changeset::ChangeSet, observation::Observation};
use serde::Serialize;

use crate::{
    api::Api,
    backends::Backends,
    call::{Caller, observe},
    rehearsal::{Finding, ServerDryRun},
    revisions::LoadedRevision,
    runtime::Runtime,
};

pub struct Explanation {
    pub seen: Observation,
    /// Its reads have their answers.
    pub evaluation: Evaluation,
    pub server_version: Arc<str>,
    /// The objects that it wants, and that exist though they are not its children.
    in_the_way: HashSet<ObjectId>,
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
    /// The parent has it, and gives it up.
    Leaving,
}

/// Which randomness the hook gets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Randomness {
    Live,
    /// As in a replay, so that nothing secret follows from it.
    Offline,
}

pub(crate) async fn open(
    api: &Api,
    backends: &Backends,
    plugin: &Plugin,
    revision: &LoadedRevision,
) -> Result<Arc<Runtime>, Problem> {
    let runtime = Runtime::detached(api, backends, plugin, (*revision.grants).clone(), revision.description()).await?;
    runtime.watch_parents().await.map(|()| runtime)
}

pub(crate) async fn observe_parent(runtime: &Runtime, id: &ObjectId) -> Result<Observation, Problem> {
    let parent = runtime.parent(id).ok_or_else(|| Problem::new(reason::NOT_FOUND, format!("{id} is no parent")))?;
    observe(runtime, parent).await
}

/// What the next pass over a parent would do, were it not suspended.
pub async fn next_pass(
    api: &Api,
    backends: &Backends,
    plugin: &Plugin,
    revision: &LoadedRevision,
    id: &ObjectId,
) -> Result<Finding, Problem> {
    let runtime = open(api, backends, plugin, revision).await?;
    let seen = observe_parent(&runtime, id).await?;
    let caller = Caller::new(&runtime, plugin.spec.limits.unwrap_or_default());
    let evaluation = caller.evaluate_patiently(revision, &seen).await;
    let tried = ServerDryRun::new(&runtime, &seen).run(&evaluation).await;
    Ok(Finding::of_pass(&seen, &evaluation, tried))
}

/// Acts as the installed plugin and within its grants.
pub async fn explain(
    api: &Api,
    backends: &Backends,
    plugin: &Plugin,
    revision: &LoadedRevision,
    id: &ObjectId,
    randomness: Randomness,
) -> Result<Explanation, Problem> {
    let runtime = open(api, backends, plugin, revision).await?;
    let mut seen = observe_parent(&runtime, id).await?;
    if randomness == Randomness::Offline {
        seen.claimant.seed = Seed::public(&seen.parent.uid);
    }
    let caller = Caller { is_recording: true, ..Caller::new(&runtime, plugin.spec.limits.unwrap_or_default()) };
    let mut evaluation = caller.evaluate_patiently(revision, &seen).await;
    evaluation.reads.traces.iter_mut().for_each(|trace| evaluation.secrets.hide_in(&mut trace.question));
    let mut in_the_way = HashSet::new();
    for child in evaluation.outcome.iter().flat_map(ChangeSet::children) {
        if let (Action::Apply(_), Some(kind), None) = (&child.action, &child.kind, seen.child(&child.id))
            && matches!(runtime.api.get_live(&kind.api, &child.id).await, Ok(Some(_)))
        {
            in_the_way.insert(child.id.clone());
        }
    }
    Ok(Explanation { seen, evaluation, in_the_way, server_version: runtime.server_version.clone() })
}

impl Explanation {
    /// What the hook itself waits for.
    pub fn wait(&self) -> Option<&Problem> {
        self.evaluation.outcome.as_ref().ok()?.result.wait.as_ref()
    }

    /// By stage, and within one in the order of writing.
    pub fn children(&self) -> Vec<ExplainedChild> {
        let (seen, changes) = (&self.seen, self.evaluation.outcome.as_ref().ok());
        let explained =
            |id: &ObjectId, stage, (standing, message)| ExplainedChild { id: id.clone(), stage, standing, message };
        let (wanted, mut children) = (changes.map_or(&[][..], ChangeSet::children), Vec::new());
        for child in wanted {
            let standing = match seen.child(&child.id) {
                Some(live) => standing(target::readiness_of(child, live)),
                None if child.action == Action::Keep => continue,
                None if self.in_the_way.contains(&child.id) => {
                    let command = adoption::command(&seen.parent.id);
                    (Standing::Missing, format!("something else has made one of this name; see {command}"))
                }
                None => (Standing::Missing, String::new()),
            };
            children.push(explained(&child.id, child.options.stage, standing));
        }
        let wanted: HashSet<&ObjectId> = wanted.iter().map(|child| &child.id).collect();
        let leaving: HashSet<&ObjectId> = changes.iter().flat_map(|it| it.removals()).map(|it| &it.child.id).collect();
        for child in seen.children.iter().filter(|child| !wanted.contains(&child.id)) {
            let standing = match leaving.contains(&child.id) {
                true => (Standing::Leaving, String::new()),
                false => standing(child.readiness.clone()),
            };
            children.push(explained(
                &child.id,
                child.claim_of(&seen.claimant).map_or(0, |claim| claim.stage),
                standing,
            ));
        }
        children.iter_mut().for_each(|child| self.evaluation.secrets.hide_in(&mut child.message));
        children.sort_by_key(|child| child.stage);
        children
    }
}

fn standing(readiness: Readiness) -> (Standing, String) {
    match readiness {
        Readiness::Ready => (Standing::Ready, String::new()),
        Readiness::Pending(why) => (Standing::Pending, why),
        Readiness::Failed(why) => (Standing::Failed, why),
    }
}
