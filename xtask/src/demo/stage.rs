//! The demo's stage, which also has a local cluster, a registry and the host's process.

use std::{
    ops::{Deref, DerefMut},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use rehook_test_registry::Registry;

use super::cluster::Cluster;
pub use crate::stage::has_condition;
use crate::stage::{self, Setting, shell_line};

pub struct Stage {
    // Dropped first, so that the host ends before its cluster.
    common: stage::Stage,
    host: Option<u32>,
    pub rehook: PathBuf,
    pub registry: Registry,
    pub cluster: Cluster,
}

impl Stage {
    pub fn new(cluster: Cluster, rehook: PathBuf, modules: PathBuf) -> Result<Self> {
        let common = stage::Stage::new(Setting {
            programs: vec![("kubectl", vec![cluster.kubectl.clone().into()]), ("rehook", vec![rehook.clone().into()])],
            kubeconfig: cluster.kubeconfig.clone(),
            modules,
            scratch: cluster.folder.clone(),
            patience: Duration::from_secs(180),
            is_local: true,
        })?;
        Ok(Self { common, host: None, rehook, registry: Registry::start()?, cluster })
    }

    /// Shows a command, and leaves it running as the host.
    pub fn start_host(&mut self, words: &[&str], kubeconfig: &Path) -> Result<()> {
        println!("\n$ KUBECONFIG={} {} &", kubeconfig.display(), shell_line(words));
        let mut command = self.command(words)?;
        self.host = Some(self.start("host", command.env("KUBECONFIG", kubeconfig))?);
        Ok(())
    }

    /// The id of the host's process, which must still run.
    pub fn host_id(&mut self) -> Result<u32> {
        self.check_background()?;
        self.host.context("the host was never started")
    }
}

impl Deref for Stage {
    type Target = stage::Stage;

    fn deref(&self) -> &stage::Stage {
        &self.common
    }
}

impl DerefMut for Stage {
    fn deref_mut(&mut self) -> &mut stage::Stage {
        &mut self.common
    }
}
