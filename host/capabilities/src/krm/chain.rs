//! Runs KRM functions: the Wasm ones that the Plugin lists, and then its runner.

use std::{
    any::Any,
    hash::{Hash, Hasher},
    sync::Arc,
};

use rehook_api::{Functions, Module};
use rehook_core::{Digest, Problem, object::Name, policy::limits::Limits, reason};
use rehook_engine::{
    capability::{Capability, Fetch, Lifetime, PluginContext, Reader},
    semaphore::FairSemaphore,
};
use rehook_sandbox::{Exit, Sandbox, TextFunction};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::{Mutex, OnceCell};

use super::{
    output::{self, FunctionOutput},
    runner::{self, RunnerRequest},
};

/// For one plugin, and for each of the two ways to run, so that a stalled runner holds up no Wasm function.
const RUNS_AT_ONCE: usize = 4;

/// Compared by the digest of its input, which can be large.
#[derive(Clone)]
pub struct FunctionCall {
    image: String,
    input: Arc<str>,
    input_digest: Digest,
    limits: Limits,
    /// Whose turn it takes.
    namespace: Name,
    seed: Arc<[u8]>,
}

impl FunctionCall {
    pub fn new(image: &str, input: &str, Reader { limits, parent, seed, .. }: &Reader) -> Self {
        Self {
            image: image.to_owned(),
            input: input.into(),
            input_digest: Digest::of(input.as_bytes()),
            limits: *limits,
            namespace: parent.namespace.clone(),
            seed: seed.for_functions().into(),
        }
    }

    fn key(&self) -> (&str, &Digest, Limits, &[u8]) {
        (&self.image, &self.input_digest, self.limits, &self.seed)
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

impl Fetch for FunctionCall {
    type Output = FunctionOutput;

    fn lifetime(&self) -> Lifetime<'_> {
        Lifetime::Immutable
    }

    async fn fetch(&self, plugin: &PluginContext) -> Result<FunctionOutput, Problem> {
        plugin.client::<Chain>()?.run(self, plugin).await
    }
}

pub struct Krm(pub Arc<Sandbox>);

impl Capability for Krm {
    fn connect(self: Arc<Self>, settings: &Value) -> Result<Arc<dyn Any + Send + Sync>, Problem> {
        let unreadable = |error| Problem::new(reason::INVALID_CONFIG, format!("spec.functions: {error}"));
        let functions = Functions::deserialize(&settings["functions"]).map_err(unreadable)?;
        Ok(Arc::new(Chain {
            sandbox: self.0.clone(),
            loaded: functions.wasm.iter().map(|_| OnceCell::new()).collect(),
            functions,
            loading: Mutex::default(),
            wasm_slots: FairSemaphore::new(RUNS_AT_ONCE),
            runner_slots: FairSemaphore::new(RUNS_AT_ONCE),
        }))
    }
}

/// One plugin's functions.
struct Chain {
    sandbox: Arc<Sandbox>,
    functions: Functions,
    /// One for each of `functions.wasm`.
    loaded: Vec<OnceCell<Arc<TextFunction>>>,
    /// Held during a load, since the compile queue is shared with other plugins.
    loading: Mutex<()>,
    wasm_slots: FairSemaphore,
    runner_slots: FairSemaphore,
}

impl Chain {
    async fn run(&self, call: &FunctionCall, plugin: &PluginContext) -> Result<FunctionOutput, Problem> {
        let listed = self.functions.wasm.iter().zip(&self.loaded).find(|(listed, _)| listed.image == call.image);
        let outcome = match (listed, &self.functions.runner) {
            (Some((listed, loaded)), _) => match loaded.get_or_try_init(|| self.load(&listed.module, plugin)).await {
                Ok(function) => self.run_wasm(function.clone(), call.clone()).await,
                Err(problem) => Err(not_loaded(problem)),
            },
            (None, Some(url)) => self.ask_runner(url, call).await,
            (None, None) => Err(unknown("names no function runner", "name one with --function-runner URL")),
        };
        outcome.map_err(|problem| problem.about(format_args!("the function {}", call.image)))
    }

    async fn load(&self, module: &Module, plugin: &PluginContext) -> Result<Arc<TextFunction>, Problem> {
        let wasm = plugin.account.module(module).await?;
        let _loading = self.loading.lock().await;
        self.sandbox.load_function(wasm).await.map(Arc::new)
    }

    async fn run_wasm(&self, function: Arc<TextFunction>, call: FunctionCall) -> Result<FunctionOutput, Problem> {
        let _slot = self.wasm_slots.acquire(&call.namespace).await;
        let run = tokio::task::spawn_blocking(move || function.run(&call.input, &call.seed, &call.limits));
        match run.await.map_err(|error| output::failed(&error.to_string()))?? {
            Exit::Output { text, log } => Ok(FunctionOutput { resource_list: text, log }),
            Exit::Refusal(words) => Err(output::failed(&words)),
        }
    }

    async fn ask_runner(&self, url: &str, call: &FunctionCall) -> Result<FunctionOutput, Problem> {
        let FunctionCall { image, input, limits, .. } = call.clone();
        let request = RunnerRequest { url: url.to_owned(), image, resource_list: input, limit_mib: limits.output_mib };
        let _slot = self.runner_slots.acquire(&call.namespace).await;
        runner::evaluate(request).await.map_err(|problem| match problem.reason.as_str() {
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
