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
mod module;
mod runtime;
mod sandbox;
mod ticker;
mod wasm;
mod worker;

pub use function::{Exit, WasmFunction};
pub use host::{Answer, EffectPosition, State};
pub use sandbox::{Options, Sandbox};
pub use wasm::componentize;
pub use worker::compile_worker;
