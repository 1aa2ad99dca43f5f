//! The cluster that `dev` works on: a local one of its own, or one that the user named.

use anyhow::Result;
use rehook_local_cluster::LocalCluster;

use super::workshop::Workshop;
use crate::{
    cluster::{Cluster, Target},
    commands::Global,
};

pub struct DevCluster {
    pub cluster: Cluster,
    pub config: kube::Config,
    /// For the examples that name none.
    pub namespace: String,
    /// How to reach it with kubectl.
    pub directions: String,
    local: Option<LocalCluster>,
}

impl DevCluster {
    pub async fn open(global: &Global, workshop: &Workshop) -> Result<Self> {
        let (config, directions, local) = match &global.context {
            Some(context) => {
                let file = global.kubeconfig.as_ref().map(|path| quoted(&path.to_string_lossy()));
                let file = file.map(|file| format!(" --kubeconfig {file}")).unwrap_or_default();
                (global.target().config().await?, format!("kubectl{file} --context {}", quoted(context)), None)
            }
            None => {
                global.console().say("Starting a local cluster. No container runs on it");
                let local = LocalCluster::start().await?;
                let mut config = Target { kubeconfig: Some(local.kubeconfig()), context: None }.config().await?;
                config.proxy_url = None;
                let [kubeconfig, kubectl] =
                    [&*workshop.link(local.kubeconfig()), local.kubectl()].map(|path| quoted(&path.to_string_lossy()));
                (config, format!("export KUBECONFIG={kubeconfig}\n  {kubectl}"), Some(local))
            }
        };
        Ok(Self {
            cluster: Cluster::new(config.clone())?,
            namespace: global.namespace.clone().unwrap_or_else(|| config.default_namespace.clone()),
            directions: format!("To reach the cluster:\n  {directions} get plugins"),
            config,
            local,
        })
    }

    /// Whether the cluster goes when `dev` ends, so that nothing on it needs care.
    pub fn is_disposable(&self) -> bool {
        self.local.is_some()
    }
}

/// As one word of a shell.
fn quoted(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "/._-:@".contains(c));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
