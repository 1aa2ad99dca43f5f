//! rehook against a real control plane. Run with `cargo xtask test`.

mod bad_modules;
mod bad_results;
mod drift;
mod faults;
mod host;
mod install;
mod ownership;
mod pruning;
mod render;
mod server;
mod swap;
mod webapp;
mod writes;
mod artifacts;
mod lookups;
mod reporting;
mod secrets;
mod sharing;
mod stages;
