//! The flags that set up the sandbox and the sources.

use std::{
    env,
    fs::DirBuilder,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use clap::value_parser;
use rehook_controller::Backends;
use rehook_sandbox::{MemoryLimit, Sandbox, Tier};
use rehook_sources::{Mirror, Remote};
use tempfile::TempDir;

use crate::{capabilities::CapabilityOptions, cgroup};

#[derive(clap::Args)]
pub struct SandboxOptions {
    /// Where compiled and fetched modules are kept [default: rehook in the user's cache folder]
    #[arg(long, env = "REHOOK_CACHE_DIR", value_name = "DIR")]
    cache_dir: Option<PathBuf>,
    /// The baseline compiler is several times quicker, and its code slower [default: baseline in new, build, test and dev]
    #[arg(long, env = "REHOOK_COMPILER")]
    compiler: Option<Compiler>,
    /// How long compiling one module may take, in seconds
    #[arg(long, env = "REHOOK_COMPILE_TIMEOUT", value_name = "SECS", default_value_t = 300)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    compile_timeout: u32,
    /// How much memory compiling one module may take, in MiB
    #[arg(long, env = "REHOOK_COMPILE_MEMORY", value_name = "MIB", default_value_t = 4096)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    compile_memory: u32,
    /// How much memory all calls and compiles may take together, in MiB, from 16 up [default: 3/4 of the container's limit]
    #[arg(long, env = "REHOOK_MEMORY_BUDGET", value_name = "MIB", value_parser = value_parser!(u32).range(16..=1 << 24))]
    memory_budget: Option<u32>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Compiler {
    Optimizing,
    Baseline,
}

pub enum Cache {
    Lasting(PathBuf),
    Temporary(TempDir),
}

impl Cache {
    fn folder(&self, name: &str) -> PathBuf {
        match self {
            Self::Lasting(path) => path.join(name),
            Self::Temporary(folder) => folder.path().join(name),
        }
    }
}

fn make_writable(path: &Path) -> std::io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    tempfile::tempfile_in(path).map(drop)
}

impl SandboxOptions {
    pub fn cache(&self) -> Result<Cache> {
        if let Some(path) = &self.cache_dir {
            make_writable(path).with_context(|| format!("--cache-dir {} is no writable folder", path.display()))?;
            return Ok(Cache::Lasting(path.clone()));
        }
        let absolute = |variable| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        let user_cache = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
        match user_cache.map(|path| path.join("rehook")).filter(|path| make_writable(path).is_ok()) {
            Some(path) => Ok(Cache::Lasting(path)),
            None => {
                let folder = TempDir::with_prefix("rehook-");
                folder.map(Cache::Temporary).context("there is no writable folder for the cache; pass --cache-dir")
            }
        }
    }

    pub fn open(&self, cache: &Cache, concurrency: usize, usual: Tier) -> Result<Sandbox> {
        let program = env::current_exe().context("cannot find the rehook binary, which compiles modules")?;
        Sandbox::new(rehook_sandbox::Options {
            cache_dir: cache.folder("compiled"),
            compile_command: vec![program.into(), "compile-module".into()],
            tier: match self.compiler {
                Some(Compiler::Optimizing) => Tier::Optimizing,
                Some(Compiler::Baseline) => Tier::Baseline,
                None => usual,
            },
            compile_timeout: Duration::from_secs(self.compile_timeout.into()),
            compile_memory_mib: self.compile_memory,
            memory: self.memory_budget.map_or_else(cgroup::memory_limit, MemoryLimit::Hard),
            concurrency,
            capabilities: rehook_capabilities::link,
        })
    }
}

#[derive(clap::Args)]
pub struct SourceOptions {
    /// Fetch from TO what is named FROM
    #[arg(long, env = "REHOOK_REGISTRY_MIRROR", value_name = "FROM=TO", value_delimiter = ',')]
    registry_mirror: Vec<Mirror>,
    /// Reach this host without TLS
    #[arg(long, env = "REHOOK_PLAIN_HTTP", value_name = "HOST", value_delimiter = ',')]
    plain_http: Vec<String>,
    /// Also trust the certificates in this PEM file
    #[arg(long, env = "REHOOK_CA_FILE", value_name = "FILE")]
    ca_file: Option<PathBuf>,
    #[command(flatten)]
    capabilities: CapabilityOptions,
    /// How long one fetch may take, in seconds
    #[arg(long, env = "REHOOK_FETCH_TIMEOUT", value_name = "SECS", default_value_t = 120)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    fetch_timeout: u32,
}

#[derive(clap::Args, Default)]
pub struct SourcePolicy {
    /// Load only modules whose URL starts with one of these; `stored` allows those that `install` stores
    #[arg(long, env = "REHOOK_ALLOW_SOURCE", value_name = "PREFIX", value_delimiter = ',')]
    allow_source: Vec<String>,
    /// Load only modules that are signed by one of these public keys
    #[arg(long, env = "REHOOK_COSIGN_KEY", value_name = "FILE", value_delimiter = ',')]
    cosign_key: Vec<PathBuf>,
}

impl SourceOptions {
    pub fn open(&self, cache: &Cache) -> Result<Remote> {
        Remote::new(self.settings(cache, &SourcePolicy::default()))
    }

    /// Joins all that the controller runs modules with.
    pub fn backends(&self, cache: &Cache, policy: &SourcePolicy, sandbox: Arc<Sandbox>) -> Result<Backends> {
        let settings = self.settings(cache, policy);
        let remote = Arc::new(Remote::new(settings.clone())?);
        let capabilities = self.capabilities.open(&settings, &remote, &sandbox)?;
        Ok(Backends { compiler: sandbox, modules: remote, capabilities })
    }

    fn settings(&self, cache: &Cache, policy: &SourcePolicy) -> rehook_sources::Options {
        rehook_sources::Options {
            cache_dir: cache.folder("sources"),
            mirrors: self.registry_mirror.clone(),
            plain_http: self.plain_http.clone(),
            ca_file: self.ca_file.clone(),
            allowed_sources: policy.allow_source.clone(),
            cosign_keys: policy.cosign_key.clone(),
            timeout: Duration::from_secs(self.fetch_timeout.into()),
        }
    }
}
