//! The one way from an observed parent to what is to change, live and offline alike. It knows neither kube nor wasmtime.
//!
//! [`call::evaluate`] runs a hook on an [`observation`], answers its reads through a [`capability`], and turns its
//! result into a [`changeset`]. [`review`] runs the hooks that the API server asks for.

pub mod call;
pub mod capability;
pub mod changeset;
pub mod environment;
mod generate;
pub mod hooks;
pub mod module;
pub mod observation;
pub mod review;
pub mod sealed;
pub mod secrets;
pub mod semaphore;
pub mod serve;
pub mod spans;
#[cfg(test)]
mod testing;

pub use generate::{Generation, random};
