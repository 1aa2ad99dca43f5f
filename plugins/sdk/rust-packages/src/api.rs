//! The package and revision kinds, as users write and read them.

use std::collections::BTreeMap;

use rehook_sdk::prelude::*;

use crate::{PackageKind, dependencies::Dependency};

pub const GROUP: &str = "pkg.crossplane.io";
pub const PACKAGE_LABEL: &str = "pkg.crossplane.io/package";

// For a kind that has no fields of its own.
#[expect(missing_docs, reason = "a doc comment would become the description in each CRD")]
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct Nothing {}

/// A package: an OCI image, which is installed as a series of revisions.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(bound = "Own: JsonSchema")]
pub struct PackageSpec<Own> {
    /// The package's image, by tag or digest.
    #[schemars(length(min = 1))]
    pub package: String,
    /// Whether a new revision becomes active by itself.
    #[serde(default)]
    pub revision_activation_policy: ActivationPolicy,
    /// How many revisions are kept besides the current one. Zero keeps all.
    #[serde(default = "one")]
    pub revision_history_limit: u32,
    #[serde(flatten)]
    pub options: Options,
    #[serde(flatten)]
    pub own: Own,
}

fn one() -> u32 {
    1
}

// What a package passes on to its current revision.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Options {
    /// When the tag is resolved: once, every minute, or only from the host's cache.
    #[serde(default)]
    pub package_pull_policy: PullPolicy,
    /// Secrets in the runtime namespace that log in to the registry.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub package_pull_secrets: Vec<Named>,
    /// Installs the package whichever Crossplane version it asks for.
    #[serde(default)]
    pub ignore_crossplane_constraints: bool,
    /// Neither installs nor awaits its dependencies.
    #[serde(default)]
    pub skip_dependency_resolution: bool,
    /// Labels for each object in the package.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub common_labels: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub struct Named {
    /// The object's name.
    pub name: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum ActivationPolicy {
    #[default]
    Automatic,
    Manual,
}

/// When a package's tag is resolved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum PullPolicy {
    /// Once.
    #[default]
    IfNotPresent,
    /// Every minute.
    Always,
    /// Only from the host's cache.
    Never,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum DesiredState {
    Active,
    #[default]
    Inactive,
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PackageStatus {
    /// The revision that the package's image leads to.
    pub current_revision: String,
    /// The `spec.package` that it was made from.
    pub current_identifier: String,
    /// The digest that this resolved to.
    pub current_digest: String,
}

/// One version of a package.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(bound = "Own: JsonSchema")]
pub struct RevisionSpec<Own> {
    /// Only an active revision runs, and controls the package's objects.
    #[serde(default)]
    pub desired_state: DesiredState,
    /// The package's image, as the package names it.
    pub image: String,
    /// The digest that is read. If absent, the image's tag is resolved.
    pub digest: Option<String>,
    /// Its place in the package's history. The current revision has the highest.
    pub revision: i64,
    /// The fields that all kinds take from the package.
    #[serde(flatten)]
    pub options: Options,
    /// The kind's own.
    #[serde(flatten)]
    pub own: Own,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(bound = "Own: JsonSchema")]
pub struct RevisionStatus<Own> {
    /// The objects in the package.
    pub object_refs: Vec<Established>,
    /// The packages that it names as dependencies.
    pub dependencies: Vec<Dependency>,
    /// How many packages it needs, directly or through those.
    pub found_dependencies: usize,
    /// How many of them have an active revision.
    pub installed_dependencies: usize,
    /// How many of those are of the wrong version.
    pub invalid_dependencies: usize,
    #[serde(flatten)]
    pub own: Option<Own>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Established {
    pub api_version: String,
    pub kind: String,
    pub name: String,
}

pub fn package_kind<K: PackageKind>() -> ApiKind {
    ApiKind::new(format!("{GROUP}/{}", K::VERSIONS.first().unwrap_or(&"v1")), K::KIND, K::PLURAL)
}

pub fn revision_kind<K: PackageKind>() -> ApiKind {
    ApiKind { api_version: package_kind::<K>().api_version, ..revisions_of(K::KIND) }
}

pub fn revisions_of(kind: &str) -> ApiKind {
    ApiKind::new(format!("{GROUP}/v1"), format!("{kind}Revision"), format!("{}revisions", kind.to_lowercase()))
}

pub fn package_crd<K: PackageKind>() -> Crd {
    in_all_versions::<K>(Crd::cluster_scoped::<PackageSpec<K::Spec>>(package_kind::<K>()))
        .status::<PackageStatus>()
        .category("pkg")
        .condition_column("Installed")
        .condition_column("Healthy")
        .column("Package", "string", ".spec.package")
}

pub fn revision_crd<K: PackageKind>() -> Crd {
    in_all_versions::<K>(Crd::cluster_scoped::<RevisionSpec<K::Spec>>(revision_kind::<K>()))
        .status::<RevisionStatus<K::Status>>()
        .category("pkgrev")
        .condition_column("Healthy")
        .column("Revision", "integer", ".spec.revision")
        .column("State", "string", ".spec.desiredState")
        .column("Image", "string", ".spec.image")
}

fn in_all_versions<K: PackageKind>(crd: Crd) -> Crd {
    K::VERSIONS.iter().skip(1).fold(crd.category("crossplane"), |crd, version| crd.also_version(*version))
}
