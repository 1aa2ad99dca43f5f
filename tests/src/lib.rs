//! The harness of the cluster tests.
//!
//! All tests of a process share one real control plane. A [`Test`] has its own namespace, shard, host process and
//! Plugins, so tests run side by side. Everything blocks, and panics with a useful message when it fails:
//!
//! ```ignore
//! let t = Test::start();
//! t.install_scripted(json!({}));
//! let parent = t.script("demo", json!({ "children": [{ "apply": config_map("a", "1") }] }));
//! parent.wait_ready();
//! assert_eq!(t.config_map("a").at("/data/value"), "1");
//! ```

mod audit;
mod background;
mod clean_up;
mod client;
mod cluster;
mod collector;
mod command;
mod function_runner;
mod gitops;
mod helm;
mod host;
mod http;
pub mod modules;
mod object;
mod own_cluster;
pub mod procfs;
mod prometheus;
mod proxy;
mod rest;
mod scripted;
mod test;
mod tripwire;
mod wait;
mod web_server;
mod webapp;
mod webhooks;

pub use audit::{NO_WRITES, Request};
pub use background::Background;
pub use client::{Client, Reply, block_on};
pub use cluster::{Cluster, cluster, workspace};
pub use collector::{Collector, Span};
pub use command::{Output, Run, assert_mentions, documents};
pub use function_runner::{FunctionCall, FunctionReply, FunctionRunner};
pub use gitops::{GitOps, Prune};
pub use helm::helm;
pub use host::Host;
pub use object::Object;
pub use own_cluster::{OwnCluster, PodHost};
pub use prometheus::Prometheus;
pub use proxy::{Fault, Injection, Proxy};
pub use rest::{assert_silent_at_rest_and_on_restart, pass_at_rest};
pub use scripted::{config_map, core_ref, kind, secret, widget_crd};
pub use serde_json::{Value, json};
pub use test::Test;
pub use tripwire::Tripwire;
pub use wait::{ensure, eventually};
pub use web_server::{WebRequest, WebServer};
pub use webapp::WebApps;
pub use webhooks::webhook_flags;

pub use self::http::{http_get, http_post};
