//! Compiled code on its way into an engine.

use std::{
    fs::File,
    io::{self, Write},
    os::{fd::AsRawFd, unix::fs::FileExt},
    sync::Arc,
};

use rehook_core::Problem;
use wasmtime::{Engine, Result, component::Component};

use crate::runtime::Runtime;

pub struct Code(Place);

enum Place {
    /// Mapped code costs no private memory, and the kernel can drop the pages of a module that is idle. It is a copy
    /// with no name, so the bytes that were checked are the ones that run, whatever befalls the cache.
    File(File),
    Memory(Vec<u8>),
}

impl Code {
    /// # Safety
    /// What `write` gives is run as it is, so it must be wasmtime's own output, unaltered. Nobody else may be
    /// able to open `nameless`.
    pub unsafe fn new(nameless: Option<File>, write: impl Fn(&mut dyn Write) -> io::Result<()>) -> io::Result<Self> {
        if let Some(mut file) = nameless
            && write(&mut file).is_ok()
        {
            return Ok(Self(Place::File(file)));
        }
        let mut bytes = Vec::new();
        write(&mut bytes).map(|()| Self(Place::Memory(bytes)))
    }

    pub fn load(&self, engine: &Engine) -> Result<Component> {
        // SAFETY: the maker vouched for the bytes, and nobody else can open the file.
        unsafe {
            match &self.0 {
                Place::Memory(bytes) => Component::deserialize(engine, bytes),
                // A volume that is mounted `noexec` refuses the mapping.
                Place::File(file) => Component::deserialize_file(engine, format!("/proc/self/fd/{}", file.as_raw_fd()))
                    .or_else(|_| Component::deserialize(engine, read_whole(file)?)),
            }
        }
    }
}

fn read_whole(file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; file.metadata()?.len() as usize];
    file.read_exact_at(&mut bytes, 0).map(|()| bytes)
}

/// What compiled code can be loaded as.
pub(crate) trait Loadable: Sized + Send + 'static {
    /// The outer error means that this engine cannot run the code; the inner, that it is of another world.
    fn from_compiled(runtime: &Arc<Runtime>, code: &Code) -> wasmtime::Result<Result<Self, Problem>>;
}
