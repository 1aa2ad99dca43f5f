use std::io::Write;

use anyhow::Result;
use flate2::{Compression, write::GzEncoder};
use rehook_core::Digest;
use serde_json::{Map, Value};

/// One layer of an image.
#[derive(Clone, Debug)]
pub struct Layer {
    pub media_type: String,
    pub bytes: Vec<u8>,
    pub annotations: Map<String, Value>,
}

impl Layer {
    pub fn new(media_type: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self { media_type: media_type.to_owned(), bytes: bytes.into(), annotations: Map::new() }
    }

    /// A plain tar of paths and contents. Each path, of under 100 bytes, is stored exactly as given.
    pub fn tar(files: &[(&str, &[u8])]) -> Result<Self> {
        let mut archive = tar::Builder::new(Vec::new());
        for (path, content) in files {
            let mut header = tar::Header::new_gnu();
            (&mut header.as_old_mut().name[..]).write_all(path.as_bytes())?;
            header.set_size(content.len() as u64);
            header.set_mode(0o644);
            header.set_cksum();
            archive.append(&header, *content)?;
        }
        Ok(Self::new("application/vnd.oci.image.layer.v1.tar", archive.into_inner()?))
    }

    pub fn tar_gz(files: &[(&str, &[u8])]) -> Result<Self> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&Self::tar(files)?.bytes)?;
        Ok(Self::new("application/vnd.oci.image.layer.v1.tar+gzip", encoder.finish()?))
    }

    pub fn annotated(mut self, key: &str, value: &str) -> Self {
        self.annotations.insert(key.to_owned(), value.into());
        self
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.bytes)
    }
}
