//! The three kinds.

use porch_kpt::Files;
use rehook_sdk::prelude::*;

use crate::tasks::Task;

pub const CONFIG_API: &str = "config.porch.kpt.dev/v1alpha1";
pub const API: &str = "porch.kpt.dev/v1alpha1";
pub const REPOSITORY: &str = "Repository";
pub const REVISION: &str = "PackageRevision";
pub const RESOURCES: &str = "PackageRevisionResources";

pub type Repository = Object<RepositorySpec>;
pub type Revision = Object<RevisionSpec, RevisionStatus>;
pub type Resources = Object<ResourcesSpec>;

fn rules(rules: &[(&str, &str)]) -> Value {
    rules.iter().map(|(rule, message)| json!({ "rule": rule, "message": message })).collect()
}

fn fixed() -> Value {
    rules(&[("self == oldSelf", "cannot be changed; create another object")])
}

/// A git repository that holds packages.
#[derive(Deserialize, JsonSchema)]
pub struct RepositorySpec {
    /// For people.
    #[serde(rename = "description")]
    _description: Option<String>,
    /// Only `git` is supported.
    #[serde(rename = "type")]
    #[schemars(extend("enum" = ["git"]))]
    _type: Option<String>,
    pub git: GitRepository,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GitRepository {
    /// An HTTPS or SSH address.
    #[schemars(length(min = 1, max = 2048), extend("x-kubernetes-validations" = fixed()))]
    pub repo: String,
    /// The branch that packages are published to.
    #[serde(default = "main_branch")]
    #[schemars(length(min = 1, max = 255), extend("x-kubernetes-validations" = fixed()))]
    pub branch: String,
    /// Where in the repository the packages are.
    #[serde(default)]
    #[schemars(length(max = 255), extend("x-kubernetes-validations" = fixed()))]
    pub directory: String,
    /// Whether to create the branch if it is missing.
    #[serde(default)]
    pub create_branch: bool,
    /// The Secret to log in with.
    pub secret_ref: Option<Named>,
}

fn main_branch() -> String {
    "main".into()
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Named {
    pub name: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum Lifecycle {
    #[default]
    Draft,
    Proposed,
    Published,
    DeletionProposed,
}

fn transitions() -> Value {
    let from = |old: &str, allowed: &[&str]| {
        let rule = format!("oldSelf != '{old}' || self == oldSelf || self in {allowed:?}");
        json!({ "rule": rule, "message": format!("a {old} revision can only become {}", allowed.join(" or ")) })
    };
    json!([
        from("Draft", &["Proposed"]),
        from("Proposed", &["Draft", "Published"]),
        from("Published", &["DeletionProposed"]),
        from("DeletionProposed", &["Published"]),
    ])
}

/// One revision of a package.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = rules(&[
    (
        "self.discovered || self.workspaceName.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$')",
        "workspaceName must be up to 63 lowercase letters, digits and inner hyphens",
    ),
    (
        "self.discovered || \
         self.packageName.matches('^[A-Za-z0-9_]+([-.]+[A-Za-z0-9_]+)*(/[A-Za-z0-9_]+([-.]+[A-Za-z0-9_]+)*)*$')",
        "packageName must be a path inside the repository, of letters, digits, underscores and inner dots or hyphens",
    ),
])))]
pub struct RevisionSpec {
    /// A Repository in the same namespace.
    #[schemars(length(min = 1, max = 253), extend("x-kubernetes-validations" = fixed()))]
    pub repository: String,
    /// The package's path below the Repository's directory.
    #[schemars(length(min = 1, max = 1024), extend("x-kubernetes-validations" = fixed()))]
    pub package_name: String,
    /// Tells this revision from the package's others.
    #[schemars(length(min = 1, max = 255), extend("x-kubernetes-validations" = fixed()))]
    pub workspace_name: String,
    /// The state that is asked for.
    #[serde(default)]
    #[schemars(extend("maxLength" = 16, "x-kubernetes-validations" = transitions()))]
    pub lifecycle: Lifecycle,
    /// How the draft is made.
    #[serde(default)]
    pub tasks: Vec<Task>,
    /// Stored, and not enforced.
    #[serde(default, rename = "readinessGates")]
    _readiness_gates: Vec<ReadinessGate>,
    /// Set by the plugin on a revision that it found in git.
    #[serde(default)]
    #[schemars(extend("x-kubernetes-validations" = fixed()))]
    pub discovered: bool,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ReadinessGate {
    condition_type: String,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RevisionStatus {
    /// The name that Porch derives from the repository, the path and the workspace.
    pub derived_name: Option<String>,
    /// The state in git.
    pub lifecycle: Option<Lifecycle>,
    /// Such as `v3`, once it is published.
    pub revision: Option<String>,
    pub commit: Option<String>,
    pub publish_timestamp: Option<String>,
    /// Where the package was cloned from.
    pub upstream_lock: Option<Value>,
    /// The conditions in the Kptfile.
    pub package_conditions: Option<Value>,
    pub render_status: Option<RenderStatus>,
}

/// How the last rendering went.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct RenderStatus {
    /// Empty if it succeeded.
    pub error: String,
    /// One for each function, in the order in which they ran.
    pub results: Vec<Value>,
}

/// The files of the PackageRevision of the same name.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourcesSpec {
    /// Contents by path. The only field that users change, and only in a Draft.
    #[serde(default)]
    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    pub resources: Files,
    /// The revision's state in git.
    pub lifecycle: Lifecycle,
    /// The commit that the plugin last showed here.
    pub commit: String,
    /// The generation that the plugin's last write replaced. A write that would replace another is refused.
    pub replaces_generation: i64,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourcesStatus {
    pub render_status: Option<RenderStatus>,
}

pub fn commit_of(revision: &Revision) -> Option<&str> {
    revision.status.as_ref()?.commit.as_deref()
}

/// The revisions of a Repository.
pub fn revisions_of(seen: &Observed, repository: &Repository) -> Result<Vec<Revision>> {
    let mut all: Vec<Revision> = seen.list_objects(API, REVISION, repository.namespace(), "")?;
    all.retain(|revision| revision.spec.repository == repository.name());
    Ok(all)
}

/// Of the objects that name one workspace, the only one that may act on it.
pub fn holder<'a>(all: &'a [Revision], package: &str, workspace: &str) -> Option<&'a Revision> {
    let rivals = all.iter().filter(|it| it.spec.package_name == package && it.spec.workspace_name == workspace);
    rivals.min_by_key(|it| {
        let created = it.metadata.creation_timestamp.as_ref().map(|time| time.0);
        (commit_of(it).is_none(), !it.spec.discovered, created, it.name())
    })
}
