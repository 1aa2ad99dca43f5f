//! What going back to an earlier module would not bring back. Every rule about that belongs here.

use std::{collections::HashSet, fmt, sync::Arc};

use rehook_core::{
    object::{ObjectId, live::Live},
    ownership::removal,
};

use super::ChangeSet;
use crate::observation::Observation;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Loss {
    Deleted(ObjectId),
    Recreated(ObjectId),
    /// Something outside the cluster, in the words of its capability.
    Destroyed(String),
}

impl ChangeSet {
    /// The children that are gone once it is applied, if their other sharers do the same.
    pub fn deletions<'a>(&'a self, seen: &'a Observation) -> impl Iterator<Item = &'a Arc<Live>> {
        self.removals().iter().filter(|it| removal::loses(it, &seen.claimant)).map(|it| &it.child)
    }

    /// Whether it may replace a child. Only the server can tell if it will.
    pub fn may_recreate(&self) -> bool {
        self.children().iter().any(|child| child.options.recreate)
    }

    /// Leaves the right to replace a child to these alone.
    pub fn limit_recreation(&mut self, allowed: &[ObjectId]) {
        for child in &mut self.result.children {
            child.options.recreate &= allowed.contains(&child.id);
        }
    }

    /// `recreated` are the children that a server dry run showed to need replacing.
    pub fn losses(&self, seen: &Observation, recreated: Vec<ObjectId>) -> Vec<Loss> {
        let deleted = self.deletions(seen).filter(|child| !child.deleting).map(|child| Loss::Deleted(child.id.clone()));
        let destroyed = self.effects.iter().flat_map(|effect| effect.destroys()).map(Loss::Destroyed);
        deleted.chain(recreated.into_iter().map(Loss::Recreated)).chain(destroyed).collect()
    }
}

impl Loss {
    /// The candidate's losses, without those of things that the serving module would lose too.
    pub fn beyond(mut candidate: Vec<Self>, serving: &[Self]) -> Vec<Self> {
        let going_anyway: HashSet<_> = serving.iter().map(Self::subject).collect();
        candidate.retain(|loss| !going_anyway.contains(&loss.subject()));
        candidate
    }

    fn subject(&self) -> String {
        match self {
            Self::Deleted(child) | Self::Recreated(child) => child.path(),
            Self::Destroyed(what) => what.clone(),
        }
    }
}

/// Names what is lost.
impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Deleted(child) | Self::Recreated(child) => child.fmt(f),
            Self::Destroyed(what) => f.write_str(what),
        }
    }
}
