//! Installing, swapping and removing a plugin without breaking the module that serves.
//!
//! [`plan`] and [`rollout`] hold the rules, and do no I/O. [`Driver`] reads the live state, has the server dry-run the
//! manifests, and performs a plan.

pub mod cluster;
mod driver;
#[cfg(test)]
mod fixtures;
mod installation;
pub mod kinds;
mod marks;
pub mod plan;
pub mod rbac;
pub mod rollout;
pub mod webhooks;

pub use driver::{Caller, Driver};
pub use installation::{Installation, Shard, host_namespaces};
pub use marks::{is_own, mark_owner, marked, owned_by};
