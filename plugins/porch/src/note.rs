//! The `kpt:` line of a commit, which holds what a revision has besides its files.

use porch_kpt::Upstream;
use rehook_sdk::prelude::*;

use crate::api::RenderStatus;

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Note {
    /// From the repository's root.
    pub package: String,
    pub workspace_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// The revision's tasks so far. Only the last commit of a request has them, so that one read is enough.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
    /// When the revision was created, in seconds since the Unix epoch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub render_status: Option<RenderStatus>,
    /// Those of the revision's last update.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conflicts: Option<Vec<String>>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Step {
    pub task: Value,
    /// The plugin added it, so a user's manifest need not have it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub implied: bool,
}

impl Step {
    pub fn given(task: Value) -> Self {
        Self { task, implied: false }
    }

    pub fn implied(task: Value) -> Self {
        Self { task, implied: true }
    }

    /// Stands for changes that no task made: whoever runs the tasks again gets the files of the named revision.
    pub fn edits_of(revision: &str) -> Self {
        Self::implied(json!({ "type": "edit", "edit": { "sourceRef": { "name": revision } } }))
    }

    pub fn is_edits(&self) -> bool {
        self.implied && self.task["type"] == "edit"
    }

    pub fn clone_of(upstream: &Upstream) -> Self {
        let git = json!({ "repo": upstream.repo, "ref": upstream.r#ref, "directory": upstream.directory });
        Self::implied(json!({ "type": "clone", "clone": { "upstreamRef": { "type": "git", "git": git } } }))
    }
}

impl Note {
    pub fn of(message: &str, path: &str) -> Option<Self> {
        let lines = message.lines().filter_map(|line| line.strip_prefix("kpt:"));
        lines.filter_map(|line| serde_json::from_str::<Self>(line).ok()).find(|note| note.package == path)
    }

    pub fn message(&self, subject: &str) -> String {
        format!("{subject}\n\nkpt:{}\n", json!(self))
    }
}
