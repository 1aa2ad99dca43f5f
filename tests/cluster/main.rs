//! What the host does for a hook, on a real control plane.

mod absence;
mod artifacts;
mod bad_results;
mod child_options;
mod convergence;
mod dependencies;
mod drift;
mod faults;
mod finalize;
mod foreign_crds;
mod git;
mod git_effects;
mod jobs;
mod krm;
mod lookups;
mod ownership;
mod pruning;
mod reporting;
mod secrets;
mod server;
mod sharing;
mod stages;
mod workloads;
mod writes;
