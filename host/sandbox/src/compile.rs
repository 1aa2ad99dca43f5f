//! Runs the compile worker, and explains how it ended.

use std::{
    io,
    os::unix::process::ExitStatusExt,
    process::{Output, Stdio},
};

use rehook_core::{Problem, reason};
use tokio::{io::AsyncWriteExt, process::Command};

use crate::{
    Options,
    runtime::Layout,
    wasm::{invalid, quote},
    worker::{Job, REFUSED},
};

/// Each thread adds to the worker's memory, and takes a core from the hooks.
const MAX_THREADS: usize = 4;

/// What the allocator, wasmtime and a failed thread start say when memory runs out.
const OUT_OF_MEMORY: &[&str] = &["memory allocation", "out of memory", "allocate", "ThreadPoolBuildError"];

pub async fn compile(options: &Options, layout: Layout, wasm: &[u8]) -> Result<Vec<u8>, Problem> {
    let Ok(output) = tokio::time::timeout(options.compile_timeout, run_worker(options, layout, wasm)).await else {
        let message = format!(
            "compiling the module took too long (--compile-timeout is {:?}); shrink the module, or raise that limit",
            options.compile_timeout,
        );
        return Err(Problem::new(reason::LIMIT_EXCEEDED, message));
    };
    let output = output.map_err(|error| {
        let message = format!("cannot run the compiler {:?}: {error}", options.compile_command[0]);
        Problem::new(reason::MODULE_UNAVAILABLE, message)
    })?;
    if output.status.success() { Ok(output.stdout) } else { Err(explain(&output, options)) }
}

/// Dropping the future kills the worker.
async fn run_worker(options: &Options, layout: Layout, wasm: &[u8]) -> io::Result<Output> {
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_THREADS));
    let mut child = Command::new(&options.compile_command[0])
        .args(&options.compile_command[1..])
        .env("RAYON_NUM_THREADS", threads.to_string())
        .env("RUST_BACKTRACE", "0")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let wasm_bytes = wasm.len().try_into().map_err(io::Error::other)?;
    let job = Job { layout, memory_mib: options.compile_memory_mib, wasm_bytes };
    // Stays open until the worker has ended, which takes its closing as the parent's death.
    let mut stdin = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let send = async {
        stdin.write_all(&job.encode()).await?;
        stdin.write_all(wasm).await
    };
    // If the worker stops reading, its exit status says more than the broken pipe does.
    let (_, output) = tokio::join!(send, child.wait_with_output());
    output
}

fn explain(output: &Output, options: &Options) -> Problem {
    if output.status.code() == Some(REFUSED.into())
        && let Ok(problem) = serde_json::from_slice(&output.stdout)
    {
        return problem;
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    let signal = output.status.signal();
    // A stack that cannot grow ends in SIGSEGV, with nothing said.
    if OUT_OF_MEMORY.iter().any(|sign| stderr.contains(sign)) || signal == Some(libc::SIGSEGV) {
        let message = format!(
            "compiling the module took too much memory (--compile-memory is {} MiB); \
             shrink the module, or raise that limit",
            options.compile_memory_mib,
        );
        return Problem::new(reason::LIMIT_EXCEEDED, message);
    }
    if matches!(signal, Some(libc::SIGKILL | libc::SIGTERM | libc::SIGINT)) {
        let message = format!(
            "the compiler was stopped from outside ({}); if memory ran out, give the host room for --compile-memory",
            output.status,
        );
        return Problem::new(reason::MODULE_UNAVAILABLE, message);
    }
    invalid(format!("the compiler failed on the module ({}): {}", output.status, quote(&stderr.trim())))
}
