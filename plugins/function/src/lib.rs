//! Kyma's serverless Functions: find the source, build an image from it, and serve that.

mod api;
mod build;
mod config;
mod job;
mod labels;
mod plugin;
mod presets;
mod registry;
mod runtime;
mod serve;
mod source;
#[cfg(test)]
mod tests;
mod v1alpha1;
mod validate;
mod workload;

rehook_sdk::export!(plugin::Functions);
