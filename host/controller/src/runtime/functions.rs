//! Runs KRM functions: the Wasm ones that the Plugin lists, and then its runner.

use std::{
    hash::{Hash, Hasher},
    sync::Arc,
};

use rehook_api::{Functions, Module};
use rehook_core::{
    Digest, Problem, krm,
    krm::FunctionOutput,
    policy::limits::Limits,
    ports::{Compiler, Function, RunnerRequest, Sources},
    reason,
};
use tokio::sync::{Mutex, OnceCell, Semaphore};

use crate::{Api, fetch_module};

/// For one plugin, and for each of the two ways to run, so that a stalled runner holds up no Wasm function.
const RUNS_AT_ONCE: usize = 4;

/// Compared by the digest of its input, which can be large.
#[derive(Clone, Debug)]
pub struct FunctionCall {
    image: String,
    input: Arc<str>,
    input_digest: Digest,
    limits: Limits,
}

impl FunctionCall {
    pub fn new(image: &str, input: &str, limits: Limits) -> Self {
        Self { image: image.to_owned(), input: input.into(), input_digest: Digest::of(input.as_bytes()), limits }
    }

    fn key(&self) -> (&str, &Digest, Limits) {
        (&self.image, &self.input_digest, self.limits)
    }
}

impl PartialEq for FunctionCall {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for FunctionCall {}

impl Hash for FunctionCall {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

pub struct Chain {
    plugin: String,
    /// As the host itself: function modules are stored and pulled as the plugin's own is.
    host_api: Api,
    compiler: Arc<dyn Compiler>,
    sources: Arc<dyn Sources>,
    functions: Functions,
    /// One for each of `functions.wasm`.
    loaded: Vec<OnceCell<Arc<dyn Function>>>,
    /// The compile queue is shared with other plugins.
    load_turn: Mutex<()>,
    wasm_slots: Semaphore,
    runner_slots: Semaphore,
}

impl Chain {
    pub fn new(
        plugin: &str,
        host_api: Api,
        compiler: Arc<dyn Compiler>,
        sources: Arc<dyn Sources>,
        functions: Functions,
    ) -> Self {
        let loaded = functions.wasm.iter().map(|_| OnceCell::new()).collect();
        let (wasm_slots, runner_slots) = (Semaphore::new(RUNS_AT_ONCE), Semaphore::new(RUNS_AT_ONCE));
        Self {
            plugin: plugin.to_owned(),
            host_api,
            compiler,
            sources,
            functions,
            loaded,
            load_turn: Mutex::default(),
            wasm_slots,
            runner_slots,
        }
    }

    pub async fn run(&self, call: &FunctionCall) -> Result<FunctionOutput, Problem> {
        let listed = self.functions.wasm.iter().zip(&self.loaded).find(|(listed, _)| listed.image == call.image);
        let outcome = match (listed, &self.functions.runner) {
            (Some((listed, loaded)), _) => self.run_wasm(&listed.module, loaded, call.clone()).await,
            (None, Some(url)) => self.ask_runner(url, call).await,
            (None, None) => Err(unknown("names no function runner", "name one with --function-runner URL")),
        };
        outcome.map_err(|problem| problem.about(format_args!("the function {}", call.image)))
    }

    async fn run_wasm(
        &self,
        module: &Module,
        loaded: &OnceCell<Arc<dyn Function>>,
        call: FunctionCall,
    ) -> Result<FunctionOutput, Problem> {
        let load = || async {
            let wasm = fetch_module(&self.host_api, &*self.sources, &self.plugin, module).await?;
            let _turn = self.load_turn.lock().await;
            self.compiler.load_function(wasm).await
        };
        let function = loaded.get_or_try_init(load).await.map_err(not_loaded)?.clone();
        let _slot = self.wasm_slots.acquire().await;
        let run = tokio::task::spawn_blocking(move || function.run(&call.input, &call.limits));
        run.await.map_err(|error| krm::failed(&error.to_string()))?
    }

    async fn ask_runner(&self, url: &str, call: &FunctionCall) -> Result<FunctionOutput, Problem> {
        let FunctionCall { image, input, limits, .. } = call.clone();
        let request = RunnerRequest { url: url.to_owned(), image, resource_list: input, limit_mib: limits.output_mib };
        let _slot = self.runner_slots.acquire().await;
        self.sources.run_function(request).await.map_err(|problem| match problem.reason.as_str() {
            reason::UNKNOWN_IMAGE => unknown(&format!("its runner {url} does not know it"), "add it to the runner"),
            _ => problem,
        })
    }
}

fn unknown(tried: &str, remedy: &str) -> Problem {
    let message = format!(
        "the Plugin does not list it in spec.functions.wasm, and {tried}; \
         list it with `rehook install --function IMAGE=MODULE`, or {remedy}"
    );
    Problem::new(reason::UNKNOWN_IMAGE, message)
}

/// A hook is promised only a few reasons, so the precise one moves into the message.
fn not_loaded(problem: Problem) -> Problem {
    let may_pass = [reason::UNAVAILABLE, reason::MODULE_UNAVAILABLE, reason::NOT_FOUND, reason::LOGIN_REFUSED];
    let reason =
        if may_pass.contains(&problem.reason.as_str()) { reason::UNAVAILABLE } else { reason::FUNCTION_FAILED };
    Problem::new(reason, format!("its module cannot be loaded ({}): {problem}", problem.reason))
}
