//! Reads from OCI registries. `docs/registries.md` gives the rules.

mod binding;
mod client;
mod reads;

pub(crate) use self::{binding::link, reads::READS};
pub use self::{
    client::{ArtifactPart, ArtifactRequest, Oci},
    reads::ArtifactQuery,
};
