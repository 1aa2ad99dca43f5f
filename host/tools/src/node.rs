//! What a node needs to run containers. It comes from packages only, so that the versions fit each other.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::{
    catalog::{self, Package, Tool},
    machine::Machine,
    packages,
};

#[derive(Clone, Debug)]
pub struct NodePrograms {
    /// The control plane, the kubelet, kube-proxy, and containerd with its helpers.
    pub programs: Vec<PathBuf>,
    /// The CNI plugins for a network with one link to each Pod.
    pub network_plugins: Vec<PathBuf>,
}

impl NodePrograms {
    pub(crate) fn provide(machine: &Machine) -> Result<Self> {
        let kubernetes = ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", "kubelet"];
        let tools =
            kubernetes.map(|name| catalog::kubernetes(name, machine.kubernetes)).into_iter().chain([catalog::etcd()]);
        let mut programs = tools.map(|tool| conda(machine, &tool)).collect::<Result<Vec<_>>>()?;
        programs.extend(debian(machine, "containerd", &["containerd", "containerd-shim-runc-v2", "ctr"])?);
        programs.extend(debian(machine, "runc", &["runc"])?);
        let network_plugins = debian(machine, "containernetworking-plugins", &["ptp", "host-local", "loopback"])?;
        Ok(Self { programs, network_plugins })
    }
}

pub fn static_busybox(machine: &Machine) -> Result<PathBuf> {
    Ok(debian(machine, "busybox-static", &["busybox"])?.remove(0))
}

fn conda(machine: &Machine, tool: &Tool) -> Result<PathBuf> {
    let bin = match &tool.package {
        Package::Conda(wanted) => packages::conda(machine, wanted)?,
        Package::Debian(_) => None,
    };
    Ok(bin.with_context(|| format!("cannot install {}; install micromamba", tool.name))?.join(tool.name))
}

fn debian(machine: &Machine, package: &str, names: &[&str]) -> Result<Vec<PathBuf>> {
    let root = packages::debian(machine, package)?;
    let root = root.with_context(|| format!("apt has no package {package}; on Debian, run `apt-get update`"))?;
    let find = |name: &&str| {
        // Debian moves programs among these from one release to the next.
        let folders = ["usr/bin", "usr/sbin", "bin", "usr/lib/cni"].map(Path::new);
        let found = folders.into_iter().map(|folder| root.join(folder).join(name)).find(|file| file.is_file());
        found.with_context(|| format!("the package {package} has no {name}"))
    };
    names.iter().map(find).collect()
}
