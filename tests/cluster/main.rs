//! What the host does for a hook, on a real control plane.

mod artifacts;
mod bad_results;
mod child_options;
mod drift;
mod faults;
mod git;
mod git_effects;
mod krm;
mod lookups;
mod ownership;
mod pruning;
mod reporting;
mod secrets;
mod server;
mod sharing;
mod stages;
mod writes;
