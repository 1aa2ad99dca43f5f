//! How a parent stands, read from the status that the host wrote.

use serde_json::Value;

use crate::{
    Problem,
    object::{live::Live, readiness, text_at},
    reason,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    Ready,
    Waiting(Problem),
    Failing(Problem),
    Suspended,
}

impl State {
    pub const WORDS: [&str; 4] = ["ready", "waiting", "failing", "suspended"];

    pub fn of(parent: &Live) -> Self {
        let object = parent.value();
        let [synced, ready] = ["Synced", "Ready"].map(|type_| readiness::condition(&object, type_).unwrap_or_default());
        let problem = |condition: &Value| Problem::new(text_at(condition, "/reason"), text_at(condition, "/message"));
        let is_current = object["status"]["observedGeneration"] == parent.generation;
        let waits = [reason::WAITING, reason::SUSPENDED].contains(&text_at(synced, "/reason"));
        match () {
            () if parent.suspended => Self::Suspended,
            () if !is_current => Self::Waiting(Problem::new(reason::WAITING, "no host has seen its latest change")),
            () if synced["status"] == "False" && !waits => Self::Failing(problem(synced)),
            () if ready["reason"] == reason::CHILD_FAILED => Self::Failing(problem(ready)),
            () if ready["status"] == "True" => Self::Ready,
            () => Self::Waiting(problem(ready)),
        }
    }

    pub fn word(&self) -> &'static str {
        match self {
            Self::Ready => "ready",
            Self::Waiting(_) => "waiting",
            Self::Failing(_) => "failing",
            Self::Suspended => "suspended",
        }
    }
}
