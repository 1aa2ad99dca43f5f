//! Which cluster, and as whom.

use std::path::Path;

use anyhow::{Result, anyhow};
use kube::{Config, config::Kubeconfig};

pub struct Target<'a> {
    pub kubeconfig: Option<&'a Path>,
    pub context: Option<&'a str>,
}

impl Target<'_> {
    pub async fn config(&self) -> Result<Config> {
        let from_files = match self.kubeconfig.map_or_else(Kubeconfig::read, Kubeconfig::read_from) {
            Ok(kubeconfig) => rehook_connect::config(kubeconfig, self.context).await,
            Err(error) => Err(error),
        };
        // A kubeconfig that was asked for must never give way to another cluster.
        let was_asked_for = self.kubeconfig.is_some()
            || self.context.is_some()
            || std::env::var_os("KUBECONFIG").is_some_and(|paths| !paths.is_empty());
        from_files.or_else(|error| {
            let in_cluster = if was_asked_for { None } else { Config::incluster().ok() };
            in_cluster
                .ok_or_else(|| anyhow!("no cluster to talk to: {error}; check --kubeconfig, KUBECONFIG and --context"))
        })
    }
}
