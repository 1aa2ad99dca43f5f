//! How a module arrives, and takes over from another.

mod bad_modules;
mod crd_changes;
mod diff;
mod distribution;
mod gitops;
mod inherited;
mod losses;
mod rollout;
mod swap;
mod undo;
mod webhooks;
