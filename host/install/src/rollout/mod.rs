//! What a Plugin's status says of its rollouts, and what an operator may do next. No I/O.

pub mod choice;
mod outcome;
pub mod wording;

pub use outcome::{Awaited, Fallback, Outcome};
use rehook_api::{Held, Plugin, Rollout};
use rehook_core::names::{ABORT_ANNOTATION, APPROVE_ANNOTATION, RESUME_ANNOTATION};

/// An operator's answer to a rollout, given as an annotation on the Plugin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Approve,
    Abort,
    Resume,
}

impl Answer {
    pub(crate) fn annotation(self) -> &'static str {
        match self {
            Self::Approve => APPROVE_ANNOTATION,
            Self::Abort => ABORT_ANNOTATION,
            Self::Resume => RESUME_ANNOTATION,
        }
    }

    /// What names just the state that the Plugin is in.
    pub(crate) fn value(self, plugin: &Plugin) -> Option<String> {
        let rollout = latest(plugin)?;
        Some(match (self, held(plugin)) {
            (Self::Approve, Some(held)) => held.token.clone(),
            (Self::Approve | Self::Abort, _) => rollout.id.clone(),
            (Self::Resume, _) => format!("{}/{}", rollout.id, rollout.canary.as_ref()?.step),
        })
    }

    /// Whether the Plugin carries this answer, and the host has yet to act on it.
    fn is_given(self, plugin: &Plugin) -> bool {
        let named = plugin.metadata.annotations.as_ref().and_then(|annotations| annotations.get(self.annotation()));
        let names = |value: &str| named.is_some_and(|list| list.split(',').any(|it| it.trim() == value));
        self.value(plugin).is_some_and(|value| names(&value))
            || (self == Self::Approve && latest(plugin).is_some_and(|last| names(&last.id)))
    }
}

/// Whether destructive changes to CRDs may be applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approval {
    Given,
    Missing,
}

pub fn held(plugin: &Plugin) -> Option<&Held> {
    plugin.status.as_ref()?.held.as_ref()
}

pub(crate) fn latest(plugin: &Plugin) -> Option<&Rollout> {
    plugin.status.as_ref()?.rollout.as_ref()
}
