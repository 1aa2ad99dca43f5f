//! Chooses among the places that a program can come from.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::{
    ControlPlane,
    catalog::{self, CondaPackages, Package, Tool},
    download,
    machine::{Machine, is_executable},
    packages,
};

impl Machine {
    pub fn control_plane(&self) -> Result<ControlPlane> {
        let kube_apiserver = self.provide(&catalog::kubernetes("kube-apiserver", self.kubernetes))?;
        // What lies beside the server has its version, which a program elsewhere on PATH may not.
        let companion = |name| match kube_apiserver.with_file_name(name) {
            beside if is_executable(&beside) => Ok(beside),
            _ => self.provide(&catalog::kubernetes(name, self.kubernetes)),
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

    /// For a program that only the tests need, and that has no fallback to a release.
    pub fn conda_only(&self, wanted: &CondaPackages) -> Result<PathBuf> {
        let name = wanted.names[0];
        if let Some(found) = self.find(name) {
            return Ok(found);
        }
        let remedy = || format!("cannot install {name}; put it on PATH, or install micromamba");
        Ok(packages::conda(self, wanted).with_context(remedy)?.with_context(remedy)?.join(name))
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
