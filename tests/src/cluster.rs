//! The control plane that all tests of a process share.

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

use rehook_core::names::HOST_NAMESPACE;
use rehook_local_cluster::LocalCluster;

use crate::{Client, Run, block_on, ensure, eventually, modules};

pub struct Cluster {
    pub local: LocalCluster,
    pub admin: Client,
    /// Logs in as the host's ServiceAccount.
    pub as_host: Client,
    pub host_kubeconfig: PathBuf,
}

/// Starts it on first use, with the host's CRDs and RBAC. It ends with the process.
pub fn cluster() -> &'static Cluster {
    static CLUSTER: LazyLock<Cluster> = LazyLock::new(start);
    &CLUSTER
}

fn start() -> Cluster {
    let crds = Run::offline(["crds"]).ok();
    let local = start_local();
    let kubectl = || Run::new(local.kubectl(), local.kubeconfig()).args(["apply", "--server-side", "-f"]);
    kubectl().args(["-"]).stdin(&crds).ok();
    kubectl().args([workspace().join("deploy/rbac.yaml")]).ok();

    let host_kubeconfig = block_on(local.service_account_kubeconfig(HOST_NAMESPACE, "rehook")).expect("a token");
    let as_host = Client::new(&host_kubeconfig);
    eventually("the host may list Plugins", || {
        let reply = as_host.get("/apis/rehook.dev/v1alpha1/plugins");
        ensure(reply.code == 200, reply.text)
    });
    eventually("discovery tells of Plugins", || {
        let listed = Run::new(local.kubectl(), local.kubeconfig()).args(["get", "plugins"]).output();
        ensure(listed.code == Some(0), listed.stderr)
    });
    Cluster { admin: Client::new(local.kubeconfig()), as_host, host_kubeconfig, local }
}

/// By default a quarter of the API server's time goes to Go's garbage collector. This trades memory for it.
pub(crate) fn start_local() -> LocalCluster {
    block_on(LocalCluster::start_with(&[("GOGC", "400"), ("GOMEMLIMIT", "1500MiB")])).expect("a local cluster")
}

/// The root of the checkout.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("a package inside the workspace")
}

/// Shared by all hosts and CLI runs, so that each guest is compiled once.
pub(crate) fn caches() -> PathBuf {
    modules::target().join("tmp/caches")
}
