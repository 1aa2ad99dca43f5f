//! The `Plugin` resource, from which `crds/` is generated.

pub mod immediate;
mod spec;
mod status;

pub use spec::*;
pub use status::*;
