//! The local cluster, as a child process, which keeps its libraries out of xtask's build.

use std::{
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use anyhow::{Context, Result};
use serde_json::Value;

pub struct Cluster {
    /// Removed with the cluster, so the demo keeps its own files here too.
    pub folder: PathBuf,
    pub kubeconfig: PathBuf,
    pub kubectl: PathBuf,
    _process: Running,
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        // Waiting closes its stdin, which stops it.
        let _ = self.0.wait();
    }
}

impl Cluster {
    pub fn start(program: &Path) -> Result<Self> {
        let mut process = Running(Command::new(program).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
        let line = process.0.stdout.take().and_then(|stdout| BufReader::new(stdout).lines().next());
        let paths: Value = serde_json::from_str(&line.context("the local cluster did not start")??)?;
        let path = |key: &str| paths[key].as_str().map(PathBuf::from).with_context(|| format!("no {key} in {paths}"));
        Ok(Self {
            folder: path("folder")?,
            kubeconfig: path("kubeconfig")?,
            kubectl: path("kubectl")?,
            _process: process,
        })
    }
}
