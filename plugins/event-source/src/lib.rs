//! TriggerMesh's AWS event sources: one reconciler, and a table of kinds.

mod adapter;
mod arn;
mod availability;
mod config;
mod diagnosis;
mod kinds;
mod plugin;
mod rbac;
mod sink;
mod source;
mod status;
#[cfg(test)]
mod tests;

rehook_sdk::export!(plugin::EventSources);
