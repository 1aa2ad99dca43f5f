//! What the engine needs of a sandbox.

use std::sync::Arc;

use futures::future::BoxFuture;
use jiff::Timestamp;
use rehook_core::{
    Problem,
    object::{ObjectId, Readiness, live::Shown, seed::Seed},
    policy::{description::Description, limits::Limits},
    result::desired::Desired,
};

use crate::capability::{Effect, Reader};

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
