//! The rules of rehook, with no I/O: what a hook may return, who owns a child, and what to write or delete.
//!
//! The sandbox, the controller and the sources meet only through the traits in [`ports`].

pub mod admission;
pub mod adoption;
pub mod canary;
pub mod claim;
pub mod crd;
pub mod description;
pub mod desired;
pub mod digest;
pub mod fields;
pub mod git;
pub mod grants;
pub mod inheritance;
pub mod json;
pub mod krm;
pub mod labels;
pub mod limits;
pub mod live;
pub mod manifest;
pub mod mask;
pub mod names;
pub mod object;
pub mod plan;
pub mod ports;
pub mod problem;
pub mod push;
pub mod readiness;
pub mod removal;
pub mod report;
pub mod risk;
pub mod schema;
pub mod secret;
pub mod selection;
pub mod settling;
pub mod status;
pub mod text;
pub mod validate;

pub use digest::Digest;
pub use problem::{Problem, reason};
