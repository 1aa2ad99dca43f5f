//! A rollout's life as a state machine with no I/O and no clock. `docs/swaps.md` gives the rules.
//!
//! ```text
//! Loading → Rehearsing → Progressing → Promoted
//!    │        │     ↕       ↕    │
//!    │        │     └─ Held ┘    └───→ RolledBack
//!    └────────┴──────────────────────→ Rejected
//! ```
//!
//! Any phase that has not ended can become Aborted or Superseded. A first module and a change of rights alone have no
//! canary, and an immediate swap has no rehearsal.

mod approval;
mod history;
mod inputs;
mod machine;
mod steps;
#[cfg(test)]
mod tests;
mod trail;
pub mod unproven;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use jiff::Timestamp;
use rehook_api::{Phase, PluginStatus, Rollout};
use rehook_core::Problem;
use tokio::time::Instant;

use self::machine::Machine;
pub use self::{
    inputs::{AtRisk, Inspection, News, Now, Observed, Request, Survey, Tally},
    machine::may_pass,
};
use crate::{backoff::Retry, revisions::ids_in};

/// Only `status` outlives the process. The rest is had again by repeating a task.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub status: PluginStatus,
    is_candidate_loaded: bool,
    /// Of loading the candidate.
    retry: Retry,
    /// Not stored, so that time spent down does not count against a step.
    step_began: Option<Instant>,
    has_step_passed: bool,
    /// Since when all parents of the step have been ready.
    soak_began: Option<Instant>,
    /// The ids of the losses that were approved, and of those that are held. The status has room for only so many.
    approved: Arc<BTreeSet<String>>,
    shown: BTreeSet<String>,
    /// The ids of the losses that the trail has counted.
    lost: BTreeSet<String>,
    /// The annotation `rehook.dev/approve` as it was when the rollout was held.
    approval_seen: Option<String>,
}

/// What the driver is to do. It stores the status first.
#[derive(Debug, PartialEq)]
pub struct Actions {
    /// In the order in which they were made.
    pub transitions: Vec<Transition>,
    /// The digests of the modules that may no longer be needed.
    pub released: Vec<String>,
    pub task: Task,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Transition {
    pub number: u32,
    pub phase: Phase,
    pub problem: Option<Problem>,
}

/// What to find out next. Each has its [`News`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Idle,
    /// Load the candidate. What may pass is tried again for this long.
    Load {
        patience: Duration,
    },
    /// As [`Self::Load`], but before any pass runs, since parents that have moved must not see the old module again.
    RestoreCanary {
        patience: Duration,
    },
    Inspect,
    Rehearse,
    /// Ask how the parents that have moved fare.
    Survey,
    /// Wait for a whole second, and name the parents that have stopped being ready since that time.
    StartStep {
        fallen_since: Option<Timestamp>,
    },
}

pub fn next(state: State, Observed { request, now, news }: Observed<'_>) -> (State, Actions) {
    let mut machine = Machine::new(state, request, now);
    match news {
        None => machine.follow_request(),
        Some(news) => machine.hear(news),
    }
    machine.finish()
}

impl State {
    pub fn new(status: PluginStatus) -> Self {
        let shown = status.held.as_ref().map(|held| ids_in(&held.ids)).unwrap_or_default();
        Self { approved: ids_in(&status.approved).into(), shown, status, ..Self::default() }
    }

    pub fn approved(&self) -> &Arc<BTreeSet<String>> {
        &self.approved
    }

    /// Whether the serving module came by an immediate swap that is not finished yet. That needs no approval of anything.
    pub fn is_finishing_immediate(&self) -> bool {
        let is_immediate = |last: &Rollout| last.phase == Phase::Promoted && last.rehearsal.is_none();
        self.status.finishing && self.status.rollout.as_ref().is_some_and(is_immediate)
    }

    /// The rollout that has not ended.
    pub fn rollout(&self) -> Option<&Rollout> {
        self.status.rollout.as_ref().filter(|rollout| !rollout.phase.has_ended())
    }

    /// Whether the driver is to keep the candidate that it loaded.
    pub fn has_candidate(&self) -> bool {
        self.is_candidate_loaded
    }
}
