//! How a sandbox is set up.

use std::{ffi::OsString, path::PathBuf, time::Duration};

use wasmtime::{Config, Strategy};

use crate::{host::LinkCapabilities, memory::MemoryLimit};

#[derive(Clone, Debug)]
pub struct Options {
    /// Created if missing. If other users can write to it, nothing is cached.
    pub cache_dir: PathBuf,
    /// A program, with its arguments, that runs [`compile_worker`](crate::compile_worker).
    pub compile_command: Vec<OsString>,
    pub tier: Tier,
    pub compile_timeout: Duration,
    pub compile_memory_mib: u32,
    /// For all calls and compiles together.
    pub memory: MemoryLimit,
    /// How many calls the instance pool holds. More still run, a little slower.
    pub concurrency: usize,
    pub capabilities: LinkCapabilities,
}

/// Which of wasmtime's compilers runs. Neither can load the other's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    Optimizing,
    /// Compiles several times faster, to slower code.
    Baseline,
}

impl Tier {
    /// The baseline compiler lacks instructions on other processors.
    pub fn quickest() -> Self {
        if cfg!(target_arch = "x86_64") { Self::Baseline } else { Self::Optimizing }
    }

    /// What the time limit is multiplied by, so that a hook which is in time on a host is so here too.
    pub(crate) fn slowness(self) -> u32 {
        if self == Self::Baseline { 2 } else { 1 }
    }

    pub fn config(self) -> Config {
        let mut config = Config::new();
        config.strategy(if self == Self::Baseline { Strategy::Winch } else { Strategy::Cranelift });
        config.epoch_interruption(true).generate_address_map(false).wasm_backtrace_max_frames(32.try_into().ok());
        config
    }
}
