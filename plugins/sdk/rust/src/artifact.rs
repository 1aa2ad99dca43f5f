//! Reading from OCI registries.

use std::time::Duration;

use serde::de::DeserializeOwned;

use crate::{
    Problem,
    host::{HostArtifact, whole_seconds},
    json::parse,
};

/// An image or other artifact, from [`Observed::artifact`](crate::Observed::artifact).
///
/// A problem's reason is `NotGranted`, `InvalidRequest`, `NotFound`, `LoginRefused`, `LimitExceeded`,
/// `InvalidArtifact` or `Unavailable`.
pub struct Artifact(pub(crate) Box<dyn HostArtifact>);

impl Artifact {
    /// Logs in with a pull secret, which the hook never sees. The first that has the registry is used.
    /// The namespace defaults to the parent's.
    pub fn log_in_with(&self, namespace: Option<&str>, secret: &str) -> &Self {
        self.0.log_in_with(namespace, secret);
        self
    }

    /// Resolves the tag again at this interval, and runs the hook with the answer.
    pub fn refresh_every(&self, interval: Duration) -> &Self {
        self.0.refresh_every(whole_seconds(interval));
        self
    }

    /// Answers from the host's cache or not at all.
    pub fn cached_only(&self) -> &Self {
        self.0.cached_only();
        self
    }

    /// The digest that the reference points at, such as `sha256:…`.
    pub fn digest(&self) -> Result<String, Problem> {
        self.0.digest()
    }

    /// The image manifest. For an index, the one for linux/amd64, or else the first.
    pub fn manifest<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        parse(&self.0.manifest()?)
            .map_err(|cause| Problem::new("InvalidArtifact", format!("correct the image's manifest: {cause}")))
    }

    /// The bytes of a layer, as stored.
    pub fn layer(&self, digest: &str) -> Result<Vec<u8>, Problem> {
        self.0.layer(digest)
    }

    /// The tags of the reference's repository, sorted. The reference's own tag or digest plays no part.
    pub fn tags(&self) -> Result<Vec<String>, Problem> {
        self.0.tags()
    }

    /// The repositories below the reference's, sorted, each by its path from there.
    pub fn repositories(&self) -> Result<Vec<String>, Problem> {
        self.0.repositories()
    }

    /// A file from all layers, flattened.
    pub fn file(&self, path: &str) -> Result<Option<Vec<u8>>, Problem> {
        self.0.file(None, path)
    }

    /// A file from one tar layer.
    pub fn file_in_layer(&self, digest: &str, path: &str) -> Result<Option<Vec<u8>>, Problem> {
        self.0.file(Some(digest), path)
    }
}
