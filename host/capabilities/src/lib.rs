//! What hooks may read and change. Each capability is one folder, with its WIT binding, its reads and their grant
//! checks, its effects, and its client. This file is the list of them.

pub mod actions;
mod binding;
pub mod cluster;
pub mod git;
pub mod http;
pub mod krm;
pub mod oci;

use rehook_sandbox::State;
use wasmtime::component::Linker;

/// For [`rehook_sandbox::Options::capabilities`].
pub fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    [cluster::link, oci::link, git::link, krm::link, http::link, actions::link]
        .into_iter()
        .try_for_each(|link| link(linker))
}

/// The name of each read, as recordings have it.
pub fn read_names() -> Vec<&'static str> {
    [cluster::READS, oci::READS, git::READS, krm::READS, http::READS, actions::READS].concat()
}
