//! Chooses among the places that a program can come from.

use std::{
    env,
    os::unix::fs::PermissionsExt,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result};

use crate::{
    ControlPlane,
    cache::Cache,
    catalog::{self, Package, Tool},
    download, packages,
};

/// All that is read from the environment.
pub struct Machine {
    /// Where programs are looked for, in order.
    pub folders: Vec<PathBuf>,
    pub cache: Cache,
    /// Stands in for `https://` in the address of each upstream release.
    pub mirror: Option<String>,
    pub use_packages: bool,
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
        })
    }

    pub fn find(&self, name: &str) -> Option<PathBuf> {
        self.folders.iter().map(|folder| folder.join(name)).find(|path| is_executable(path))
    }

    pub fn control_plane(&self) -> Result<ControlPlane> {
        let kube_apiserver = self.provide(&catalog::kubernetes("kube-apiserver"))?;
        // What lies beside the server has its version, which a program elsewhere on PATH may not.
        let companion = |name| match kube_apiserver.with_file_name(name) {
            beside if is_executable(&beside) => Ok(beside),
            _ => self.provide(&catalog::kubernetes(name)),
        };
        Ok(ControlPlane {
            etcd: self.provide(&catalog::etcd())?,
            kube_controller_manager: companion("kube-controller-manager")?,
            kubectl: companion("kubectl")?,
            kube_apiserver,
        })
    }

    pub fn provide(&self, tool: &Tool) -> Result<PathBuf> {
        let name = tool.name;
        let alias = match tool.package {
            Package::Debian(package) => Some(package),
            Package::Conda(_) => None,
        };
        if let Some(found) = self.find(name).or_else(|| self.find(alias?)) {
            return Ok(found);
        }
        let packaged = self.packaged(tool).with_context(|| {
            format!("cannot install {name}; put it on PATH, or set REHOOK_NO_PACKAGES=1 to download its release")
        })?;
        match packaged {
            Some(program) => Ok(program),
            None => download::install(self, tool).with_context(|| {
                format!("cannot download {name}; put it on PATH, install micromamba, or set REHOOK_DOWNLOAD_MIRROR")
            }),
        }
    }

    fn packaged(&self, tool: &Tool) -> Result<Option<PathBuf>> {
        match &tool.package {
            Package::Conda(wanted) => Ok(packages::conda(self, wanted)?.map(|bin| bin.join(tool.name))),
            Package::Debian(package) => {
                Ok(packages::debian(self, package)?.map(|root| root.join("usr/bin").join(package)))
            }
        }
    }
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}
