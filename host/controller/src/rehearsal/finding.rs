//! What a swap would do to one parent.

use std::sync::Arc;

use rehook_core::{
    Problem,
    object::{ObjectId, live::Live},
    problem::truncate,
};
use rehook_engine::changeset::Loss;
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Finding {
    pub parent: ObjectId,
    pub parent_uid: String,
    pub is_suspended: bool,
    pub impact: Impact,
    pub changes: Vec<Change>,
    /// Why some children could not be tried on the server.
    pub unchecked: Vec<String>,
    /// The Secrets that either module could have copied into the changes.
    pub secrets: Vec<Arc<Live>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Impact {
    Unchanged,
    Changed,
    Destructive(Vec<Loss>),
    NewlyFailing(Problem),
}

/// An object as it is and as it would be, Secrets unmasked. For the parent, only what the hook sets on it.
#[derive(Clone, Debug)]
pub struct Change {
    pub id: ObjectId,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

impl Finding {
    /// One bounded line for the Plugin's status.
    pub fn summary(&self) -> String {
        let what = match &self.impact {
            Impact::Unchanged => "is unchanged".to_owned(),
            Impact::Changed if self.changes.is_empty() => "changes".to_owned(),
            Impact::Changed => format!("changes {}", first_few(self.changes.iter().map(|change| &change.id))),
            Impact::Destructive(lost) => format!("loses {}", first_few(lost.iter())),
            Impact::NewlyFailing(problem) => format!("fails with {}: {problem}", problem.reason),
        };
        truncate(&format!("{} {what}", self.parent), 600)
    }
}

fn first_few(items: impl Iterator<Item = impl ToString>) -> String {
    items.take(5).map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
