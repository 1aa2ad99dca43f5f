//! Publishes a module in the CNCF Wasm OCI artifact layout.

use oci_spec::image::ANNOTATION_TITLE;
use rehook_core::{Digest, Problem, policy::limits::MAX_MODULE_BYTES, reason};
use reqwest::{
    Method, Request,
    header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderValue},
};
use serde_json::{Value, json};
use wasmparser::{Parser, Payload};

use crate::{
    Pinned, Remote,
    http::location,
    module::{WASM_LAYER_TYPE, too_large},
    reference::{Reference, Version},
    registry::Registry,
};

const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
/// The layout requires a time. A fixed one gives the same module the same manifest, so its signatures stay valid.
const CREATED: &str = "1970-01-01T00:00:00Z";

impl Remote {
    /// Uploads a module to the tag of an `oci://` URL. Mirrors are for reading, and play no part.
    pub async fn push(&self, url: &str, wasm: Vec<u8>, docker_configs: &[Vec<u8>]) -> Result<Pinned, Problem> {
        let reference = Reference::url(url)?;
        let pushed = self.publish(&reference, wasm, docker_configs).await;
        pushed.map_err(|problem| problem.about(format_args!("pushing to oci://{reference}")))
    }

    async fn publish(
        &self,
        reference: &Reference,
        wasm: Vec<u8>,
        docker_configs: &[Vec<u8>],
    ) -> Result<Pinned, Problem> {
        let Version::Tag(tag) = &reference.version else {
            return Err(Problem::new(reason::INVALID_REQUEST, "a digest cannot be chosen; name a tag"));
        };
        if wasm.len() > MAX_MODULE_BYTES {
            return Err(too_large());
        }
        let digest = Digest::of(&wasm);
        let config = config(&wasm, &digest)?.to_string();
        let registry = Registry::writer(self, &reference.repository, docker_configs)?;
        let config = upload(&registry, CONFIG_TYPE, config.as_bytes()).await?;
        let mut layer = upload(&registry, WASM_LAYER_TYPE, &wasm).await?;
        // Generic clients save a layer only if it has a file name.
        let name = reference.repository.path.rsplit('/').next().unwrap_or_default();
        layer["annotations"] = json!({ ANNOTATION_TITLE: format!("{name}.wasm") });
        let manifest = json!({ "schemaVersion": 2, "mediaType": MANIFEST_TYPE, "config": config, "layers": [layer] });
        let manifest = manifest.to_string().into_bytes();
        let request = registry.request(Method::PUT, &format!("manifests/{tag}"));
        registry.send(with_body(request, MANIFEST_TYPE, &manifest)).await?;
        Ok(Pinned::new(&reference.repository, &Digest::of(&manifest), digest, wasm))
    }
}

fn config(wasm: &[u8], digest: &Digest) -> Result<Value, Problem> {
    let interfaces = interfaces(wasm).map_err(|error| {
        Problem::new(
            reason::INVALID_MODULE,
            format!("this is not WebAssembly ({}); push a built plugin", error.message()),
        )
    })?;
    let mut config =
        json!({ "created": CREATED, "architecture": "wasm", "os": "wasip1", "layerDigests": [digest.to_string()] });
    if Parser::is_component(wasm) {
        config["os"] = json!("wasip2");
        config["component"] = interfaces;
    }
    Ok(config)
}

/// What the outermost component imports and exports.
fn interfaces(wasm: &[u8]) -> wasmparser::Result<Value> {
    let (mut imports, mut exports, mut depth) = (Vec::new(), Vec::new(), 0);
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(section) if depth == 1 => {
                for import in section {
                    imports.push(import?.name.name);
                }
            }
            Payload::ComponentExportSection(section) if depth == 1 => {
                for export in section {
                    exports.push(export?.name.name);
                }
            }
            _ => {}
        }
    }
    Ok(json!({ "imports": imports, "exports": exports }))
}

/// Uploads a blob unless the registry has it, and returns its descriptor.
async fn upload(registry: &Registry<'_>, media_type: &str, bytes: &[u8]) -> Result<Value, Problem> {
    let digest = Digest::of(bytes).to_string();
    match registry.send(registry.request(Method::HEAD, &format!("blobs/{digest}"))).await {
        Ok(_) => {}
        Err(problem) if problem.reason == reason::LOGIN_REFUSED => return Err(problem),
        Err(_) => {
            let binary = "application/octet-stream";
            let started =
                registry.send(with_body(registry.request(Method::POST, "blobs/uploads/"), binary, &[])).await?;
            let mut target = location(&started).ok_or_else(|| {
                Problem::new(reason::UNAVAILABLE, "the registry did not say where to upload; check the server")
            })?;
            target.query_pairs_mut().append_pair("digest", &digest);
            registry.send(with_body(Request::new(Method::PUT, target), binary, bytes)).await?;
        }
    }
    Ok(json!({ "mediaType": media_type, "digest": digest, "size": bytes.len() }))
}

fn with_body(mut request: Request, media_type: &'static str, bytes: &[u8]) -> Request {
    request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    request.headers_mut().insert(CONTENT_LENGTH, bytes.len().into());
    *request.body_mut() = Some(bytes.to_vec().into());
    request
}
