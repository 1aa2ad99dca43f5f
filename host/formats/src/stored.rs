//! A module as a cluster stores it: gzipped, and cut into ConfigMaps in the host's namespace.

use std::io::{Read, Write};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use rehook_core::{
    Digest, Problem,
    digest::fingerprint,
    names,
    names::HOST_NAMESPACE,
    object::{secret, text_at},
    policy::limits::MAX_MODULE_BYTES,
    reason,
};
use serde_json::{Value, json};

/// A ConfigMap holds at most 1 MiB.
const PIECE_BYTES: usize = 1_000_000;
const MAX_PIECES: usize = 32;
const DATA_KEY: &str = "module.wasm.gz";
pub const MODULE_LABEL: &str = "rehook.dev/module";
const PIECES_ANNOTATION: &str = "rehook.dev/pieces";

/// Each plugin has its own copy, so that removing one never takes another's module.
pub fn module_id(plugin: &str, digest: &Digest) -> String {
    format!("{}-{}", fingerprint(plugin), &digest.hex()[..32])
}

pub fn piece_name(plugin: &str, digest: &Digest, index: usize) -> String {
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

/// A piece under another name, without the marks by which a tool would take it for its own.
pub fn copy_of(piece: &Value, name: &str) -> Value {
    let label = |key: &str| &piece["metadata"]["labels"][key];
    json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {
            "name": name,
            "namespace": HOST_NAMESPACE,
            "labels": { names::INSTALLED_FOR_LABEL: label(names::INSTALLED_FOR_LABEL), MODULE_LABEL: label(MODULE_LABEL) },
            "annotations": { PIECES_ANNOTATION: piece_count(piece).to_string() },
        },
        "binaryData": piece["binaryData"],
    })
}

/// How many pieces there are, as the first one tells.
pub fn piece_count(first: &Value) -> usize {
    text_at(&first["metadata"]["annotations"][PIECES_ANNOTATION], "").parse().unwrap_or(1).clamp(1, MAX_PIECES)
}

pub fn content(piece: &Value) -> Vec<u8> {
    secret::decode(&piece["binaryData"][DATA_KEY]).unwrap_or_default()
}

/// The module that the joined content of its pieces holds, checked against its digest.
pub fn unpack(packed: &[u8], digest: &Digest) -> Result<Vec<u8>, Problem> {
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
