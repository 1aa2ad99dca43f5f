//! One call of a hook on a live parent, from outside the host, for `rehook explain` and `record`. Nothing is written.

use std::{collections::HashSet, sync::Arc};

use rehook_api::Plugin;
use rehook_core::{
    Problem,
    object::{ObjectId, Readiness, seed::Seed},
    ownership::target,
    reason,
    result::validate::Action,
};
use rehook_engine::{call::Evaluation, changeset::ChangeSet, observation::Observation};
use serde::Serialize;

use crate::{
    api::Api,
    backends::Backends,
    call::{Caller, observe},
    revisions::LoadedRevision,
    runtime::Runtime,
};

pub struct Explanation {
    pub seen: Observation,
    /// Its reads have their answers.
    pub evaluation: Evaluation,
    pub server_version: Arc<str>,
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

/// Acts as the installed plugin and within its grants.
pub async fn explain(
    api: &Api,
    backends: &Backends,
    plugin: &Plugin,
    revision: &LoadedRevision,
    id: &ObjectId,
    randomness: Randomness,
) -> Result<Explanation, Problem> {
    let runtime = Runtime::detached(api, backends, plugin, (*revision.grants).clone(), revision.description()).await?;
    runtime.watch_parents().await?;
    let parent = runtime.parent(id).ok_or_else(|| Problem::new(reason::NOT_FOUND, format!("{id} is no parent")))?;
    let mut seen = observe(&runtime, parent).await?;
    if randomness == Randomness::Offline {
        seen.claimant.seed = Seed::public(&seen.parent.uid);
    }
    let caller = Caller { is_recording: true, ..Caller::new(&runtime, plugin.spec.limits.unwrap_or_default()) };
    let mut evaluation = caller.evaluate_patiently(revision, &seen).await;
    evaluation.reads.traces.iter_mut().for_each(|trace| evaluation.secrets.hide_in(&mut trace.question));
    Ok(Explanation { seen, evaluation, server_version: runtime.server_version.clone() })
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
