//! Where a hook runs.

use std::sync::Arc;

use futures::future::BoxFuture;
use jiff::Timestamp;
use rehook_core::{
    Problem,
    key::HostKey,
    object::{ApiKind, ObjectId, live::Live},
    policy::grants::Grants,
};

use crate::{
    capability::Reader,
    hooks::{Call, Hook},
};

/// All that differs between a call in the host and one on files.
pub trait Environment: Sync {
    fn plugin(&self) -> &str;

    fn server_version(&self) -> Arc<str>;

    /// What the result is checked against.
    fn grants(&self) -> &Grants;

    /// Absent outside a cluster, where nothing is secret or forged.
    fn key(&self) -> Option<&HostKey> {
        None
    }

    /// The time that an admission hook sees.
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    /// A reader for one call.
    fn reader(&self, parent: &ObjectId) -> Reader;

    /// The parent in another version of a kind that the module does not convert.
    fn convert<'a>(&'a self, parent: &'a ObjectId, kind: &'a ApiKind) -> BoxFuture<'a, Result<Live, Problem>>;

    /// Runs a call where it may block the thread.
    fn run(&self, hook: Hook, call: Box<dyn FnOnce() -> Call + Send>) -> BoxFuture<'_, Result<Call, Problem>>;
}
