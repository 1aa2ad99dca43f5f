//! The formats that reach the host from outside, read with no I/O, so that `cargo xtask fuzz` can drive them alone.

pub mod archive;
pub mod reference;
pub mod stored;
