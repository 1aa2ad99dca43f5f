use std::{collections::BTreeMap, fs, io::Write, process::Command};

use anyhow::{Context, Result, ensure};
use rehook_core::Digest;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::{Layer, PASSWORD, Registry, USER};

const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";

impl Registry {
    /// Pushes an image of these layers, lowest first, and returns its manifest's digest.
    pub fn push_image(
        &self,
        repository: &str,
        tag: &str,
        layers: &[Layer],
        annotations: &[(&str, &str)],
    ) -> Result<Digest> {
        let config = Layer::new("application/vnd.oci.image.config.v1+json", r#"{"architecture":"amd64","os":"linux"}"#);
        let layers: Vec<_> = layers.iter().map(|layer| self.push_layer(repository, layer)).collect::<Result<_>>()?;
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": MANIFEST_TYPE,
            "config": self.push_layer(repository, &config)?,
            "layers": layers,
            "annotations": annotations.iter().copied().collect::<BTreeMap<_, _>>(),
        });
        self.push_manifest(repository, tag, &manifest)
    }

    /// Pushes an index of images in the same repository, each given by its Linux architecture and its digest.
    pub fn push_index(&self, repository: &str, tag: &str, images: &[(&str, &Digest)]) -> Result<Digest> {
        let entry = |(architecture, digest): &(&str, &Digest)| {
            Ok(json!({
                "mediaType": MANIFEST_TYPE,
                "digest": digest.to_string(),
                "size": fs::metadata(self.stored_file(digest))?.len(),
                "platform": { "os": "linux", "architecture": architecture },
            }))
        };
        let manifests: Vec<_> = images.iter().map(entry).collect::<Result<_>>()?;
        let index = json!({ "schemaVersion": 2, "mediaType": "application/vnd.oci.image.index.v1+json", "manifests": manifests });
        self.push_manifest(repository, tag, &index)
    }

    /// Pushes any manifest or index that has a `mediaType`.
    pub fn push_manifest(&self, repository: &str, tag: &str, manifest: &Value) -> Result<Digest> {
        let media_type = manifest["mediaType"].as_str().context("the manifest has no mediaType")?;
        let bytes = manifest.to_string().into_bytes();
        self.send("PUT", &format!("/v2/{repository}/manifests/{tag}"), media_type, &bytes)?;
        Ok(Digest::of(&bytes))
    }

    /// Uploads a layer and returns its descriptor.
    pub fn push_layer(&self, repository: &str, layer: &Layer) -> Result<Value> {
        let (binary, digest) = ("application/octet-stream", layer.digest().to_string());
        let headers = self.send("POST", &format!("/v2/{repository}/blobs/uploads/"), binary, &[])?;
        let upload =
            headers.lines().find_map(|line| line.strip_prefix("Location: ")).context("no upload was started")?;
        self.send("PUT", &format!("{upload}&digest={digest}"), binary, &layer.bytes)?;
        let mut descriptor = json!({ "mediaType": layer.media_type, "digest": digest, "size": layer.bytes.len() });
        if !layer.annotations.is_empty() {
            descriptor["annotations"] = layer.annotations.clone().into();
        }
        Ok(descriptor)
    }

    /// Returns the response with its headers.
    fn send(&self, method: &str, path: &str, media_type: &str, body: &[u8]) -> Result<String> {
        let mut file = NamedTempFile::new_in(self.dir.path())?;
        file.write_all(body)?;
        let output = Command::new("curl")
            .args(["--disable", "--silent", "--show-error", "--include", "--fail-with-body", "--noproxy", "*"])
            .args(["--max-time", "120", "--request", method, "--user", &format!("{USER}:{PASSWORD}")])
            .args(["--header", &format!("Content-Type: {media_type}")])
            .args(["--data-binary", &format!("@{}", file.path().display())])
            .arg(format!("http://{}{path}", self.host))
            .output()
            .context("cannot run curl")?;
        let response = String::from_utf8_lossy(&output.stdout).into_owned();
        ensure!(output.status.success(), "{method} {path}: {}{response}", String::from_utf8_lossy(&output.stderr));
        Ok(response)
    }
}
