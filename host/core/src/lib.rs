//! The rules of rehook, with no I/O: what a hook may return, who owns a child, and what to write or delete.
//!
//! The sandbox, the controller and the sources meet only through the traits in [`ports`].

pub mod digest;
pub mod git;
pub mod json;
pub mod krm;
pub mod names;
pub mod object;
pub mod ownership;
pub mod policy;
pub mod ports;
pub mod problem;
pub mod push;
pub mod result;
pub mod schema;
pub mod text;

pub use digest::Digest;
pub use problem::{Problem, reason};
