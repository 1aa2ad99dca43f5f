//! The engines that all modules share.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, Result, component::Linker};

use crate::{
    budget::MAX_TABLE_ELEMENTS,
    host::{self, State},
    memory::{MemoryBudget, NoRoom, Share},
    options::{Options, Tier},
    ticker::Ticker,
};

/// How many calls there must be address space for beside the pool.
const SPARE_SLOTS: usize = 32;

/// What a slot resets in place after a call. To hand pages back, and fault them in again, costs more than a small hook.
/// These hold what an interpreter writes to. Only pages that a call has written count.
const KEPT_MEMORY_BYTES: usize = 3 << 20;
const KEPT_TABLE_BYTES: usize = 128 << 10;

/// How linear memory is laid out. Compiled code is tied to one layout.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// 4 GiB of address space for each memory, which makes bounds checks needless.
    Reserved,
    /// Little more than what is used, for a process that is short of address space.
    Compact,
}

impl Layout {
    pub fn config(self, tier: Tier) -> Config {
        let mut config = tier.config();
        if self == Self::Compact {
            config.memory_reservation(0).memory_reservation_for_growth(32 << 20).memory_guard_size(64 << 10);
        }
        config
    }
}

/// Each linker carries its engine. Both engines run the same compiled code.
pub struct Runtime {
    pub layout: Layout,
    pub tier: Tier,
    pub pooled: Option<Linker<State>>,
    pub on_demand: Linker<State>,
    pub ticker: Ticker,
    pub memory: Arc<MemoryBudget>,
}

impl Runtime {
    pub fn new(&Options { concurrency, memory, capabilities, tier, .. }: &Options) -> Result<Self> {
        let reserve = |slots| Engine::new(Layout::Reserved.config(tier).allocation_strategy(pool(slots)));
        // A pool that only just fits would leave no room for the calls that run outside it.
        let pooled = (reserve(concurrency + SPARE_SLOTS).map(drop).and_then(|()| reserve(concurrency)))
            .inspect_err(|error| tracing::info!("no room for an instance pool, so calls will be slower: {error:#}"))
            .ok();
        let layout = if pooled.is_some() { Layout::Reserved } else { Layout::Compact };
        let on_demand = Engine::new(&layout.config(tier))?;
        Ok(Self {
            layout,
            tier,
            memory: MemoryBudget::new(memory),
            pooled: pooled.as_ref().map(|engine| host::linker(engine, capabilities)).transpose()?,
            on_demand: host::linker(&on_demand, capabilities)?,
            ticker: Ticker::start(pooled.into_iter().chain([on_demand]).collect())?,
        })
    }

    /// Runs a call, and again with more reserved whenever it finds no room. `call` gives back its state.
    pub fn run<T>(&self, mut call: impl FnMut(Share) -> (Result<T>, State)) -> (Result<T>, State) {
        let mut share = self.memory.empty_share();
        loop {
            let running = self.ticker.enter();
            let (outcome, state) = call(share);
            let Some(&NoRoom(needed)) = outcome.as_ref().err().and_then(|error| error.downcast_ref()) else {
                return (outcome, state);
            };
            let reserved = self.memory.reserve_for_call(needed, state.budget.limits.memory_mib);
            drop((state, running));
            share = futures::executor::block_on(tokio::task::unconstrained(reserved));
        }
    }

    /// Differs between engines that cannot run each other's compiled code.
    pub fn compatibility(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.on_demand.engine().precompile_compatibility_hash().hash(&mut hasher);
        hasher.finish()
    }
}

fn pool(concurrency: usize) -> PoolingAllocationConfig {
    let slots = u32::try_from(concurrency.max(1)).unwrap_or(u32::MAX);
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(slots)
        .total_memories(slots)
        .total_core_instances(slots.saturating_mul(64))
        .total_tables(slots.saturating_mul(4))
        .max_tables_per_module(4)
        .table_elements(MAX_TABLE_ELEMENTS)
        .table_keep_resident(KEPT_TABLE_BYTES);
    // Only the kernel can tell which pages a call wrote to. Without that, all that stay would have to be rewritten.
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        pool.pagemap_scan(Enabled::Auto).linear_memory_keep_resident(KEPT_MEMORY_BYTES);
    }
    pool
}
