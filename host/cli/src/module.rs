//! The MODULE argument: fetching it, and running it in the CLI's own sandbox.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, anyhow, bail};
use rehook_api::Module;
use rehook_core::{
    Digest, Problem,
    description::Description,
    limits::{Limits, MAX_MODULE_BYTES},
    ports::{Compiler, Hooks},
    reason,
};
use serde_json::{Map, Value};

use crate::{console, host_options::SandboxOptions};

#[derive(clap::Args)]
pub struct ModuleArgs {
    /// A Wasm file
    module: PathBuf,
    #[command(flatten)]
    sandbox: SandboxOptions,
}

pub struct LoadedModule {
    /// How the user named it.
    source: String,
    /// How a Plugin names it. With no URL, `wasm` has to be stored in the cluster.
    pub reference: Module,
    pub wasm: Vec<u8>,
    pub hooks: Arc<dyn Hooks>,
}

impl ModuleArgs {
    pub async fn load(&self) -> Result<LoadedModule> {
        let source = self.module.display().to_string();
        let wasm = read_file(&self.module)?;
        let reference = Module { digest: Digest::of(&wasm).to_string(), ..Module::default() };
        let cache = self.sandbox.cache()?;
        let sandbox = self.sandbox.open(&cache, 1)?;
        let hooks = sandbox.load(wasm.clone()).await.map_err(|problem| refusal(&source, &problem))?;
        Ok(LoadedModule { source, reference, wasm, hooks })
    }
}

impl LoadedModule {
    /// The name that the module gives itself. Its config may yet come from the Plugin of that name, so nothing else is
    /// checked.
    pub fn own_name(&self, config: &Map<String, Value>) -> Result<String> {
        let described = self.hooks.describe(&Value::Object(config.clone()).to_string(), &Limits::default());
        let remedy =
            if config.is_empty() { " (if it needs a config, give one, or --name to keep a Plugin's)" } else { "" };
        Ok(described.map_err(|problem| anyhow!("{}: {}{remedy}", self.source, console::explain(&problem)))?.name)
    }

    /// The module's description under a config, checked as the host checks it.
    pub fn describe(&self, config: &Map<String, Value>, limits: &Limits) -> Result<Description> {
        let config = Value::Object(config.clone());
        let described = self.hooks.describe(&config.to_string(), limits);
        let checked = described.and_then(|description| description.check(&config).map(|()| description));
        checked.map_err(|problem| refusal(&self.source, &problem))
    }
}

fn refusal(source: &str, problem: &Problem) -> anyhow::Error {
    let remedy = match problem.reason.as_str() {
        reason::INVALID_CONFIG => {
            " (--config FILE replaces the config, --set KEY=VALUE sets a key, KEY=null removes it)"
        }
        _ => "",
    };
    anyhow!("{source}: {}{remedy}", console::explain(problem))
}

pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let mut wasm = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_MODULE_BYTES as u64 + 1).read_to_end(&mut wasm));
    read.with_context(|| format!("cannot read the module {}", path.display()))?;
    if wasm.len() > MAX_MODULE_BYTES {
        bail!("{} is larger than the {} MiB that a module may be; strip it", path.display(), MAX_MODULE_BYTES >> 20);
    }
    Ok(wasm)
}
