//! Finds or installs the programs that local work needs.
//!
//! What is on the machine comes first, then pinned packages, then upstream releases. Whatever is installed
//! goes into a cache folder, with progress on stderr. Every call blocks.

mod cache;
mod catalog;
mod download;
mod fuzzer;
mod guest;
mod machine;
mod node;
mod openssh;
mod packages;
mod process;
mod provide;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use anyhow::Result;
pub use catalog::OLDEST_KUBERNETES;
pub use guest::{GUEST_TARGET, GuestToolchain, portable_flags};
use machine::Machine;
pub use node::NodePrograms;
pub use openssh::OpenSsh;
pub use process::ProcessGroup;

/// The programs of a Kubernetes control plane.
#[derive(Clone, Debug)]
pub struct ControlPlane {
    pub etcd: PathBuf,
    pub kube_apiserver: PathBuf,
    pub kube_controller_manager: PathBuf,
    pub kubectl: PathBuf,
}

/// A program that only some tests need.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    /// The distribution project's OCI registry.
    Registry,
    Oras,
    Cosign,
    Helm,
    Vault,
    Prometheus,
}

impl Program {
    pub const ALL: [Self; 6] = [Self::Registry, Self::Oras, Self::Cosign, Self::Helm, Self::Vault, Self::Prometheus];
}

/// Finds or installs the control plane.
pub fn control_plane() -> Result<ControlPlane> {
    Machine::from_env()?.control_plane()
}

/// Finds or installs one program.
pub fn program(program: Program) -> Result<PathBuf> {
    Machine::from_env()?.provide(&match program {
        Program::Registry => catalog::registry(),
        Program::Oras => catalog::oras(),
        Program::Cosign => catalog::cosign(),
        Program::Helm => catalog::helm(),
        Program::Vault => return Machine::from_env()?.conda_only(&catalog::VAULT),
        Program::Prometheus => return Machine::from_env()?.conda_only(&catalog::PROMETHEUS),
    })
}

/// Finds or builds cargo-fuzz.
pub fn cargo_fuzz() -> Result<PathBuf> {
    fuzzer::provide(&Machine::from_env()?)
}

/// Finds or installs OpenSSH's client and server.
pub fn openssh() -> Result<OpenSsh> {
    OpenSsh::provide(&Machine::from_env()?)
}

/// Installs the programs of a node that runs containers.
pub fn node() -> Result<NodePrograms> {
    NodePrograms::provide(&Machine::from_env()?)
}

/// Installs a busybox that needs no library, and so makes an image by itself.
pub fn static_busybox() -> Result<PathBuf> {
    node::static_busybox(&Machine::from_env()?)
}

/// Finds or installs a Rust toolchain that can build for [`GUEST_TARGET`].
pub fn guest_toolchain() -> Result<GuestToolchain> {
    GuestToolchain::provide(&Machine::from_env()?)
}
