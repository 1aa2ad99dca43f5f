//! The MODULE argument: fetching it, and running it in the CLI's own sandbox.

use std::{fs::File, io::Read, path::Path, sync::Arc};

use anyhow::{Context, Result, anyhow, bail};
use rehook_api::Module;
use rehook_controller::{Api, Backends, fetch_module};
use rehook_core::{
    Digest, Problem,
    policy::{
        description::Description,
        limits::{Limits, MAX_MODULE_BYTES},
        preflight::Vetting,
    },
    reason,
};
use rehook_engine::{
    hooks::{Compiler, Hooks},
    module::{ModuleRequest, ModuleSource},
};
use rehook_sandbox::{Sandbox, Tier};
use rehook_sources::{Pinned, Remote, user_docker_configs};
use serde_json::{Map, Value};

use crate::{
    cluster::Cluster,
    console,
    host_options::{Cache, SandboxOptions, SourceOptions, SourcePolicy},
    progress::Spinner,
    settings::parse_parent,
};

/// As many as `diff` rehearses at once.
const CALLS_AT_ONCE: usize = 8;

#[derive(clap::Args)]
pub struct ModuleArgs {
    /// A Wasm file, an oci:// reference, or an https:// URL
    module: String,
    /// The SHA-256 that the Wasm must have, as sha256:HEX; required with https://
    #[arg(long, value_name = "DIGEST")]
    digest: Option<Digest>,
    #[command(flatten)]
    pub loading: LoaderArgs,
}

#[derive(clap::Args)]
pub struct LoaderArgs {
    #[command(flatten)]
    sandbox: SandboxOptions,
    #[command(flatten)]
    sources: SourceOptions,
}

/// The CLI's own sandbox and sources.
pub struct Loader<'a> {
    cache: Cache,
    pub sandbox: Arc<Sandbox>,
    sources: &'a SourceOptions,
}

pub struct LoadedModule {
    /// How the user named it.
    source: String,
    /// How a Plugin names it. With no URL, `wasm` has to be stored in the cluster.
    pub reference: Module,
    pub wasm: Vec<u8>,
    pub hooks: Arc<dyn Hooks>,
}

impl LoaderArgs {
    pub fn open(&self) -> Result<Loader<'_>> {
        self.open_with(Tier::Optimizing)
    }

    /// For a module that is edited more often than it is called.
    pub fn open_for_author(&self) -> Result<Loader<'_>> {
        self.open_with(Tier::quickest())
    }

    fn open_with(&self, tier: Tier) -> Result<Loader<'_>> {
        let cache = self.sandbox.cache()?;
        Ok(Loader { sandbox: self.sandbox.open(&cache, CALLS_AT_ONCE, tier)?.into(), cache, sources: &self.sources })
    }
}

impl ModuleArgs {
    /// The kind and the name, if it reads as `KIND/NAME` and not as a file.
    pub fn as_parent(&self) -> Option<(String, String)> {
        let is_file =
            self.module.ends_with(".wasm") || self.module.starts_with('.') || Path::new(&self.module).is_file();
        parse_parent(&self.module).ok().filter(|_| !is_file)
    }

    pub async fn load(&self) -> Result<LoadedModule> {
        self.loading.open()?.named(self).await
    }
}

