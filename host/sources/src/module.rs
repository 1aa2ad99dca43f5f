//! Fetches plugin modules, under the host's policy.

use oci_spec::image::{Descriptor, ImageManifest};
use rehook_core::{Digest, Problem, policy::limits::MAX_MODULE_BYTES, reason};
use rehook_engine::module::ModuleRequest;
use reqwest::{Method, Request};
use url::Url;

use crate::{
    Remote, blocking,
    http::successful,
    images::{Images, digest_of},
    network::Reach,
    policy::public_form,
    reference::{Reference, Repository, Version},
    registry::Registry,
    signature,
};

pub const WASM_LAYER_TYPE: &str = "application/wasm";
/// Tools that predate the CNCF layout use these.
const OLDER_LAYER_TYPES: [&str; 2] =
    ["application/vnd.wasm.content.layer.v1+wasm", "application/vnd.module.wasm.content.layer.v1+wasm"];

/// A module in a registry, named so that it cannot change.
pub struct Pinned {
    /// `oci://host/repository@sha256:…`, with the manifest's digest.
    pub url: String,
    /// Of the Wasm itself.
    pub digest: Digest,
    pub wasm: Vec<u8>,
}

impl Pinned {
    pub(crate) fn new(repository: &Repository, manifest: &Digest, digest: Digest, wasm: Vec<u8>) -> Self {
        Self { url: format!("oci://{repository}@{manifest}"), digest, wasm }
    }
}

impl Remote {
    /// Resolves an `oci://` URL once, and fetches the module that it points at now.
    pub async fn pin(&self, url: &str, docker_configs: &[Vec<u8>]) -> Result<Pinned, Problem> {
        self.pull(url, docker_configs, None).await
    }

    pub(crate) async fn fetch_module(&self, request: ModuleRequest) -> Result<Vec<u8>, Problem> {
        match Url::parse(&request.url) {
            _ if request.url.starts_with("oci://") => {
                Ok(self.pull(&request.url, &request.docker_configs, Some(&request.digest)).await?.wasm)
            }
            Ok(url) if url.scheme() == "https" => {
                self.download(&url, request.digest).await.map_err(|problem| problem.about(public_form(&url)))
            }
            _ => {
                Err(Problem::new(reason::INVALID_REQUEST, "the module's URL is not valid; write oci://… or https://…"))
            }
        }
    }

    /// Refuses a source that cannot carry a signature, if one is required.
    pub(crate) fn permit_unsigned(&self) -> Result<(), Problem> {
        if self.keys.is_empty() {
            return Ok(());
        }
        let message = "the host requires a cosign signature, which only a module in a registry can have; \
            `rehook push` it, sign it, and install it from oci://";
        Err(Problem::new(reason::SIGNATURE_REFUSED, message))
    }

    async fn pull(&self, url: &str, docker_configs: &[Vec<u8>], expected: Option<&Digest>) -> Result<Pinned, Problem> {
        let reference = Reference::url(url)?;
        let pulled = async {
            self.allowed.permit_repository(&reference.repository)?;
            let registry = Registry::reader(self, &reference.repository, docker_configs, None)?;
            let images = Images { registry, cache: &self.modules, cached_only: false };
            // A tag that once led to this module is not asked again, so neither an outage nor a move disturbs it.
            if let (Version::Tag(_), Some(digest)) = (&reference.version, expected)
                && let Some(Ok(manifest)) = images.recall(&pin_topic(&reference, digest)).await.map(|text| text.parse())
            {
                match self.pull_version(&images, &reference, &Version::Digest(manifest), expected).await {
                    Err(problem) if problem.reason != reason::UNAVAILABLE => {}
                    outcome => return outcome,
                }
            }
            self.pull_version(&images, &reference, &reference.version, expected).await
        };
        pulled.await.map_err(|problem| problem.about(format_args!("oci://{reference}")))
    }

    async fn pull_version(
        &self,
        images: &Images<'_>,
        reference: &Reference,
        version: &Version,
        expected: Option<&Digest>,
    ) -> Result<Pinned, Problem> {
        let (manifest_digest, top) = images.resolve(version).await?;
        let (manifest, _) = images.select(top).await?;
        let layer = wasm_layer(&manifest)?;
        let digest = digest_of(layer)?;
        if let Some(expected) = expected.filter(|expected| **expected != digest) {
            let remedy = match version {
                Version::Tag(_) => {
                    "the tag moved, or the digest is wrong; install it again to pin what the tag holds now"
                }
                Version::Digest(_) => "correct the digest or the URL",
            };
            let message = format!("it holds the module {digest}, not {expected}: {remedy}");
            return Err(Problem::new(reason::DIGEST_MISMATCH, message));
        }
        if layer.size() > MAX_MODULE_BYTES as u64 {
            return Err(too_large());
        }
        if !self.keys.is_empty() {
            signature::require(&self.keys, images, &manifest_digest).await?;
        }
        let wasm = images.layer(layer).await?;
        images.remember(&pin_topic(reference, &digest), manifest_digest.to_string()).await;
        Ok(Pinned::new(&reference.repository, &manifest_digest, digest, wasm))
    }

    async fn download(&self, url: &Url, digest: Digest) -> Result<Vec<u8>, Problem> {
        if !url.username().is_empty() || url.password().is_some() {
            let message = "a module's URL may not hold a login; put a private module in a registry, with a pull secret";
            return Err(Problem::new(reason::INVALID_REQUEST, message));
        }
        self.allowed.permit_url(url)?;
        self.permit_unsigned()?;
        // Without this note, naming an allowed URL would be enough to run any module that is in the cache.
        let served_here = format!("download {url} {digest}");
        if self.modules.note(&served_here).await.is_some()
            && let Some(wasm) = self.modules.content(&digest).await
        {
            return Ok(wasm);
        }
        let fetch = self.transport.begin(Reach::Anywhere);
        let response = successful(fetch.send(Request::new(Method::GET, url.clone())).await?)?;
        let wasm = fetch.read(response, MAX_MODULE_BYTES as u64).await?.ok_or_else(too_large)?;
        let expected = digest.clone();
        let wasm = blocking(move || expected.verify(&wasm, "the download").map(|()| wasm)).await?;
        let wasm = self.modules.keep(&digest, wasm).await;
        self.modules.set_note(&served_here, String::new()).await;
        Ok(wasm)
    }
}

fn pin_topic(reference: &Reference, module: &Digest) -> String {
    format!("pin {} {module}", reference.version)
}

fn wasm_layer(manifest: &ImageManifest) -> Result<&Descriptor, Problem> {
    let is_wasm = |layer: &&Descriptor| {
        let media_type = layer.media_type().to_string();
        media_type == WASM_LAYER_TYPE || OLDER_LAYER_TYPES.contains(&media_type.as_str())
    };
    match manifest.layers().iter().filter(is_wasm).collect::<Vec<_>>()[..] {
        [layer] => Ok(layer),
        ref layers => {
            let message = format!(
                "it has {} layers of type {WASM_LAYER_TYPE}, not one; publish it with `rehook push`",
                layers.len()
            );
            Err(Problem::new(reason::INVALID_ARTIFACT, message))
        }
    }
}

pub fn too_large() -> Problem {
    let message = format!("the module is larger than {} MiB; build a smaller one", MAX_MODULE_BYTES >> 20);
    Problem::new(reason::LIMIT_EXCEEDED, message)
}
