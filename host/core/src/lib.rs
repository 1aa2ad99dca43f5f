//! The rules of rehook, with no I/O: what a hook may return, who owns a child, and what to write or delete.

pub mod digest;
pub mod fair;
pub mod json;
pub mod key;
pub mod names;
pub mod object;
pub mod ownership;
pub mod policy;
pub mod problem;
pub mod result;
pub mod schema;
pub mod text;

pub use digest::Digest;
pub use problem::{Problem, reason};
