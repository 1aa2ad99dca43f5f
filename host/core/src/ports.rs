//! Where the crates meet. The sandbox implements [`Compiler`] and [`Hooks`], the controller implements [`Reader`],
//! the sources implement [`Sources`], and the CLI joins them.

use std::{future::Future, pin::Pin, sync::Arc};

use jiff::Timestamp;

use crate::{
    Digest, Problem,
    git::{GitRemote, ObjectQuery, Objects, Refs, Repository},
    krm::FunctionOutput,
    object::{ObjectId, ObjectRef, Readiness, ServedKind, live::Shown},
    policy::{description::Description, limits::Limits},
    push::Push,
    result::desired::Desired,
};

pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Turns Wasm into something callable.
pub trait Compiler: Send + Sync {
    /// `wasm` is a component, or a core module that carries its WIT metadata.
    fn load(&self, wasm: Vec<u8>) -> BoxFuture<'_, Result<Arc<dyn Hooks>, Problem>>;
    /// As [`Self::load`], for a module of the world `krm-function`.
    fn load_function(&self, wasm: Vec<u8>) -> BoxFuture<'_, Result<Arc<dyn Function>, Problem>>;
}

/// A loaded KRM function. Its runs block the thread, each on a fresh instance.
pub trait Function: Send + Sync {
    fn run(&self, resource_list: &str, limits: &Limits) -> Result<FunctionOutput, Problem>;
}

/// A loaded module. Its calls block the thread, each on a fresh instance.
pub trait Hooks: Send + Sync {
    /// The version of `rehook:plugin` that it was built against.
    fn contract_version(&self) -> &str;
    fn exports(&self, hook: Hook) -> bool;
    /// `config` is JSON text. The description is as the guest gave it: see [`Description::check`].
    fn describe(&self, config: &str, limits: &Limits) -> Result<Description, Problem>;
    fn call(&self, hook: Hook, input: Arc<Input>, reader: Arc<dyn Reader>, limits: &Limits) -> Call;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    Reconcile,
    Finalize,
}

/// What a hook is given. Objects are JSON text, with whatever the plugin may not see already removed.
#[derive(Clone, Debug)]
pub struct Input {
    /// For tagging logs.
    pub plugin: String,
    pub parent_id: ObjectId,
    /// Seeds the guest's randomness.
    pub parent_uid: String,
    pub parent: Arc<str>,
    /// Sorted by `id`.
    pub children: Vec<ObservedChild>,
    pub config: Arc<str>,
    pub server_version: Arc<str>,
    pub now: Timestamp,
}

#[derive(Clone, Debug)]
pub struct ObservedChild {
    pub id: ObjectId,
    pub api_version: String,
    pub object: Shown,
    pub readiness: Readiness,
    pub created_at_generation: Option<u64>,
}

/// How a call ended.
#[derive(Debug)]
pub struct Call {
    /// What the hook had set by then. Empty after [`Ending::Fault`] or [`Ending::Pending`].
    pub desired: Desired,
    pub ending: Ending,
    pub read_children: bool,
    /// What it counted against its output limit.
    pub output_bytes: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Success,
    /// The hook returned a failure.
    Failure {
        problem: Problem,
        permanent: bool,
    },
    /// It trapped, or hit a limit.
    Fault(Problem),
    /// A read had no answer yet. Call again when it has.
    Pending,
}

/// Why a read gave no value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unanswered {
    /// Ends the call with [`Ending::Pending`].
    Pending,
    /// Goes to the guest.
    Problem(Problem),
}

impl From<Problem> for Unanswered {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

/// Answers one call's imports, without blocking. `wit/imports.wit` documents each.
pub trait Reader: Send + Sync {
    fn get(&self, target: &ObjectRef) -> Result<Option<Arc<str>>, Unanswered>;
    fn list(&self, query: &ListQuery) -> Result<Vec<Arc<str>>, Unanswered>;
    fn find_kind(&self, api_version: &str, kind: &str) -> Result<Option<ServedKind>, Unanswered>;
    /// Digests and manifests come as UTF-8. Only a file can be absent.
    fn artifact(&self, query: &ArtifactQuery) -> Result<Option<Arc<[u8]>>, Unanswered>;
    fn git_resolve(&self, repository: &Repository, reference: &str) -> Result<String, Unanswered>;
    fn git_refs(&self, repository: &Repository) -> Result<Arc<Refs>, Unanswered>;
    fn git_objects(&self, repository: &Repository, query: ObjectQuery) -> Result<Arc<Objects>, Unanswered>;
    fn run_function(&self, image: &str, resource_list: &str) -> Result<Arc<FunctionOutput>, Unanswered>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListQuery {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub selector: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ArtifactQuery {
    pub reference: String,
    /// Namespace and name.
    pub pull_secrets: Vec<(Option<String>, String)>,
    pub refresh_seconds: Option<u32>,
    pub cached_only: bool,
    pub part: ArtifactPart,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ArtifactPart {
    Digest,
    Manifest,
    Layer(String),
    File { layer: Option<String>, path: String },
}

/// Fetches from outside the cluster.
pub trait Sources: Send + Sync {
    /// Whether the host's policy accepts a module that is stored in the cluster.
    fn admit_stored(&self) -> Result<(), Problem>;
    /// The module's bytes, checked against the digest and the host's policy.
    fn module(&self, request: ModuleRequest) -> BoxFuture<'_, Result<Vec<u8>, Problem>>;
    /// Answers as [`Reader::artifact`] does.
    fn artifact(&self, request: ArtifactRequest) -> BoxFuture<'_, Result<Option<Vec<u8>>, Problem>>;
    /// Asks the remote, each time, for its branches, tags and `HEAD`.
    fn git_refs(&self, remote: GitRemote) -> BoxFuture<'_, Result<Refs, Problem>>;
    /// Reads from a local copy, which is fetched if it lacks the commit. The query has been checked.
    fn git_objects(&self, remote: GitRemote, query: ObjectQuery) -> BoxFuture<'_, Result<Objects, Problem>>;
    /// Makes a checked push, and gives whether any ref had yet to move.
    fn git_push(&self, remote: GitRemote, push: Push) -> BoxFuture<'_, Result<bool, Problem>>;
    /// Asks a function runner. An image that it does not know is `UnknownImage`.
    fn run_function(&self, request: RunnerRequest) -> BoxFuture<'_, Result<FunctionOutput, Problem>>;
}

#[derive(Clone)]
pub struct RunnerRequest {
    /// `http://host:port`.
    pub url: String,
    pub image: String,
    pub resource_list: Arc<str>,
    /// Of the reply.
    pub limit_mib: u32,
}

#[derive(Clone)]
pub struct ModuleRequest {
    /// `oci://…` or `https://…`.
    pub url: String,
    /// Of the Wasm itself.
    pub digest: Digest,
    /// The contents of pull secrets: `.dockerconfigjson` or `.dockercfg`.
    pub docker_configs: Vec<Vec<u8>>,
}

#[derive(Clone)]
pub struct ArtifactRequest {
    /// Whose turn the work takes.
    pub plugin: String,
    pub reference: String,
    pub part: ArtifactPart,
    pub cached_only: bool,
    pub docker_configs: Vec<Vec<u8>>,
    /// The plugin's grant: `host`, `host:port`, `*.domain` or `*`.
    pub registries: Vec<String>,
    pub limit_mib: u32,
}
