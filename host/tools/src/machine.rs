//! What this machine has, and where it may install more.

use std::{
    env,
    os::unix::fs::PermissionsExt,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, bail};

use crate::{
    cache::Cache,
    catalog::{NEWEST_KUBERNETES, OLDEST_KUBERNETES},
};

/// All that is read from the environment.
pub struct Machine {
    /// Where programs are looked for, in order.
    pub folders: Vec<PathBuf>,
    pub cache: Cache,
    /// Stands in for `https://` in the address of each upstream release.
    pub mirror: Option<String>,
    pub use_packages: bool,
    /// The version to install.
    pub kubernetes: &'static str,
}

impl Machine {
    pub fn from_env() -> Result<Self> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let cache = variable("REHOOK_CACHE_DIR")
            .or_else(|| Some(variable("XDG_CACHE_HOME")?.join("rehook")))
            .or_else(|| Some(env::home_dir()?.join(".cache/rehook")))
            .context("there is no home folder to install programs into; set REHOOK_CACHE_DIR")?;
        let path = variable("PATH").unwrap_or_default();
        let folders = variable("KUBEBUILDER_ASSETS").into_iter().chain(env::split_paths(&path));
        Ok(Self {
            folders: folders.filter_map(|folder| path::absolute(folder).ok()).collect(),
            cache: Cache::new(path::absolute(cache)?.join("tools")),
            mirror: env::var("REHOOK_DOWNLOAD_MIRROR").ok().filter(|mirror| !mirror.is_empty()),
            use_packages: variable("REHOOK_NO_PACKAGES").is_none(),
            kubernetes: match env::var("REHOOK_KUBERNETES").unwrap_or_default().as_str() {
                "" | "newest" => NEWEST_KUBERNETES,
                "oldest" => OLDEST_KUBERNETES,
                other => bail!("REHOOK_KUBERNETES is {other:?}; write oldest or newest, or set KUBEBUILDER_ASSETS"),
            },
        })
    }

    pub fn find(&self, name: &str) -> Option<PathBuf> {
        self.folders.iter().map(|folder| folder.join(name)).find(|path| is_executable(path))
    }
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}
