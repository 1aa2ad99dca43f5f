//! Compiled code on its way into an engine.

use std::{fs::File, io::Write, os::fd::AsRawFd, sync::Arc};

use rehook_core::Problem;
use wasmtime::{Engine, Result, component::Component};

use crate::{cache::Cache, runtime::Runtime};

pub struct Code {
    bytes: Vec<u8>,
    /// Mapped code costs no private memory, and the kernel can drop the pages of a module that is idle. It is a copy
    /// with no name, so the bytes that were checked are the ones that run, whatever befalls
    /// the cache.
    file: Option<File>,
}

impl Code {
    /// # Safety
    /// `bytes` are run as they are, so they must be wasmtime's own output, unaltered.
    pub unsafe fn new(bytes: Vec<u8>, cache: Option<&Cache>) -> Self {
        let file = cache.and_then(|cache| cache.nameless_file().ok());
        Self { file: file.filter(|mut file| file.write_all(&bytes).is_ok()), bytes }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn load(&self, engine: &Engine) -> Result<Component> {
        // SAFETY: the maker vouched for the bytes, and nobody else can open the file.
        unsafe {
            // A volume that is mounted `noexec` refuses the mapping.
            let path = self.file.as_ref().map(|file| format!("/proc/self/fd/{}", file.as_raw_fd()));
            let mapped = path.and_then(|path| Component::deserialize_file(engine, path).ok());
            mapped.map_or_else(|| Component::deserialize(engine, &self.bytes), Ok)
        }
    }
}

/// What compiled code can be loaded as.
pub(crate) trait Loadable: Sized + Send + 'static {
    /// The outer error means that this engine cannot run the code; the inner, that it is of another world.
    fn from_compiled(runtime: &Arc<Runtime>, code: &Code) -> wasmtime::Result<Result<Self, Problem>>;
}
