//! Pulls the parts of artifacts, and keeps them in a cache on disk.

use std::{any::Any, path::Path, sync::Arc};

use oci_spec::image::{Descriptor, ImageManifest};
use rehook_core::{Digest, Problem, reason};
use rehook_engine::capability::Capability;
use rehook_formats::{
    archive::{self, Found},
    reference::Reference,
};
use rehook_sources::{
    Remote, blocking, cache::Cache, images::Images, keyed_semaphore::KeyedSemaphore, registry::Registry,
};
use serde_json::{Value, json};

const ARTIFACT_CACHE_BYTES: u64 = 1 << 30;
/// For one plugin and one registry. Each may hold a layer in memory, and a thread to unpack it.
const ARTIFACT_READS_AT_ONCE: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum ArtifactPart {
    #[default]
    Digest,
    Manifest,
    Layer(String),
    File {
        layer: Option<String>,
        path: String,
    },
    /// Of the repository, as a JSON list. So are the repositories below it.
    Tags,
    Repositories,
}

#[derive(Clone)]
pub struct ArtifactRequest {
    /// Whose slots the work takes.
    pub plugin: String,
    pub reference: String,
    pub part: ArtifactPart,
    pub cached_only: bool,
    pub docker_configs: Vec<Vec<u8>>,
    /// The plugin's grant: `host`, `host:port`, `*.domain` or `*`.
    pub registries: Vec<String>,
    pub limit_mib: u32,
}

pub struct Oci {
    remote: Arc<Remote>,
    /// Apart from that of modules, so that no hook's reads can evict a module that a restart will need.
    cache: Cache,
    slots: KeyedSemaphore,
}

impl Capability for Oci {
    fn connect(self: Arc<Self>, _: &Value) -> Result<Arc<dyn Any + Send + Sync>, Problem> {
        Ok(self)
    }
}

impl Oci {
    pub fn new(remote: Arc<Remote>, cache_dir: &Path) -> Self {
        let cache = Cache::new(cache_dir.join("artifacts"), ARTIFACT_CACHE_BYTES);
        Self { remote, cache, slots: KeyedSemaphore::new(ARTIFACT_READS_AT_ONCE) }
    }

    pub async fn read(&self, request: ArtifactRequest) -> Result<Option<Vec<u8>>, Problem> {
        let reference = Reference::image(&request.reference)?;
        let _slot = self.slots.acquire(format!("{} {}", request.plugin, reference.repository.registry)).await;
        let is_list = matches!(request.part, ArtifactPart::Tags | ArtifactPart::Repositories);
        self.read_part(&reference, request).await.map_err(|mut problem| {
            // The contract has one reason for all that is wrong with an artifact.
            if problem.reason == reason::DIGEST_MISMATCH {
                problem.reason = reason::INVALID_ARTIFACT.to_owned();
            }
            if is_list { problem.about(&reference.repository) } else { problem.about(&reference) }
        })
    }

    async fn read_part(&self, reference: &Reference, request: ArtifactRequest) -> Result<Option<Vec<u8>>, Problem> {
        let ArtifactRequest { part, cached_only, docker_configs, registries, limit_mib, .. } = request;
        let registry = Registry::reader(&self.remote, &reference.repository, &docker_configs, Some(registries))?;
        let images = Images { registry, cache: &self.cache, cached_only };
        let manifest = async || images.select(images.resolve(&reference.version).await?.1).await;
        match part {
            ArtifactPart::Tags => Ok(Some(json!(images.online()?.tags().await?).to_string().into_bytes())),
            ArtifactPart::Repositories => {
                Ok(Some(json!(images.online()?.repositories().await?).to_string().into_bytes()))
            }
            ArtifactPart::Digest => Ok(Some(images.resolve(&reference.version).await?.0.to_string().into_bytes())),
            ArtifactPart::Manifest => Ok(Some(manifest().await?.1)),
            ArtifactPart::Layer(digest) => {
                let (manifest, _) = manifest().await?;
                Ok(Some(layer_within(&images, listed(&manifest, &digest)?, limit_mib).await?))
            }
            ArtifactPart::File { layer, path } => {
                let (manifest, _) = manifest().await?;
                let layers = match layer {
                    Some(digest) => vec![listed(&manifest, &digest)?],
                    None => manifest
                        .layers()
                        .iter()
                        .filter(|layer| layer.media_type().to_string().contains("tar"))
                        .collect(),
                };
                topmost_file(&images, layers, &path, limit_mib).await
            }
        }
    }
}

fn listed<'a>(manifest: &'a ImageManifest, digest: &str) -> Result<&'a Descriptor, Problem> {
    let digest = digest.parse::<Digest>()?.to_string();
    manifest.layers().iter().find(|layer| layer.digest().to_string() == digest).ok_or_else(|| {
        Problem::new(reason::NOT_FOUND, format!("its manifest lists no layer {digest}; use a digest from the manifest"))
    })
}

async fn layer_within(images: &Images<'_>, layer: &Descriptor, limit_mib: u32) -> Result<Vec<u8>, Problem> {
    if layer.size() > u64::from(limit_mib) << 20 {
        return Err(archive::over_limit(&format!("the layer {} has", layer.digest()), limit_mib));
    }
    images.layer(layer).await
}

/// Goes from the top down, so layers below the answer are never fetched.
async fn topmost_file(
    images: &Images<'_>,
    layers: Vec<&Descriptor>,
    path: &str,
    limit_mib: u32,
) -> Result<Option<Vec<u8>>, Problem> {
    for layer in layers.into_iter().rev() {
        let (bytes, wanted) = (layer_within(images, layer, limit_mib).await?, path.to_owned());
        let found = blocking(move || archive::find(&bytes, &wanted, limit_mib)).await;
        match found.map_err(|problem| problem.about(format_args!("the layer {}", layer.digest())))? {
            Found::File(bytes) => return Ok(Some(bytes)),
            Found::Hidden => break,
            Found::Nothing => {}
            Found::Link => {
                let message =
                    format!("{path:?} is or leads through a link, and links are not followed; ask for its target");
                return Err(Problem::new(reason::INVALID_ARTIFACT, message));
            }
        }
    }
    Ok(None)
}
