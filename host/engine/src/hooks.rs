//! What the engine needs of a sandbox.

use std::sync::Arc;

use futures::future::BoxFuture;
use jiff::Timestamp;
use rehook_core::{
    Problem,
    object::{ObjectId, Readiness, live::Shown, seed::Seed},
    policy::{
        description::Description,
        limits::Limits,
        webhook::{AdmissionHook, Operation},
    },
    result::desired::Desired,
};
use serde::Serialize;

use crate::capability::{Action, Effect, Reader};

/// Turns Wasm into something callable.
pub trait Compiler: Send + Sync {
    /// `wasm` is a component, or a core module that carries its WIT metadata.
    fn load(&self, wasm: Vec<u8>) -> BoxFuture<'_, Result<Arc<dyn Hooks>, Problem>>;

    /// Compiles a module of any world into the cache, so that a later load is quick.
    fn precompile(&self, wasm: Vec<u8>) -> BoxFuture<'_, Result<(), Problem>>;
}

/// A loaded module. Its calls block the thread, each on a fresh instance.
pub trait Hooks: Send + Sync {
    /// The version of `rehook:plugin` that it was built against.
    fn contract_version(&self) -> &str;
    fn exports(&self, hook: Hook) -> bool;
    /// `config` is JSON text. The description is as the guest gave it: see [`Description::check`].
    fn describe(&self, config: &str, limits: &Limits) -> Result<Description, Problem>;
    fn call(&self, hook: Hook, input: Arc<Input>, reader: Arc<Reader>, limits: &Limits) -> Call;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    Reconcile,
    Finalize,
    Validate,
    Mutate,
    Convert,
    Index,
    ListPart,
    Fill,
    Write,
    CarryOver,
}

impl From<AdmissionHook> for Hook {
    fn from(hook: AdmissionHook) -> Self {
        match hook {
            AdmissionHook::Mutate => Self::Mutate,
            AdmissionHook::Validate => Self::Validate,
        }
    }
}

/// What a hook is given. Objects are JSON text, with whatever the plugin may not see already removed.
#[derive(Clone, Debug)]
pub struct Input {
    /// For tagging logs.
    pub plugin: String,
    pub parent_id: ObjectId,
    pub seed: Seed,
    pub parent: Arc<str>,
    /// Sorted by `id`.
    pub children: Vec<ObservedChild>,
    pub config: Arc<str>,
    pub server_version: Arc<str>,
    pub now: Timestamp,
    /// Present if the API server asks. `parent` is then the object under review, and has no children.
    pub question: Option<Question>,
}

#[derive(Clone, Debug)]
pub enum Question {
    Admission { operation: Operation, old_object: Option<Arc<str>>, user: Arc<str> },
    Conversion { api_version: String },
    Api(ApiQuestion),
}

/// What the hooks of served kinds are given besides the parent. All JSON is text.
#[derive(Clone, Debug, Default)]
pub struct ApiQuestion {
    pub part: Option<Arc<str>>,
    pub object: Option<Arc<str>>,
    pub write: Option<ApiWrite>,
}

#[derive(Clone, Debug)]
pub struct ApiWrite {
    pub operation: Operation,
    pub old_object: Option<Arc<str>>,
    pub subresource: String,
    pub user: Arc<str>,
    pub served: Arc<dyn ServedObjects>,
}

pub trait ServedObjects: std::fmt::Debug + Send + Sync {
    fn get(&self, namespace: &str, kind: &str, name: &str) -> Option<Arc<str>>;
}

/// What they answer.
#[derive(Debug, Default)]
pub struct ApiAnswer {
    /// Each key and state.
    pub parts: Vec<(String, String)>,
    pub name_prefixes: Vec<String>,
    pub shown: Vec<String>,
    pub stored: Vec<String>,
    pub removed: Vec<String>,
    pub required_subresources: Vec<String>,
}

/// What a hook made of a [`Question`].
#[derive(Debug, Default)]
pub struct Answer {
    /// JSON text.
    pub object: Option<String>,
    pub refusals: Vec<Refusal>,
    pub warnings: Vec<String>,
    /// The fields that are meant to have no place in the hub.
    pub kept: Vec<String>,
    pub api: ApiAnswer,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Refusal {
    /// Empty for the whole object.
    pub field: String,
    pub message: String,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}{}", self.field, if self.field.is_empty() { "" } else { ": " }, self.message)
    }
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
    pub effects: Vec<Box<dyn Effect>>,
    pub actions: Vec<Action>,
    pub answer: Answer,
    pub ending: Ending,
    pub read_children: bool,
    /// What it counted against its output limit.
    pub output_bytes: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Success,
    /// The hook returned a failure.
    Failure(Failure),
    /// It trapped, or hit a limit.
    Fault(Problem),
    /// A read had no answer yet. Call again when it has.
    Pending,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The hook runs again, with backoff.
    Retryable(Problem),
    /// The hook runs again only when something that it observed has changed.
    Permanent(Problem),
}

impl Failure {
    pub fn problem(&self) -> &Problem {
        let (Self::Retryable(problem) | Self::Permanent(problem)) = self;
        problem
    }

    pub fn map(self, change: impl FnOnce(Problem) -> Problem) -> Self {
        match self {
            Self::Retryable(problem) => Self::Retryable(change(problem)),
            Self::Permanent(problem) => Self::Permanent(change(problem)),
        }
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Retryable(problem)
    }
}
