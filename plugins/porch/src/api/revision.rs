//! PackageRevision and PackageRevisionResources.

use porch_kpt::{Files, FunctionResult};
use rehook_sdk::prelude::*;

use super::Task;

pub const LATEST_LABEL: &str = "kpt.dev/latest-revision";
pub const APPROVAL: &str = "approval";

pub type Revision = Object<RevisionSpec>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum Lifecycle {
    #[default]
    Draft,
    Proposed,
    Published,
    DeletionProposed,
}

/// Which revision an object is about.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Key {
    /// A Repository in the same namespace.
    pub repository: String,
    /// The package's path below the Repository's directory.
    pub package_name: String,
    /// Tells this revision from the package's others.
    pub workspace_name: String,
}

/// One revision of a package.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RevisionSpec {
    #[serde(flatten)]
    pub key: Key,
    /// Such as `v3`. It is set when the revision is published.
    pub revision: Option<String>,
    /// A new revision is a Draft. If an update leaves it out, it stays.
    pub lifecycle: Option<Lifecycle>,
    /// How the revision was made. More can be added to a Draft.
    #[schemars(with = "Option<Vec<Task>>")]
    pub tasks: Option<Vec<Value>>,
    /// Stored, and not enforced.
    pub readiness_gates: Option<Vec<ReadinessGate>>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReadinessGate {
    pub condition_type: String,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RevisionStatus {
    pub lifecycle: Lifecycle,
    /// Absent for the copy on the main branch.
    pub commit: Option<String>,
    pub published_by: Option<String>,
    pub publish_timestamp: Option<String>,
    /// Whether the Repository is one for deployments.
    pub deployment: bool,
    /// Where the package was cloned from.
    pub upstream_lock: Option<Value>,
    /// Those of the Kptfile, and `Ready`.
    #[schemars(with = "Vec<Value>")]
    pub conditions: Vec<porch_kpt::Condition>,
}

/// The files of the PackageRevision of the same name.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct ResourcesSpec {
    #[serde(flatten)]
    pub key: Key,
    pub revision: Option<String>,
    /// Contents by path. The only field that users change, and only in a Draft.
    pub resources: Option<Files>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourcesStatus {
    /// How the last rendering went: its `error`, and the `result` of each function.
    pub render_status: Option<Value>,
    /// `Ready`, which is false if that failed.
    #[schemars(with = "Vec<Value>")]
    pub conditions: Vec<porch_kpt::Condition>,
}

/// How a rendering went, as a commit's message holds it.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct RenderStatus {
    /// Empty if it succeeded.
    pub error: String,
    /// One for each function, in the order in which they ran.
    pub results: Vec<FunctionResult>,
}

impl RenderStatus {
    /// As Porch's clients know it.
    pub fn shown(&self) -> Value {
        let item = |item: &porch_kpt::ResultItem| {
            let mut shown = json!({ "message": item.message, "severity": item.severity });
            if let Some((kind, name)) = item.resource.split_once('/') {
                shown["resourceRef"] = json!({ "kind": kind, "name": name });
            }
            for (field, path) in
                [("field", &item.field), ("file", &item.file)].into_iter().filter(|(_, path)| !path.is_empty())
            {
                shown[field] = json!({ "path": path });
            }
            shown
        };
        let items = self.results.iter().map(|it| {
            let results = Value::from_iter(it.results.iter().map(item));
            json!({ "image": it.image, "stderr": it.log, "exitCode": it.exit_code, "results": results })
        });
        let exit_code = i32::from(!self.error.is_empty());
        json!({ "error": self.error, "result": { "exitCode": exit_code, "items": Value::from_iter(items) } })
    }
}
