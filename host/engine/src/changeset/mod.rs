//! What a result changes, worked out with no I/O. A pass applies it, a rehearsal tries it, and the CLI prints it.

mod child;
mod loss;
#[cfg(test)]
mod tests;

use std::{collections::HashSet, sync::Arc};

use rehook_core::{
    Problem,
    digest::fingerprint,
    object::{ObjectId, claim::Tenure, live::Live, workload},
    ownership::{
        removal,
        removal::{Occasion, Removal},
        target,
    },
    policy::description::ParentKind,
    result::{
        outcomes::Outcomes,
        validate::{Valid, Wanted},
    },
};
use serde_json::{Value, json};

pub use self::{
    child::{Blocker, Planner, Step, Title, Write},
    loss::{Forecast, Loss, Losses, token},
};
use crate::{
    capability::{Action, Effect},
    observation::Observation,
};

/// The parts come in the order in which a pass acts on them.
pub struct ChangeSet {
    pub occasion: Occasion,
    /// Whether the parent needs the plugin's finalizer before anything is made for it.
    pub needs_finalizer: bool,
    pub effects: Vec<Box<dyn Effect>>,
    /// The children that another parent may take over.
    pub offered: Vec<Arc<Live>>,
    /// The result as the hook gave it. [`Self::writes`] says whether its children and labels are written.
    pub result: Valid,
    /// In the order of performing. Each follows the children of its stage.
    pub actions: Vec<Action>,
    /// As the parent has them on record, if there are actions.
    outcomes: Outcomes,
    pub pruning: Pruning,
    /// Of the module that returned it.
    tenure: Tenure,
    /// Whether another controller has the parent's status.
    is_attached: bool,
    /// Whether the parent's kind has a `finalize` hook.
    has_finalize: bool,
}

pub enum Pruning {
    /// These leave once all is applied, in turn.
    Due(Vec<Removal>),
    /// The hook waits, so its result may not be complete.
    Deferred,
    /// Not all children could be seen, so the order of removal is not known.
    Blocked(Problem),
}

impl ChangeSet {
    /// Fails if the result cannot be acted on at all.
    pub fn plan(
        result: Valid,
        effects: Vec<Box<dyn Effect>>,
        kind: &ParentKind,
        seen: &Observation,
    ) -> Result<Self, Problem> {
        seen.check_covers(&result)?;
        let occasion = seen.occasion;
        let pruning = match occasion {
            Occasion::Orphan => Pruning::Due(Vec::new()),
            _ if result.wait.is_some() && !result.prune_while_waiting => Pruning::Deferred,
            _ => {
                let leaving = removal::leaving(&result, &seen.claimant, &seen.children, occasion)?;
                seen.check_complete().map_or_else(Pruning::Blocked, |()| Pruning::Due(leaving))
            }
        };
        let namespace = &seen.parent.id.namespace;
        let offers: HashSet<ObjectId> = result.offers.iter().flat_map(|offer| offer.candidates(namespace)).collect();
        let mut changes = Self {
            occasion,
            needs_finalizer: occasion == Occasion::Prune
                && kind.selects(&seen.parent)
                && (kind.finalize || target::needs_finalizer(&result, &seen.claimant) || needs_order(&result, seen)),
            effects,
            offered: seen.children.iter().filter(|child| offers.contains(&child.id)).cloned().collect(),
            result,
            actions: Vec::new(),
            outcomes: Outcomes::default(),
            pruning,
            tenure: Tenure::default(),
            is_attached: kind.attach,
            has_finalize: kind.finalize,
        };
        if occasion == Occasion::Finalize {
            changes.keep_reseeded_secrets(seen);
        }
        Ok(changes)
    }

    pub(crate) fn with_actions(self, actions: Vec<Action>, outcomes: Outcomes) -> Self {
        Self { actions, outcomes, ..self }
    }

    /// Those that have yet to succeed.
    pub fn open_actions(&self) -> impl Iterator<Item = &Action> {
        self.actions.iter().filter(|action| !self.outcomes.has_succeeded(&action.key))
    }

    /// What it destroys besides children, each in a few words.
    fn destroyed(&self) -> impl Iterator<Item = String> {
        let is_due = |action: &&Action| action.repeat_seconds.is_some() || !self.outcomes.has_succeeded(&action.key);
        let actions = self.actions.iter().filter(|action| action.is_destructive).filter(is_due);
        // The hash tells it from another action that has the same key and words.
        let words = actions.map(|it| {
            format!(
                "what the action {} destroys (it would {}; {})",
                it.key,
                it.task.describe(),
                &fingerprint(json!([it.task.to_json(), it.input, it.namespace]).to_string())[..6]
            )
        });
        self.effects.iter().flat_map(|effect| effect.destroys()).chain(words)
    }

    /// A parent that is being deleted gets writes only while its `finalize` hook waits.
    pub fn writes(&self) -> bool {
        self.occasion == Occasion::Prune || self.result.wait.is_some()
    }

    /// The children to write or keep, in order.
    pub fn children(&self) -> &[Wanted] {
        if self.writes() { &self.result.children } else { &[] }
    }

    /// The children that the parent gives up, whether they are deleted or retained.
    pub fn removals(&self) -> &[Removal] {
        match &self.pruning {
            Pruning::Due(removals) => removals,
            Pruning::Deferred | Pruning::Blocked(_) => &[],
        }
    }

    /// Leaves the other children as they are, and still the parent's.
    pub fn prune_only(&mut self, goes: impl Fn(&Live) -> bool) {
        if let Pruning::Due(removals) = &mut self.pruning {
            removals.retain(|removal| goes(&removal.child));
        }
    }

    /// Adds the actions, and each effect in the given form, to the list of its sort in a written result.
    pub fn add_effects_to(&self, written: &mut Value, form: impl Fn(&dyn Effect) -> Value) {
        if !self.actions.is_empty() {
            written["actions"] = self.actions.iter().map(Action::to_json).collect();
        }
        for effect in &self.effects {
            match &mut written[effect.field()] {
                Value::Array(list) => list.push(form(&**effect)),
                absent => *absent = vec![form(&**effect)].into(),
            }
        }
    }

    /// Plans [`Self::children`] one by one, since each write may depend on what the server made of the earlier ones.
    pub fn planner<'a>(&'a self, seen: &'a Observation, looked_up: &'a [Arc<Live>]) -> Planner<'a> {
        Planner::new(self, seen, looked_up)
    }
}

/// Whether the garbage collector would take an operator before its resources, or a child that another parent waits for.
fn needs_order(result: &Valid, seen: &Observation) -> bool {
    let runs_pods = || result.manifests().any(|manifest| workload::pod_spec_pointer(manifest).is_some());
    seen.children.iter().any(|child| removal::awaited_by(child).is_some())
        || (seen.children.iter().any(|child| removal::awaits_operator(child)) && runs_pods())
}

/// Of two that were planned on one observation, the rest follows from these.
impl PartialEq for ChangeSet {
    fn eq(&self, other: &Self) -> bool {
        let fates = |it: &Self| it.removals().iter().map(|it| (it.child.id.clone(), it.disposal)).collect::<Vec<_>>();
        self.result == other.result
            && self.effects == other.effects
            && self.actions == other.actions
            && fates(self) == fates(other)
    }
}
