//! Manifests and layers of one repository, from the cache where this caller has fetched them before.

use oci_spec::image::{Arch, Descriptor, ImageIndex, ImageManifest, Os};
use rehook_core::{Digest, Problem, reason};

use crate::{cache::Cache, reference::Version, registry::Registry};

const MAX_NESTED_INDEXES: usize = 4;

pub struct Images<'a> {
    pub registry: Registry<'a>,
    pub cache: &'a Cache,
    pub cached_only: bool,
}

impl Images<'_> {
    /// The manifest or index that a tag or digest points at.
    pub async fn resolve(&self, version: &Version) -> Result<(Digest, Vec<u8>), Problem> {
        let known = match version {
            Version::Digest(digest) => Some(digest.clone()),
            Version::Tag(tag) if self.cached_only => {
                self.recall(&format!("tag {tag}")).await.and_then(|text| text.parse().ok())
            }
            Version::Tag(_) => None,
        };
        if let Some(digest) = known
            && let Some(bytes) = self.cached(&digest).await
        {
            return Ok((digest, bytes));
        }
        let bytes = self.online()?.manifest(version).await?;
        if serde_json::from_slice::<ImageIndex>(&bytes).is_err() {
            parse_manifest(&bytes)?;
        }
        let digest = Digest::of(&bytes);
        let bytes = self.keep(&digest, bytes).await;
        if let Version::Tag(tag) = version {
            self.remember(&format!("tag {tag}"), digest.to_string()).await;
        }
        Ok((digest, bytes))
    }

    /// Follows an index to the manifest for linux/amd64, or else to its first. A manifest is returned as it is.
    pub async fn select(&self, mut bytes: Vec<u8>) -> Result<(ImageManifest, Vec<u8>), Problem> {
        for _ in 0..=MAX_NESTED_INDEXES {
            let Ok(index) = serde_json::from_slice::<ImageIndex>(&bytes) else {
                return Ok((parse_manifest(&bytes)?, bytes));
            };
            let preferred = index.manifests().iter().find(|entry| {
                entry.platform().as_ref().is_some_and(|on| *on.os() == Os::Linux && *on.architecture() == Arch::Amd64)
            });
            let entry =
                preferred.or(index.manifests().first()).ok_or_else(|| invalid("the index lists no manifest"))?;
            bytes = self.resolve(&Version::Digest(digest_of(entry)?)).await?.1;
        }
        Err(invalid(&format!("its indexes are nested more than {MAX_NESTED_INDEXES} deep")))
    }

    /// The caller has checked the descriptor's size against its limit.
    pub async fn layer(&self, layer: &Descriptor) -> Result<Vec<u8>, Problem> {
        let digest = digest_of(layer)?;
        match self.cached(&digest).await {
            Some(bytes) if bytes.len() as u64 <= layer.size() => Ok(bytes),
            _ => Ok(self.keep(&digest, self.online()?.blob(&digest, layer.size()).await?).await),
        }
    }

    /// A note that only callers with the same repository and login can see.
    pub async fn recall(&self, topic: &str) -> Option<String> {
        self.cache.note(&format!("{} {topic}", self.registry.viewer)).await
    }

    pub async fn remember(&self, topic: &str, text: String) {
        self.cache.set_note(&format!("{} {topic}", self.registry.viewer), text).await;
    }

    /// Layers need a note of their own, because anyone can write a manifest that lists someone else's layer.
    async fn cached(&self, digest: &Digest) -> Option<Vec<u8>> {
        self.recall(&format!("fetched {digest}")).await?;
        self.cache.content(digest).await
    }

    async fn keep(&self, digest: &Digest, bytes: Vec<u8>) -> Vec<u8> {
        let bytes = self.cache.keep(digest, bytes).await;
        self.remember(&format!("fetched {digest}"), String::new()).await;
        bytes
    }

    pub fn online(&self) -> Result<&Registry<'_>, Problem> {
        if self.cached_only {
            let message = "it is not in the host's cache, and the hook asked for nothing else; let it be pulled once";
            return Err(Problem::new(reason::NOT_FOUND, message));
        }
        Ok(&self.registry)
    }
}

pub fn parse_manifest(bytes: &[u8]) -> Result<ImageManifest, Problem> {
    serde_json::from_slice(bytes).map_err(|_| invalid("the registry sent neither an OCI nor a Docker v2 manifest"))
}

pub fn digest_of(descriptor: &Descriptor) -> Result<Digest, Problem> {
    descriptor.digest().to_string().parse().map_err(|_| invalid("it uses a digest other than SHA-256"))
}

fn invalid(cause: &str) -> Problem {
    Problem::new(reason::INVALID_ARTIFACT, format!("{cause}; check the reference, or push the image again"))
}
