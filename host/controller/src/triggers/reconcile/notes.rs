//! What the parts of a pass tell one another.

use std::{
    collections::{BTreeSet, HashSet},
    time::Duration,
};

use rehook_core::{
    Problem,
    object::{Name, ObjectId},
};
use rehook_engine::capability::Pending;

use crate::runtime::Running;

/// Why a pass stops short.
pub enum Halt {
    Problem(Problem),
    /// What it observed is out of date. It starts over, and reports nothing.
    Stale,
    Pending(Pending),
}

impl From<Problem> for Halt {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

impl From<Pending> for Halt {
    fn from(pending: Pending) -> Self {
        Self::Pending(pending)
    }
}

/// What follows a pass that ran to its end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Requeue {
    OnChange,
    WithBackoff,
}

#[derive(Default)]
pub struct Notes {
    /// In the current round.
    pub wrote_children: bool,
    /// To a child, or through an effect, in any round.
    pub wrote_anything: bool,
    pub run_again: Option<Duration>,
    /// Its end runs the parent again.
    pub action: Option<Running>,
    /// Of the children that were applied in the present round. One of them may be on record in another API group too.
    pub wanted_uids: HashSet<String>,
    /// Other parents' children that the present round waits to adopt.
    pub awaited: HashSet<ObjectId>,
    /// The pools in whose line it stands, each with the namespace that it wants a slot for.
    pub awaited_slots: BTreeSet<(String, Name)>,
    /// The first fight over a child that the pass met.
    pub contest: Option<Problem>,
}

impl Notes {
    pub fn run_again_in(&mut self, delay: Duration) {
        self.run_again = Some(self.run_again.map_or(delay, |sooner| sooner.min(delay)));
    }
}
