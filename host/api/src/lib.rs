//! The `Plugin` resource, from which `crds/` is generated.

mod spec;
mod status;

pub use spec::*;
pub use status::*;
