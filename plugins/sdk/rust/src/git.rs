//! Reading from git repositories.

use std::time::Duration;

use crate::{
    Problem,
    host::{HostRepository, whole_seconds},
};

/// A remote repository, from [`Observed::repository`](crate::Observed::repository).
///
/// A problem's reason is `NotGranted`, `InvalidRequest`, `NotFound`, `LoginRefused`, `HostKeyRefused`, `LimitExceeded`
/// or `Unavailable`. A repository that cannot be read is not polled: the hook chooses when to try again.
pub struct Repository(pub(crate) Box<dyn HostRepository>);

impl Repository {
    /// Logs in with a Secret of the parent's namespace, which the hook never sees. A change to it runs the hook again.
    pub fn log_in_with(&self, secret: &str) -> &Self {
        self.0.log_in_with(secret);
        self
    }

    /// Polls the refs at this interval, and runs the hook again when one has moved.
    pub fn refresh_every(&self, interval: Duration) -> &Self {
        self.0.refresh_every(whole_seconds(interval));
        self
    }

    /// The commit of a branch or, failing that, a tag. A full commit id is its own answer, and needs no network.
    pub fn resolve(&self, reference: &str) -> Result<String, Problem> {
        self.0.resolve(reference)
    }
}
