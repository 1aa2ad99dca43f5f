//! The rules of rehook, with no I/O: what a hook may return, who owns a child, and what to write or delete.
//!
//! The sandbox, the controller and the sources meet only through the traits in [`ports`].

pub mod description;
pub mod desired;
pub mod digest;
pub mod grants;
pub mod limits;
pub mod names;
pub mod object;
pub mod ports;
pub mod problem;

pub use digest::Digest;
pub use problem::{Problem, reason};
