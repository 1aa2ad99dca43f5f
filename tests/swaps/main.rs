//! How a module arrives, and takes over from another.

mod bad_modules;
mod crd_changes;
mod diff;
mod distribution;
mod inherited;
mod rollout;
mod swap;
mod undo;
