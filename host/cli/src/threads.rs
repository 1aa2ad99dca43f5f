//! How many threads the commands run on, and how those share memory.

use anyhow::{Context, Result};
use tokio::runtime::{Builder, Runtime};

/// Each plugin has its own cap on threads. This one is out of their reach, since at it all would wait in one line.
const MAX_THREADS: usize = 16_384;

pub fn runtime() -> Result<Runtime> {
    // Hooks have threads of their own. One of these keeps an API server busy, and each more costs CPU in wake-ups.
    let io_threads = std::thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).clamp(1, 4));
    hoard_less(io_threads);
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(io_threads).max_blocking_threads(MAX_THREADS).enable_all();
    builder.build().context("cannot start the runtime")
}

/// Left alone, glibc gives each thread a heap, and keeps in them the megabytes that loading a module needs for a moment.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn hoard_less(heaps: usize) {
    const RETURNED_AT_ONCE_BYTES: i32 = 64 << 10;
    // SAFETY: neither call takes a pointer, and no other thread runs yet.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, heaps as i32);
        libc::mallopt(libc::M_MMAP_THRESHOLD, RETURNED_AT_ONCE_BYTES);
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn hoard_less(_heaps: usize) {}
