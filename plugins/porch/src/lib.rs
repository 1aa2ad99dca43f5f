//! kpt's Porch: package revisions that live in git, and are drafted, rendered and published through the cluster.

mod api;
mod carry_over;
mod content;
mod functions;
mod listing;
mod note;
mod oci;
mod plugin;
mod record;
mod repository;
mod roles;
mod store;
mod write;

rehook_sdk::export!(plugin::Porch);
