//! Repository, the one kind that users store in the cluster.

use rehook_sdk::prelude::*;

use super::Named;

pub type Repository = Object<RepositorySpec>;

/// A git repository or an OCI registry that holds packages or functions.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [
    { "rule": "has(self.git) != has(self.oci)", "message": "set either git or oci" },
    { "rule": "!has(self.type) || (self.type == 'oci') == has(self.oci)", "message": "set the field that type names" },
]))]
pub struct RepositorySpec {
    /// For people.
    #[serde(rename = "description")]
    _description: Option<String>,
    #[serde(rename = "type")]
    #[schemars(extend("enum" = ["git", "oci"]))]
    _type: Option<String>,
    /// `Package`, or in a registry also `Function`.
    #[serde(default)]
    pub content: String,
    /// Whether its published packages are meant to be applied, and are no blueprints.
    #[serde(default)]
    pub deployment: bool,
    pub git: Option<GitRepository>,
    pub oci: Option<OciRepository>,
    /// Stored, and not used.
    #[serde(rename = "upstream")]
    _upstream: Option<Value>,
    /// Stored, and not run.
    #[serde(rename = "mutators")]
    _mutators: Option<Vec<Value>>,
    /// Stored, and not run.
    #[serde(rename = "validators")]
    _validators: Option<Vec<Value>>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GitRepository {
    /// An HTTPS or SSH address.
    #[schemars(length(min = 1, max = 2048))]
    pub repo: String,
    /// The branch that packages are published to.
    #[serde(default = "main_branch")]
    #[schemars(length(min = 1, max = 255))]
    pub branch: String,
    /// Where in the repository the packages are.
    #[serde(default)]
    #[schemars(length(max = 255))]
    pub directory: String,
    /// Whether to create the branch if it is missing.
    #[serde(default)]
    pub create_branch: bool,
    /// The Secret to log in with.
    pub secret_ref: Option<Named>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OciRepository {
    /// A registry's host and a path in it, such as `registry.example.com/blueprints`.
    #[schemars(length(max = 2048), pattern("^[^/]+/.+"))]
    pub registry: String,
    /// The pull secret to log in with.
    pub secret_ref: Option<Named>,
}

fn main_branch() -> String {
    "main".into()
}

/// From the root of the git repository, with no slash at either end.
pub fn directory_of(repository: &Repository) -> &str {
    repository.spec.git.as_ref().map_or("", |git| git.directory.trim_matches('/'))
}

/// The name that Porch gives to a package, by its path, or to a revision, by its path and its workspace.
pub fn derived_name(repository: &Repository, parts: &[&str]) -> String {
    let name = repository.name();
    format!("{name}-{}", sha1_smol::Sha1::from(format!("{name}:{}", parts.join(":"))).digest())
}
