//! The Kubernetes side of rehook.
//!
//! [`run`] is a `standby` until it holds the `lease`. The `leader` gives each Plugin a task (`plugin`) that drives its
//! `rollout`, and a `runtime` that acts as its ServiceAccount: watches feed a `cache` and a `queue`, and one of the
//! `triggers` gives each queued parent a pass. Every replica keeps its loaded modules in `revisions`, and answers the API
//! server's calls in `webhooks`, and its requests for served kinds in `apis`.

pub mod adopt;
mod api;
mod apis;
mod authority;
mod backends;
mod backoff;
mod cache;
mod call;
mod child_write;
mod crds;
mod events;
pub mod explain;
mod fetches;
mod finalizers;
mod host;
mod host_key;
mod keyed_mutex;
mod leader;
mod lease;
mod meters;
mod monitor;
mod plugin;
mod plugin_watch;
pub mod pods;
mod queue;
mod registration;
pub mod rehearsal;
mod revisions;
mod roles;
mod rollout;
mod runtime;
mod served;
mod services;
mod standby;
pub mod storage;
pub mod stored;
pub mod takeover;
mod term;
mod timing;
mod triggers;
mod webhooks;

pub use api::{Api, collection_path, object_path, version_path, with_query};
pub use backends::Backends;
pub use finalizers::{orphan_parent, release_anchors, release_parents};
pub use host::{Host, run};
pub use lease::Candidacy;
pub use monitor::Monitor;
pub use revisions::{LoadedRevision, fetch_module};
pub use runtime::labelled_children;
pub use served::served_parents;
pub use timing::Timing;
pub use webhooks::WebhookOptions;
