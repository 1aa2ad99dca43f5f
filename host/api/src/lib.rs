//! The `Plugin` resource, from which `crds/` is generated.

pub mod immediate;
mod spec;
mod status;
mod trail;

pub use spec::*;
pub use status::*;
pub use trail::{Hold, Lost, Trail};