impl Loader<'_> {
    pub fn remote(&self) -> Result<Remote> {
        self.sources.open(&self.cache)
    }

    pub fn backends(&self) -> Result<Backends> {
        self.sources.backends(&self.cache, &SourcePolicy::default(), self.sandbox.clone())
    }

    /// The module on the command line. A tag is resolved here, and never again.
    pub async fn named(&self, args: &ModuleArgs) -> Result<LoadedModule> {
        let source = args.module.clone();
        let (url, wasm) = match source.split_once("://") {
            None => (None, read_file(Path::new(&source))?),
            Some(("oci", _)) => {
                let pinned = self.pin(&source).await?;
                (Some(pinned.url), pinned.wasm)
            }
            Some(("https", _)) => {
                let digest = args.digest.clone().context("an https:// module needs --digest sha256:HEX to pin it")?;
                let request = ModuleRequest { url: source.clone(), digest, docker_configs: Vec::new() };
                (Some(source.clone()), self.remote()?.module(request).await.map_err(console::failure)?)
            }
            Some((scheme, _)) => bail!("a module cannot come from {scheme}://; give a file, oci://… or https://…"),
        };
        if let Some(digest) = &args.digest {
            digest.verify(&wasm, &source).map_err(console::failure)?;
        }
        let reference = Module { digest: Digest::of(&wasm).to_string(), url, pull_secret: None };
        self.compile(source, reference, wasm).await
    }

    /// Resolves an `oci://` reference to a digest, and fetches that. In place of a tag it may have a range of versions.
    pub async fn pin(&self, reference: &str) -> Result<Pinned> {
        let (remote, logins) = (self.remote()?, user_docker_configs()?);
        let _fetching = Spinner::start("Fetching the module");
        let chosen = remote.choose_version(reference, &logins).await.map_err(console::failure)?;
        chosen.iter().for_each(|chosen| console::note(format!("The newest version in that range is {chosen}")));
        remote.pin(chosen.as_deref().unwrap_or(reference), &logins).await.map_err(console::failure)
    }

    pub async fn file(&self, path: &Path) -> Result<LoadedModule> {
        let wasm = read_file(path)?;
        let reference = Module { digest: Digest::of(&wasm).to_string(), url: None, pull_secret: None };
        self.compile(path.display().to_string(), reference, wasm).await
    }

    /// A module that a Plugin names, from where the host takes it.
    pub async fn installed(&self, cluster: &Cluster, plugin: &str, module: &Module) -> Result<LoadedModule> {
        let source = format!("the module {} of {plugin}", module.digest);
        let fetched = fetch_module(&Api::new(cluster.client()), &self.remote()?, plugin, module).await;
        let wasm = fetched.map_err(|problem| refusal(&source, &problem))?;
        self.compile(source, module.clone(), wasm).await
    }

    async fn compile(&self, source: String, reference: Module, wasm: Vec<u8>) -> Result<LoadedModule> {
        let _compiling = Spinner::start(&format!("Compiling {source} ({} kB)", wasm.len() / 1000));
        let hooks = self.sandbox.load(wasm.clone()).await.map_err(|problem| refusal(&source, &problem))?;
        Ok(LoadedModule { source, reference, wasm, hooks })
    }
}

impl LoadedModule {
    /// The name that the module gives itself. Its config may yet come from the Plugin of that name, so nothing else is
    /// checked.
    pub fn own_name(&self, config: &Map<String, Value>) -> Result<String> {
        let described = self.run_describe(config, &Limits::default());
        let remedy =
            if config.is_empty() { " (if it needs a config, give one, or --name to keep a Plugin's)" } else { "" };
        Ok(described.map_err(|problem| anyhow!("{}: {}{remedy}", self.source, console::explain(&problem)))?.name)
    }

    /// The description as the module gives it, so that its config schema can be seen before there is a config to fit it.
    pub fn describe_loosely(&self, config: &Map<String, Value>, limits: &Limits) -> Result<Description> {
        self.run_describe(config, limits).map_err(|problem| refusal(&self.source, &problem))
    }

    /// A guest that sleeps or prints makes WASI block, which tokio allows only on a thread that has said so.
    fn run_describe(&self, config: &Map<String, Value>, limits: &Limits) -> Result<Description, Problem> {
        tokio::task::block_in_place(|| self.hooks.describe(&Value::Object(config.clone()).to_string(), limits))
    }

    /// The module's description under a config, checked as the host checks it.
    pub fn describe(&self, config: &Map<String, Value>, limits: &Limits) -> Result<Description> {
        self.describe_as(Vetting::Candidate, config, limits)
    }

    pub fn describe_as(&self, vetting: Vetting, config: &Map<String, Value>, limits: &Limits) -> Result<Description> {
        let description = self.describe_loosely(config, limits)?;
        description
            .check(&Value::Object(config.clone()), vetting)
            .map_err(|problem| refusal(&self.source, &problem))?;
        Ok(description)
    }
}

pub fn refusal(source: &str, problem: &Problem) -> anyhow::Error {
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
