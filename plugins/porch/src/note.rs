//! The `kpt:` line of a commit, by which a later call knows what an earlier one did.

use rehook_sdk::{Commit, prelude::*};

use crate::api::RenderStatus;

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Note {
    /// From the repository's root.
    pub package: String,
    pub workspace_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Value>,
    /// Which state of the PackageRevisionResources the commit holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub render_status: Option<RenderStatus>,
}

impl Note {
    pub fn of(commit: &Commit, path: &str) -> Option<Self> {
        let lines = commit.authorship.message.lines().filter_map(|line| line.strip_prefix("kpt:"));
        lines.filter_map(|line| serde_json::from_str::<Self>(line).ok()).find(|note| note.package == path)
    }

    pub fn message(&self, subject: &str) -> String {
        format!("{subject}\n\nkpt:{}\n", json!(self))
    }
}
