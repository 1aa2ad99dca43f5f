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
    runtime::{Layout, Runtime},
    wasm::{invalid, quote},
    worker::{Job, REFUSED},
};

/// Each thread adds to the worker's memory, and takes a core from the hooks.
const MAX_THREADS: usize = 4;

/// What the allocator, wasmtime and a failed thread start say when memory runs out.
const OUT_OF_MEMORY: &[&str] = &["memory allocation", "out of memory", "allocate", "ThreadPoolBuildError"];

/// What a compile is first given: this much, and [`MIB_PER_WASM_MIB`].
const BASE_MIB: u32 = 128;
const MIB_PER_WASM_MIB: u32 = 32;

/// The worker may use no more than it has reserved. If that is too little, it gets all that it may have.
pub async fn compile(options: &Options, runtime: &Runtime, wasm: &[u8]) -> Result<Vec<u8>, Problem> {
    let most = options.compile_memory_mib.min(runtime.memory.ceiling_mib());
    let mut mib = most.min(BASE_MIB + MIB_PER_WASM_MIB * wasm.len().div_ceil(1 << 20) as u32);
    loop {
        let _share = runtime.memory.reserve(mib).await;
        let output = run_in_time(options, runtime.layout, mib, wasm).await?;
        match is_out_of_memory(&output) {
            false if output.status.success() => return Ok(output.stdout),
            false => return Err(explain(&output)),
            true if mib < most => mib = most,
            true if most < options.compile_memory_mib => return Err(runtime.memory.exceeded("compiling the module")),
            true => {
                let message = format!(
                    "compiling the module took too much memory (--compile-memory is {most} MiB); \
                     shrink the module, or raise that limit",
                );
                return Err(Problem::new(reason::LIMIT_EXCEEDED, message));
            }
        }
        tracing::debug!(mib, "compiling again, with more memory");
    }
}

async fn run_in_time(options: &Options, layout: Layout, memory_mib: u32, wasm: &[u8]) -> Result<Output, Problem> {
    let Ok(output) = tokio::time::timeout(options.compile_timeout, run_worker(options, layout, memory_mib, wasm)).await
    else {
        let message = format!(
            "compiling the module took too long (--compile-timeout is {:?}); shrink the module, or raise that limit",
            options.compile_timeout,
        );
        return Err(Problem::new(reason::LIMIT_EXCEEDED, message));
    };
    output.map_err(|error| {
        let message = format!("cannot run the compiler {:?}: {error}", options.compile_command[0]);
        Problem::new(reason::MODULE_UNAVAILABLE, message)
    })
}

/// Dropping the future kills the worker.
async fn run_worker(options: &Options, layout: Layout, memory_mib: u32, wasm: &[u8]) -> io::Result<Output> {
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
    let job = Job { layout, tier: options.tier, memory_mib, wasm_bytes };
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

fn is_out_of_memory(output: &Output) -> bool {
    let stderr = String::from_utf8_lossy(&output.stderr);
    // A stack that cannot grow ends in SIGSEGV, with nothing said.
    output.status.signal() == Some(libc::SIGSEGV)
        || (!output.status.success() && OUT_OF_MEMORY.iter().any(|sign| stderr.contains(sign)))
}

fn explain(output: &Output) -> Problem {
    if output.status.code() == Some(REFUSED.into())
        && let Ok(problem) = serde_json::from_slice(&output.stdout)
    {
        return problem;
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    let signal = output.status.signal();
    if matches!(signal, Some(libc::SIGKILL | libc::SIGTERM | libc::SIGINT)) {
        let message = format!(
            "the compiler was stopped from outside ({}); if memory ran out, lower --memory-budget",
            output.status,
        );
        return Problem::new(reason::MODULE_UNAVAILABLE, message);
    }
    invalid(format!("the compiler failed on the module ({}): {}", output.status, quote(&stderr.trim())))
}
