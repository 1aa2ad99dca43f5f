//! WASI 0.2 with nothing behind it. Clocks and randomness are replaced, so that a call can be repeated exactly.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use bytes::Bytes;
use jiff::Timestamp;
use rehook_core::{Problem, reason};
use sha2::{Digest as _, Sha256};
use tokio::io::AsyncWrite;
use wasmtime::{
    Result,
    component::{HasSelf, Linker, Resource},
};
use wasmtime_wasi::{
    WasiCtx, WasiCtxView, WasiView, async_trait,
    cli::{IsTerminal, StdoutStream},
    p2::{
        DynPollable, OutputStream, Pollable, StreamResult,
        bindings::{
            clocks::{monotonic_clock, wall_clock},
            random::{insecure, insecure_seed, random},
        },
    },
};

use super::{State, Task};
use crate::guest_log::{GuestLog, Stream};

/// Each look at the monotonic clock moves it on by this, so that a busy wait ends.
const NANOS_PER_READING: u64 = 1_000;

/// The time limit cannot interrupt the host, so one request has to be brief.
const MAX_RANDOM_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub struct Wasi {
    /// Built on first use.
    context: Option<Box<WasiCtx>>,
    monotonic_nanos: Arc<AtomicU64>,
    random_blocks: u64,
}

pub fn add_to_linker(linker: &mut Linker<State>) -> Result<()> {
    type Host = HasSelf<State>;
    wasmtime_wasi::p2::add_to_linker_sync(linker)?;
    linker.allow_shadowing(true);
    monotonic_clock::add_to_linker::<State, Host>(linker, |state| state)?;
    wall_clock::add_to_linker::<State, Host>(linker, |state| state)?;
    random::add_to_linker::<State, Host>(linker, |state| state)?;
    insecure::add_to_linker::<State, Host>(linker, |state| state)?;
    insecure_seed::add_to_linker::<State, Host>(linker, |state| state)
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let ctx = self.wasi.context.get_or_insert_with(|| {
            let mut builder = WasiCtx::builder();
            // Libraries count on a program's name: klog, which every Kubernetes type in Go imports, panics without one.
            builder.arg("plugin");
            builder.stdout(Printer(self.log.clone(), Stream::Out)).stderr(Printer(self.log.clone(), Stream::Err));
            Box::new(builder.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false).build())
        });
        WasiCtxView { ctx, table: &mut self.handles }
    }
}

impl wall_clock::Host for State {
    fn now(&mut self) -> Result<wall_clock::Datetime> {
        let now = self.input().map_or(Timestamp::UNIX_EPOCH, |input| input.now).max(Timestamp::UNIX_EPOCH);
        Ok(wall_clock::Datetime {
            seconds: now.as_second().unsigned_abs(),
            nanoseconds: now.subsec_nanosecond().unsigned_abs(),
        })
    }

    fn resolution(&mut self) -> Result<wall_clock::Datetime> {
        Ok(wall_clock::Datetime { seconds: 0, nanoseconds: 1 })
    }
}

impl monotonic_clock::Host for State {
    fn now(&mut self) -> Result<u64> {
        let now = self.wasi.monotonic_nanos.load(Relaxed).saturating_add(NANOS_PER_READING);
        self.wasi.monotonic_nanos.store(now, Relaxed);
        Ok(now)
    }

    fn resolution(&mut self) -> Result<u64> {
        Ok(NANOS_PER_READING)
    }

    fn subscribe_instant(&mut self, when: u64) -> Result<Resource<DynPollable>> {
        let timer = self.handles.push(Timer { clock: self.wasi.monotonic_nanos.clone(), when })?;
        wasmtime_wasi::p2::subscribe(&mut self.handles, timer)
    }

    fn subscribe_duration(&mut self, duration: u64) -> Result<Resource<DynPollable>> {
        self.subscribe_instant(self.wasi.monotonic_nanos.load(Relaxed).saturating_add(duration))
    }
}

/// Moves the clock to its time, in place of waiting for it.
struct Timer {
    clock: Arc<AtomicU64>,
    when: u64,
}

#[async_trait]
impl Pollable for Timer {
    async fn ready(&mut self) {
        self.clock.fetch_max(self.when, Relaxed);
    }
}

impl State {
    /// SHA-256 of the seed and a counter. Unlike a library's generator, it is the same in every release.
    fn random_block(&mut self) -> [u8; 32] {
        self.wasi.random_blocks += 1;
        let seed = match &self.task {
            Task::Hook { input, .. } => input.seed.bytes(),
            Task::Function { seed } => seed,
            Task::Describe { .. } => &[],
        };
        Sha256::new().chain_update(seed).chain_update(self.wasi.random_blocks.to_le_bytes()).finalize().into()
    }

    fn random_bytes(&mut self, count: u64) -> Result<Vec<u8>> {
        if count > MAX_RANDOM_BYTES {
            let message = format!("the hook asked for over {MAX_RANDOM_BYTES} random bytes at once; fix the hook");
            return Err(Problem::new(reason::LIMIT_EXCEEDED, message).into());
        }
        Ok(std::iter::repeat_with(|| self.random_block()).flatten().take(count as usize).collect())
    }

    fn random_number(&mut self) -> u64 {
        let block = self.random_block();
        u64::from_le_bytes(std::array::from_fn(|index| block[index]))
    }
}

impl random::Host for State {
    fn get_random_bytes(&mut self, count: u64) -> Result<Vec<u8>> {
        self.random_bytes(count)
    }

    fn get_random_u64(&mut self) -> Result<u64> {
        Ok(self.random_number())
    }
}

impl insecure::Host for State {
    fn get_insecure_random_bytes(&mut self, count: u64) -> Result<Vec<u8>> {
        self.random_bytes(count)
    }

    fn get_insecure_random_u64(&mut self) -> Result<u64> {
        Ok(self.random_number())
    }
}

impl insecure_seed::Host for State {
    fn insecure_seed(&mut self) -> Result<(u64, u64)> {
        Ok((self.random_number(), self.random_number()))
    }
}

/// Standard output or standard error.
#[derive(Clone)]
struct Printer(GuestLog, Stream);

impl IsTerminal for Printer {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Printer {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    // Only WASI 0.3 asks for this, and it is not linked.
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

#[async_trait]
impl Pollable for Printer {
    async fn ready(&mut self) {}
}

impl OutputStream for Printer {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.0.print(self.1, &bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(64 << 10)
    }
}
