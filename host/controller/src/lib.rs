//! The Kubernetes side of rehook.
//!
//! [`run`] is a `standby` until it holds the `lease`. The `leader` gives each Plugin a task (`plugin`) that loads its
//! modules and rolls them out, and a `runtime` that acts as its ServiceAccount: watches feed a `cache` and a `queue`,
//! and each queued parent gets a `pass`.

pub mod adopt;
mod api;
mod cache;
mod finalizers;
mod host;
mod leader;
mod lease;
mod monitor;
mod pass;
mod plugin;
mod plugins;
pub mod preview;
mod queue;
mod revision;
mod runtime;
mod served;
mod standby;
pub mod stored;
mod timing;

pub use api::{Api, object_path};
pub use finalizers::{orphan_parent, release_parents};
pub use host::{Host, run};
pub use lease::Candidacy;
pub use monitor::{Monitor, SPANS};
pub use pass::{
    asking::Asked,
    dry::{DryCall, ExplainedChild, Standing, dry_call},
};
pub use revision::{Loaded, fetch_module};
pub use runtime::labelled_children;
pub use served::served_parents;
pub use timing::Timing;
