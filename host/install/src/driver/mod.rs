//! Reads the live state for a plan, and performs the plan.

mod leftovers;
mod manifests;
mod read;
mod rights;
mod swap;
mod uninstall;
mod wait;

use anyhow::Result;
use rehook_core::object::{ApiKind, ObjectId};
use serde_json::Value;

use crate::cluster::Cluster;

/// What the driver needs from the program that uses it: somewhere to report, and some of the controller's requests.
///
/// The controller is no dependency of this crate, so that it can use the plan itself.
pub trait Caller {
    fn progress(&self, text: String);
    fn warn(&self, text: String);

    /// Shows that something takes long, until the result is dropped.
    fn waiting(&self, text: &str) -> impl Sized;
    /// The objects of a kind that are labelled as the plugin's children.
    fn children(&self, plugin: &str, kind: &ApiKind) -> impl Future<Output = Result<Vec<ObjectId>>>;
    /// Removes the plugin's finalizer from every parent.
    fn release_parents(&self, plugin: &str, kinds: &[ApiKind]) -> impl Future<Output = Result<()>>;
    /// Leaves the plugin's children of these kinds to the garbage collector.
    fn release_children(&self, plugin: &str, kinds: &[ApiKind]) -> impl Future<Output = Result<()>>;
    /// Takes the versions that `crd` no longer serves out of its objects' records, and of their children's.
    fn leave_versions(&self, plugin: &str, crd: &Value) -> impl Future<Output = Result<()>>;

    /// Rewrites the objects of a CRD that are stored in another version than its present one.
    fn migrate_storage(&self, crd: &Value) -> impl Future<Output = Result<()>>;

    /// Leaves the live CRD with no webhook, serving only the versions of `crd`.
    fn stop_converting(&self, crd: &Value) -> impl Future<Output = Result<()>>;

    fn delete_stored_modules(&self, plugin: &str) -> impl Future<Output = Result<()>>;
}

pub struct Driver<'a, C> {
    cluster: &'a Cluster,
    caller: C,
}

impl<'a, C: Caller> Driver<'a, C> {
    pub fn new(cluster: &'a Cluster, caller: C) -> Self {
        Self { cluster, caller }
    }
}
