//! kpt's Porch: package revisions that live in git, and are drafted, rendered and published through the cluster.

mod api;
mod content;
mod deletion;
mod functions;
mod guard;
mod lifecycle;
mod note;
mod plugin;
mod repository;
mod resources;
mod revision;
mod store;
mod tasks;

rehook_sdk::export!(plugin::Porch);
