//! Compiles plugin modules in a child process, and runs each call on a fresh instance within its limits.
//!
//! Make calls from a thread that may block, never from an async task: WASI's streams enter the tokio runtime.

pub mod abi;
mod budget;
mod cache;
mod code;
mod compile;
mod contract;
mod fault;
mod function;
mod guest_log;
mod host;
mod memory;
mod module;
mod options;
mod positions;
mod runtime;
mod sandbox;
mod ticker;
mod wasm;
mod worker;

pub use function::{Exit, TextFunction};
pub use host::{Answer, State};
pub use memory::MemoryLimit;
pub use options::{Options, Tier};
pub use positions::{ActionPosition, ChildPosition, EffectPosition};
pub use sandbox::Sandbox;
pub use wasm::componentize;
pub use worker::compile_worker;
