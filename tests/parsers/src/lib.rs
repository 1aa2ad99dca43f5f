//! The bodies of the fuzz targets in `tests/fuzz`. They live here so that the ordinary tests build and run them.
//!
//! Each takes any bytes, panics if its parser breaks a promise, and gives whether the parser accepted them.

// By path, since its crate would bring wasmtime into every fuzzer.
#[allow(dead_code)]
#[path = "../../../host/capabilities/src/git/url.rs"]
mod git_url;
mod hook;
mod kpt;
mod names;
mod packed;

pub use hook::hook_output;
pub use kpt::kptfile;
pub use names::{references, selector};
pub use packed::{archive, package_stream, stored_module};
