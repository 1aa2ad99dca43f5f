//! What a Plugin's status says of its rollouts, and what an operator may do next. No I/O.

pub mod choice;
mod outcome;
pub mod wording;

pub use outcome::{Awaited, Fallback, Outcome};
use rehook_api::{Plugin, Revision, Rollout, RolloutMode};
use rehook_core::names::{ABORT_ANNOTATION, APPROVE_ANNOTATION};

/// An operator's answer to a rollout, given as an annotation on the Plugin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Approve,
    Abort,
}

impl Answer {
    pub(crate) fn annotation(self) -> &'static str {
        match self {
            Self::Approve => APPROVE_ANNOTATION,
            Self::Abort => ABORT_ANNOTATION,
        }
    }

    /// Whether the Plugin carries this answer for its latest rollout.
    fn is_given(self, plugin: &Plugin) -> bool {
        let named = plugin.metadata.annotations.as_ref().and_then(|annotations| annotations.get(self.annotation()));
        latest(plugin).is_some_and(|rollout| Some(&rollout.id) == named)
    }
}

/// Whether destructive changes to CRDs may be applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approval {
    Given,
    Missing,
}

impl Approval {
    /// What the Plugin itself says for `revision`. Immediate mode approves everything.
    pub fn on(plugin: &Plugin, revision: &Revision) -> Self {
        let is_approved =
            Answer::Approve.is_given(plugin) && latest(plugin).is_some_and(|last| is_same(&last.candidate, revision));
        let is_immediate = plugin.spec.rollout.as_ref().is_some_and(|policy| policy.mode == RolloutMode::Immediate);
        if is_approved || is_immediate { Self::Given } else { Self::Missing }
    }
}

pub(crate) fn latest(plugin: &Plugin) -> Option<&Rollout> {
    plugin.status.as_ref()?.rollout.as_ref()
}

/// Whether the host takes them for one revision. Unlike `Revision::key`, this also compares the module's URL.
pub fn is_same(a: &Revision, b: &Revision) -> bool {
    a.module == b.module && a.config == b.config
}
