//! Loads modules: from those in use, else from the cache, else by compiling.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use anyhow::{Context, ensure};
use futures::future::BoxFuture;
use rehook_core::{Digest, Problem, reason};
use rehook_engine::hooks::{Compiler, Hooks};
use tokio::sync::{Mutex, Semaphore};

use crate::{
    cache::Cache,
    code::{Code, Loadable},
    compile::compile,
    function::TextFunction,
    module::Module,
    options::Options,
    runtime::Runtime,
    wasm,
};

/// For plugins, and again for functions. A plugin takes one of each at most, so its slow module holds up no other.
const COMPILES_AT_ONCE: usize = 2;

/// Code that was only checked to fit this engine.
struct Unlinked;

impl Loadable for Unlinked {
    fn from_compiled(runtime: &Arc<Runtime>, code: &Code) -> wasmtime::Result<Result<Self, Problem>> {
        code.load(runtime.on_demand.engine()).map(|_| Ok(Self))
    }
}

/// Locked while its module loads, so that the same digest loads once.
type Slot = Arc<Mutex<Weak<Module>>>;

pub struct Sandbox {
    options: Options,
    runtime: Arc<Runtime>,
    cache: Option<Arc<Cache>>,
    plugin_compiles: Semaphore,
    function_compiles: Semaphore,
    slots: parking_lot::Mutex<HashMap<Digest, Slot>>,
}

impl Sandbox {
    pub fn new(options: Options) -> anyhow::Result<Self> {
        ensure!(!options.compile_command.is_empty(), "the compile command is empty");
        let runtime = Runtime::new(&options).map_err(anyhow::Error::from);
        let runtime = Arc::new(runtime.context("cannot start the Wasm engine")?);
        let cache = Cache::open(&options.cache_dir, runtime.compatibility())
            .inspect_err(|error| {
                tracing::warn!("not caching compiled code in {}: {error}", options.cache_dir.display())
            })
            .ok()
            .map(Arc::new);
        let [plugin_compiles, function_compiles] = [COMPILES_AT_ONCE; 2].map(Semaphore::new);
        Ok(Self { options, runtime, cache, plugin_compiles, function_compiles, slots: Default::default() })
    }

    /// As [`Compiler::load`], for a module that is one function from text to text.
    pub async fn load_function(&self, wasm: Vec<u8>) -> Result<TextFunction, Problem> {
        let (digest, wasm) = identify(wasm).await?;
        self.load_as(digest, wasm, &self.function_compiles).await
    }

    fn slot(&self, digest: &Digest) -> Slot {
        let mut slots = self.slots.lock();
        slots.retain(|_, slot| {
            Arc::strong_count(slot) > 1 || slot.try_lock().is_ok_and(|module| module.strong_count() > 0)
        });
        slots.entry(digest.clone()).or_default().clone()
    }

    async fn load_as<T: Loadable>(&self, digest: Digest, wasm: Vec<u8>, queue: &Semaphore) -> Result<T, Problem> {
        match self.load_cached(&digest).await? {
            Some(loaded) => Ok(loaded),
            None => self.load_afresh(digest, wasm, queue).await,
        }
    }

    async fn load_cached<T: Loadable>(&self, digest: &Digest) -> Result<Option<T>, Problem> {
        let (runtime, cache, digest) = (self.runtime.clone(), self.cache.clone(), digest.clone());
        blocking(move || {
            let Some(code) = cache.and_then(|cache| cache.read(&digest)) else { return Ok(None) };
            T::from_compiled(&runtime, &code).ok().transpose()
        })
        .await
    }

    async fn load_afresh<T: Loadable>(&self, digest: Digest, wasm: Vec<u8>, queue: &Semaphore) -> Result<T, Problem> {
        let bytes = {
            let _permit = queue.acquire().await;
            tracing::debug!(%digest, "compiling");
            compile(&self.options, &self.runtime, &wasm).await?
        };
        let (runtime, cache) = (self.runtime.clone(), self.cache.clone());
        blocking(move || {
            let file = cache.as_ref().and_then(|cache| cache.nameless_file().ok());
            // SAFETY: the code comes straight from the worker.
            let code = unsafe { Code::new(file, |to| to.write_all(&bytes)) };
            let module =
                code.map_err(Into::into).and_then(|code| T::from_compiled(&runtime, &code)).map_err(|error| {
                    let message =
                        format!("cannot load the compiled module: {error:#}; if rehook was upgraded, restart it");
                    Problem::new(reason::MODULE_UNAVAILABLE, message)
                })?;
            if let Some(Err(error)) = cache.map(|cache| cache.write(&digest, &bytes)) {
                tracing::warn!(%digest, "cannot cache the compiled module: {error}");
            }
            module
        })
        .await
    }
}

impl Compiler for Sandbox {
    fn load(&self, wasm: Vec<u8>) -> BoxFuture<'_, Result<Arc<dyn Hooks>, Problem>> {
        Box::pin(async move {
            let (digest, wasm) = identify(wasm).await?;
            let mut loaded = self.slot(&digest).lock_owned().await;
            let module = match loaded.upgrade() {
                Some(module) => module,
                None => Arc::new(self.load_as(digest, wasm, &self.plugin_compiles).await?),
            };
            *loaded = Arc::downgrade(&module);
            Ok(module as Arc<dyn Hooks>)
        })
    }

    fn precompile(&self, wasm: Vec<u8>) -> BoxFuture<'_, Result<(), Problem>> {
        Box::pin(async move {
            let (digest, wasm) = identify(wasm).await?;
            self.load_as::<Unlinked>(digest, wasm, &self.function_compiles).await.map(drop)
        })
    }
}

async fn identify(wasm: Vec<u8>) -> Result<(Digest, Vec<u8>), Problem> {
    blocking(move || wasm::inspect(&wasm).map(|()| (Digest::of(&wasm), wasm))).await
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T, Problem> + Send + 'static) -> Result<T, Problem> {
    let interrupted = |error| Problem::new(reason::MODULE_UNAVAILABLE, format!("loading was interrupted: {error}"));
    tokio::task::spawn_blocking(work).await.map_err(interrupted)?
}
