//! What all of a host's plugins share.

use std::sync::Arc;

use crate::{api::Api, authority::Identity, backends::Backends, monitor::Monitor, revisions::Revisions};

#[derive(Clone)]
pub struct Services {
    /// As the host itself.
    pub api: Api,
    pub backends: Backends,
    pub revisions: Arc<Revisions>,
    /// Passes at a time, for each plugin.
    pub workers: usize,
    pub monitor: Arc<Monitor>,
    /// Absent if the host serves no webhooks.
    pub identity: Option<Identity>,
}
