//! How a sandbox is set up.

use std::{ffi::OsString, path::PathBuf, time::Duration};

use crate::{host::LinkCapabilities, memory::MemoryLimit};

#[derive(Clone, Debug)]
pub struct Options {
    /// Created if missing. If other users can write to it, nothing is cached.
    pub cache_dir: PathBuf,
    /// A program, with its arguments, that runs [`compile_worker`](crate::compile_worker).
    pub compile_command: Vec<OsString>,
    pub compile_timeout: Duration,
    pub compile_memory_mib: u32,
    /// For all calls and compiles together.
    pub memory: MemoryLimit,
    /// How many calls the instance pool holds. More still run, a little slower.
    pub concurrency: usize,
    pub capabilities: LinkCapabilities,
}
