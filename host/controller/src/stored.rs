//! Modules stored in the cluster: gzipped, and cut into ConfigMaps in the host's namespace.

use std::io::{Read, Write};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use rehook_core::{
    Digest, Problem,
    digest::fingerprint,
    limits::MAX_MODULE_BYTES,
    live::Live,
    names::{self, HOST_NAMESPACE},
    object::{ApiKind, text_at},
    reason, secret,
};
use serde_json::{Value, json};

use crate::Api;

/// A ConfigMap holds at most 1 MiB.
const PIECE_BYTES: usize = 1_000_000;
const MAX_PIECES: usize = 32;
const DATA_KEY: &str = "module.wasm.gz";
const MODULE_LABEL: &str = "rehook.dev/module";
const PIECES_ANNOTATION: &str = "rehook.dev/pieces";

fn config_maps() -> ApiKind {
    ApiKind::new("v1", "ConfigMap", "configmaps")
}

/// Each plugin has its own copy, so that removing one never takes another's module.
fn module_id(plugin: &str, digest: &Digest) -> String {
    format!("{}-{}", fingerprint(plugin), &digest.hex()[..32])
}

fn piece_name(plugin: &str, digest: &Digest, index: usize) -> String {
    format!("module-{}-{index}", module_id(plugin, digest))
}

/// The manifests that store a module.
pub fn pieces(plugin: &str, wasm: &[u8]) -> Result<Vec<Value>, Problem> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    let packed = encoder.write_all(wasm).and_then(|()| encoder.finish());
    let packed =
        packed.map_err(|error| Problem::new(reason::INVALID_MODULE, format!("compressing the module: {error}")))?;
    let (digest, count) = (Digest::of(wasm), packed.len().div_ceil(PIECE_BYTES));
    if count > MAX_PIECES {
        let message = format!(
            "the module is over {} MB compressed, and a cluster stores at most {MAX_PIECES} MB; push it to a registry",
            count - 1
        );
        return Err(Problem::new(reason::LIMIT_EXCEEDED, message));
    }
    let piece = |(index, bytes): (usize, &[u8])| {
        json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {
                "name": piece_name(plugin, &digest, index),
                "namespace": HOST_NAMESPACE,
                "labels": {
                    names::INSTALLED_FOR_LABEL: names::plugin_id(plugin),
                    MODULE_LABEL: module_id(plugin, &digest),
                },
                "annotations": { PIECES_ANNOTATION: count.to_string() },
            },
            "binaryData": { DATA_KEY: secret::encode(bytes) },
        })
    };
    Ok(packed.chunks(PIECE_BYTES).enumerate().map(piece).collect())
}

/// A stored module, checked against its digest.
pub async fn read(api: &Api, plugin: &str, digest: &Digest) -> Result<Vec<u8>, Problem> {
    let unavailable =
        |why: String| Problem::new(reason::MODULE_UNAVAILABLE, format!("the stored module {digest} {why}"));
    let (mut packed, mut count, mut index) = (Vec::new(), 1, 0);
    while index < count {
        let name = piece_name(plugin, digest, index);
        let piece = api.get(&config_maps(), HOST_NAMESPACE, &name).await;
        let piece = piece.map_err(|error| unavailable(format!("cannot be read: {error}")))?.ok_or_else(|| {
            unavailable(format!("lacks ConfigMap {HOST_NAMESPACE}/{name}; check the digest, or run `rehook install`"))
        })?;
        if index == 0 {
            let declared = text_at(&piece["metadata"]["annotations"][PIECES_ANNOTATION], "").parse();
            count = declared.unwrap_or(1).min(MAX_PIECES);
        }
        packed.extend(secret::decode(&piece["binaryData"][DATA_KEY]).unwrap_or_default());
        index += 1;
    }
    let digest = digest.clone();
    let unpacked = tokio::task::spawn_blocking(move || unpack(&packed, &digest)).await;
    unpacked.map_err(|error| unavailable(format!("cannot be unpacked: {error}")))?
}

fn unpack(packed: &[u8], digest: &Digest) -> Result<Vec<u8>, Problem> {
    let mut wasm = Vec::new();
    GzDecoder::new(packed).take(MAX_MODULE_BYTES as u64 + 1).read_to_end(&mut wasm).map_err(|error| {
        let message =
            format!("the stored module does not match {digest}: it is damaged ({error}); run `rehook install`");
        Problem::new(reason::DIGEST_MISMATCH, message)
    })?;
    if wasm.len() > MAX_MODULE_BYTES {
        let message = format!("the stored module is larger than {} MiB; build a smaller one", MAX_MODULE_BYTES >> 20);
        return Err(Problem::new(reason::LIMIT_EXCEEDED, message));
    }
    digest.verify(&wasm, "the stored module")?;
    Ok(wasm)
}

/// Deletes one of a plugin's stored modules, or all of them.
pub async fn delete(api: &Api, plugin: &str, digest: Option<&Digest>) -> Result<(), Problem> {
    let selector = match digest {
        Some(digest) => format!("{MODULE_LABEL}={}", module_id(plugin, digest)),
        None => format!("{MODULE_LABEL},{}={}", names::INSTALLED_FOR_LABEL, names::plugin_id(plugin)),
    };
    let without_data = |mut piece: Value| {
        piece["binaryData"] = Value::Null;
        Live::new(piece)
    };
    let deleted = async {
        let (pieces, _) =
            api.list(&config_maps(), HOST_NAMESPACE, &[("labelSelector", &selector)], without_data).await?;
        for piece in &pieces {
            api.delete(&config_maps(), piece).await?;
        }
        Ok(())
    };
    deleted.await.map_err(|error: crate::api::ApiError| error.problem("deleting stored modules", reason::DELETE_FAILED))
}
