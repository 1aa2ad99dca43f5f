//! A real control plane on loopback: etcd, kube-apiserver and kube-controller-manager.
//!
//! No container runs. A stand-in writes the status of Pods.

mod credentials;
mod folder;
mod pods;
mod servers;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use credentials::Credentials;
use folder::Folder;
use k8s_openapi::api::{
    authentication::v1::{TokenRequest, TokenRequestSpec},
    core::v1::ServiceAccount,
};
use kube::{Api, Client, api::PostParams};
pub use pods::PODS_ANNOTATION;
use pods::PodStandIn;
use rehook_tools::ControlPlane;
use servers::Servers;
pub use servers::{AUDITED_USER, Variables};

const TOKEN_SECONDS: i64 = 30 * 24 * 60 * 60;

/// A running cluster. Its processes and its folder go when it is dropped, or when this process ends in any way.
///
/// It is tied to no runtime or thread, so tests may share one in a static.
pub struct LocalCluster {
    // Dropped in this order.
    pods: Option<PodStandIn>,
    servers: Servers,
    folder: Folder,
    credentials: Credentials,
    programs: ControlPlane,
}

impl LocalCluster {
    /// Installs the programs if need be, and returns once the API server and the controllers work.
    pub async fn start() -> Result<Self> {
        Self::start_with(&[]).await
    }

    /// The same, with these variables in each server's environment.
    pub async fn start_with(variables: Variables) -> Result<Self> {
        let mut cluster = Self::start_servers(variables).await?;
        cluster.servers.start_controllers(&cluster.programs, &cluster.folder).await?;
        cluster.pods = Some(PodStandIn::start(cluster.servers.admin.clone())?);
        Ok(cluster)
    }

    /// Only etcd and the API server.
    pub async fn without_controllers() -> Result<Self> {
        Self::start_servers(&[]).await
    }

    async fn start_servers(variables: Variables) -> Result<Self> {
        let programs = tokio::task::spawn_blocking(rehook_tools::control_plane).await??;
        let folder = Folder::create()?;
        let credentials = Credentials::generate(folder.path())?;
        let servers = Servers::start(&programs, &folder, &credentials, variables).await?;
        Ok(Self { pods: None, servers, folder, credentials, programs })
    }

    /// The private folder that holds the cluster's data, credentials and logs.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The administrator's kubeconfig, written as JSON.
    pub fn kubeconfig(&self) -> &Path {
        &self.servers.kubeconfig
    }

    /// A new client for the administrator, bound to the calling runtime.
    pub fn client(&self) -> Client {
        Client::try_from(self.servers.admin.clone()).expect("this config made a client when the cluster started")
    }

    /// The `kubectl` program. Give it [`Self::kubeconfig`].
    pub fn kubectl(&self) -> &Path {
        &self.programs.kubectl
    }

    /// One JSON line for each request that [`AUDITED_USER`] made, and a second when a watch ends.
    pub fn audit_log(&self) -> &Path {
        &self.servers.audit_log
    }

    /// Where etcd serves plain HTTP, as `host:port`.
    pub fn etcd_address(&self) -> String {
        format!("127.0.0.1:{}", self.servers.etcd_port)
    }

    /// Kills `etcd` or `kube-apiserver`, and starts it again on the same data once `outage` has passed.
    pub async fn restart(&self, server: &str, outage: impl Future<Output = ()>) -> Result<()> {
        self.servers.restart(server, outage).await
    }

    /// Writes a new kubeconfig that logs in as a ServiceAccount, which must exist.
    pub async fn service_account_kubeconfig(&self, namespace: &str, name: &str) -> Result<PathBuf> {
        let spec = TokenRequestSpec { expiration_seconds: Some(TOKEN_SECONDS), ..Default::default() };
        let request = TokenRequest { spec, ..Default::default() };
        let granted = Api::<ServiceAccount>::namespaced(self.client(), namespace)
            .create_token_request(name, &PostParams::default(), &request)
            .await
            .with_context(|| format!("cannot get a token for the ServiceAccount {namespace}/{name}"))?;
        let token = serde_json::to_value(granted)?["status"]["token"].take();
        let token = token.as_str().context("the API server granted no token")?;
        let file = tempfile::Builder::new().prefix("kubeconfig-").tempfile_in(self.folder())?;
        std::fs::write(&file, self.credentials.kubeconfig(self.servers.port, token))?;
        Ok(file.into_temp_path().keep()?)
    }
}
