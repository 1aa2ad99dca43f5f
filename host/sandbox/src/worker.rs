//! The child process that compiles one module.
//!
//! Standard input carries a [`Job`] and then the Wasm. Standard output carries the compiled code or, with the exit
//! code [`REFUSED`], a problem as JSON.

use std::{
    io::{self, Read, Write},
    process::ExitCode,
};

use rehook_core::Problem;
use wasmtime::{Engine, OutOfMemory};

use crate::{
    budget::mib,
    options::Tier,
    runtime::Layout,
    wasm::{componentize, invalid, quote},
};

pub const REFUSED: u8 = 65;

pub struct Job {
    pub layout: Layout,
    pub tier: Tier,
    pub memory_mib: u32,
    pub wasm_bytes: u32,
}

impl Job {
    pub fn encode(&self) -> Vec<u8> {
        [self.layout as u32, self.tier as u32, self.memory_mib, self.wasm_bytes].map(u32::to_le_bytes).concat()
    }

    fn read(input: &mut impl Read) -> io::Result<Self> {
        let mut number = || {
            let mut bytes = [0; 4];
            input.read_exact(&mut bytes).map(|()| u32::from_le_bytes(bytes))
        };
        let layout = if number()? == Layout::Compact as u32 { Layout::Compact } else { Layout::Reserved };
        let tier = if number()? == Tier::Baseline as u32 { Tier::Baseline } else { Tier::Optimizing };
        Ok(Self { layout, tier, memory_mib: number()?, wasm_bytes: number()? })
    }
}

/// The `main` of the process that [`Options::compile_command`](crate::Options::compile_command) starts.
pub fn compile_worker() -> ExitCode {
    work().unwrap_or_else(|error| {
        eprintln!("{error:#}");
        ExitCode::FAILURE
    })
}

fn work() -> anyhow::Result<ExitCode> {
    let job = Job::read(&mut io::stdin())?;
    let mut wasm = vec![0; job.wasm_bytes as usize];
    io::stdin().read_exact(&mut wasm)?;
    // The parent holds the pipe open, so its end means that the parent has died.
    std::thread::Builder::new().spawn(|| {
        io::copy(&mut io::stdin(), &mut io::sink()).ok();
        std::process::exit(1)
    })?;
    let engine = Engine::new(&job.layout.config(job.tier))?;
    limit_memory(job.memory_mib)?;

    let (answer, code) = match compile(&engine, &wasm)? {
        Ok(compiled) => (compiled, ExitCode::SUCCESS),
        Err(problem) => (serde_json::to_vec(&problem)?, ExitCode::from(REFUSED)),
    };
    let mut stdout = io::stdout().lock();
    stdout.write_all(&answer)?;
    stdout.flush()?;
    Ok(code)
}

fn compile(engine: &Engine, wasm: &[u8]) -> anyhow::Result<Result<Vec<u8>, Problem>> {
    match componentize(wasm).map(|component| engine.precompile_component(&component)) {
        Ok(Ok(compiled)) => Ok(Ok(compiled)),
        Ok(Err(error)) if error.is::<OutOfMemory>() => anyhow::bail!("out of memory"),
        Ok(Err(error)) => Ok(Err(invalid(format!("the module does not compile: {}; build it again", quote(&error))))),
        Err(problem) => Ok(Err(problem)),
    }
}

/// Also turns off core dumps, since reaching the limit aborts the process.
fn limit_memory(memory_mib: u32) -> io::Result<()> {
    for (resource, bytes) in [(libc::RLIMIT_DATA, mib(memory_mib)), (libc::RLIMIT_CORE, 0)] {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: both calls get a valid `rlimit`.
        let failed = unsafe {
            libc::getrlimit(resource, &mut limit) != 0 || {
                limit.rlim_cur = limit.rlim_max.min(bytes as libc::rlim_t);
                libc::setrlimit(resource, &limit) != 0
            }
        };
        // Only Linux is known to accept and enforce a limit on data.
        if failed && cfg!(target_os = "linux") {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}
