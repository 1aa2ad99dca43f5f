//! A sandbox with its own cache, and the inputs for a call.

use std::{fs, path::PathBuf, sync::Arc, time::Duration};

use rehook_core::{
    Problem,
    object::{ApiKind, ObjectId, ServedKind, live::Live},
    policy::limits::Limits,
};
use rehook_engine::{
    capability::{AnyFetch, Fetched, Pending, Query, Reader, Source, Unanswered},
    hooks::{Call, Compiler, Ending, Hook, Hooks, Input},
};
use rehook_sandbox::{Options, Sandbox};
use tempfile::TempDir;

use crate::guest::Guest;

pub const WORKER: &str = env!("CARGO_BIN_EXE_sandbox-test-worker");
pub const PARENT: &str = r#"{"kind":"Widget"}"#;
pub const NOW: i64 = 1_700_000_000;

pub struct Harness {
    pub options: Options,
    pub root: TempDir,
}

impl Harness {
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let options = Options {
            cache_dir: root.path().join("cache"),
            compile_command: vec![WORKER.into()],
            tier: rehook_sandbox::Tier::Optimizing,
            compile_timeout: Duration::from_secs(300),
            compile_memory_mib: 1024,
            memory: rehook_sandbox::MemoryLimit::Soft(1024),
            concurrency: 1,
            capabilities: rehook_capabilities::link,
        };
        Self { options, root }
    }

    pub fn sandbox(&self) -> Sandbox {
        Sandbox::new(self.options.clone()).unwrap()
    }

    /// Each load is in a new sandbox, as after a restart.
    pub fn load(&self, wasm: Vec<u8>) -> Result<Arc<dyn Hooks>, Problem> {
        block_on(self.sandbox().load(wasm))
    }

    pub fn cached(&self) -> Vec<PathBuf> {
        fs::read_dir(&self.options.cache_dir).unwrap().map(|entry| entry.unwrap().path()).collect()
    }
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

pub fn load(guest: Guest) -> Arc<dyn Hooks> {
    Harness::new().load(guest.build()).unwrap()
}

pub fn input(parent_uid: &str) -> Arc<Input> {
    Arc::new(Input {
        plugin: "test".into(),
        parent_id: ObjectId::from_path("example.com/Widget/default/one").unwrap(),
        seed: rehook_core::object::seed::Seed::public(parent_uid),
        parent: PARENT.into(),
        children: Vec::new(),
        config: "{}".into(),
        server_version: "v1.34.3".into(),
        now: jiff::Timestamp::from_second(NOW).unwrap(),
        question: None,
    })
}

/// The defaults, with time enough for a busy machine.
pub fn limits() -> Limits {
    Limits { time_millis: 300_000, ..Limits::default() }
}

pub fn reconcile(hooks: &Arc<dyn Hooks>, limits: Limits) -> Call {
    hooks.call(Hook::Reconcile, input("uid"), unanswering(pending), &limits)
}

pub fn fault(call: Call) -> Problem {
    assert!(call.desired.children.is_empty());
    match call.ending {
        Ending::Fault(problem) => problem,
        other => panic!("expected a fault, not {other:?}"),
    }
}

#[track_caller]
pub fn assert_says(problem: &Problem, reason: &str, parts: &[&str]) {
    assert!(problem.reason == reason && parts.iter().all(|part| problem.message.contains(part)), "{problem:?}");
}

/// A reader that meets every read with what the function returns.
pub fn unanswering(answer: impl Fn() -> Unanswered + Send + Sync + 'static) -> Arc<Reader> {
    let parent = input("uid").parent_id.clone();
    Arc::new(Reader::new(parent, Arc::default(), limits(), Unanswering(answer)))
}

pub fn pending() -> Unanswered {
    Unanswered::Pending(Pending::on(async {}))
}

struct Unanswering<F>(F);

impl<F: Fn() -> Unanswered + Send + Sync> Source for Unanswering<F> {
    fn kind(&self, _: &str, _: &str) -> Result<Option<ServedKind>, Unanswered> {
        Err(self.0())
    }

    fn track_kind(&self, _: &str, _: &str) {}

    fn objects(&self, _: &ApiKind, _: &Query) -> Result<Vec<Arc<Live>>, Unanswered> {
        Err(self.0())
    }

    fn secret_version(&self, _: &ObjectId) -> Result<Option<String>, Unanswered> {
        Err(self.0())
    }

    fn fetch(&self, _: AnyFetch, _: Option<u32>) -> Result<Fetched, Unanswered> {
        Err(self.0())
    }
}
