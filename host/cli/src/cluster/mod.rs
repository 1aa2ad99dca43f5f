//! The cluster that a command works on.

mod children;
mod parents;
mod target;

use std::ops::Deref;

use anyhow::Result;
pub use parents::{Parent, ParentArgs};
pub use rehook_install::{
    cluster::{POLL, status_code},
    kinds,
};
pub use target::Target;

/// The installer's client, with the requests about parents that only commands make.
pub struct Cluster(rehook_install::cluster::Cluster);

impl Cluster {
    pub fn new(config: kube::Config) -> Result<Self> {
        rehook_install::cluster::Cluster::new(config).map(Self)
    }
}

impl Deref for Cluster {
    type Target = rehook_install::cluster::Cluster;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
