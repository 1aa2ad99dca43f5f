//! Compiled code on its way into an engine.

use std::io::Write;

use tempfile::NamedTempFile;
use wasmtime::{Engine, Result, component::Component};

use crate::cache::Cache;

pub struct Code {
    bytes: Vec<u8>,
    /// Mapped code costs no private memory, and the kernel can drop the pages of a module that is idle. It is a copy
    /// that loses its name once it is mapped, so the bytes that were checked are the ones that run, whatever befalls
    /// the cache.
    file: Option<NamedTempFile>,
}

impl Code {
    /// # Safety
    /// `bytes` are run as they are, so they must be wasmtime's own output, unaltered.
    pub unsafe fn new(bytes: Vec<u8>, cache: Option<&Cache>) -> Self {
        let file = cache.and_then(|cache| cache.new_file().ok());
        Self { file: file.filter(|file| file.as_file().write_all(&bytes).is_ok()), bytes }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn load(&self, engine: &Engine) -> Result<Component> {
        // SAFETY: the maker vouched for the bytes, and nobody else can write in the file's folder.
        unsafe {
            // A volume that is mounted `noexec` refuses the mapping.
            let mapped = self.file.as_ref().and_then(|file| Component::deserialize_file(engine, file).ok());
            mapped.map_or_else(|| Component::deserialize(engine, &self.bytes), Ok)
        }
    }
}
