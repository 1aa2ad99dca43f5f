//! Keeps the running totals of one call, and ends it when one passes its limit.

use rehook_core::{
    Problem, json,
    policy::limits::{Limits, exceeded},
    reason,
};
use wasmtime::{ResourceLimiter, Result};

use crate::{
    abi::{description, output, types},
    memory::Share,
};

/// The most elements in one table, with or without the pool.
pub const MAX_TABLE_ELEMENTS: usize = 1 << 20;

pub const MAX_MEMORIES: usize = 16;
pub const MAX_TABLES: usize = 256;
pub const MAX_INSTANCES: usize = 1024;

/// How many times the output limit the parsed JSON of one call may take.
const PARSED_PER_OUTPUT: usize = 8;

/// Roughly what the host spends on keeping a value, so that empty ones are not free.
const BYTES_PER_VALUE: usize = 24;

pub fn mib(count: u32) -> usize {
    (count as usize).saturating_mul(1 << 20)
}

pub struct Budget {
    pub limits: Limits,
    memory_bytes: usize,
    pub output_bytes: usize,
    parsed_bytes: usize,
    /// Of the host's memory, for all three.
    share: Share,
}

impl Budget {
    pub fn new(limits: Limits, share: Share) -> Self {
        Self { limits, memory_bytes: 0, output_bytes: 0, parsed_bytes: 0, share }
    }

    pub fn give_up_share(&mut self) -> Share {
        self.share.take()
    }

    fn take_share(&mut self) -> Result<()> {
        self.share.cover(self.memory_bytes.saturating_add(self.output_bytes).saturating_add(self.parsed_bytes))
    }

    /// Counts a value that the guest handed over against the output limit.
    pub fn accept<T: Weigh>(&mut self, value: T) -> Result<T> {
        self.output_bytes = self.output_bytes.saturating_add(value.weight());
        if self.output_bytes > mib(self.limits.output_mib) {
            return Err(too_much_output(&self.limits).into());
        }
        self.take_share().map(|()| value)
    }

    /// As [`Self::accept`], for text that the host is going to parse.
    pub fn accept_json(&mut self, text: String) -> Result<String> {
        let text = self.accept(text)?;
        self.parsed_bytes = self.parsed_bytes.saturating_add(json::structure_bytes(&text));
        if self.parsed_bytes / PARSED_PER_OUTPUT > mib(self.limits.output_mib) {
            return Err(exceeded("the hook's JSON has too many values", "outputMiB", self.limits.output_mib).into());
        }
        self.take_share().map(|()| text)
    }

    /// Ends the call rather than refuse: a guest that went on without the memory could return a wrong result.
    fn grow(&mut self, bytes: usize) -> Result<bool> {
        self.memory_bytes = self.memory_bytes.saturating_add(bytes);
        if self.memory_bytes > mib(self.limits.memory_mib) {
            return Err(exceeded("the hook used too much memory", "memoryMiB", self.limits.memory_mib).into());
        }
        self.take_share().map(|()| true)
    }
}

pub fn too_much_output(limits: &Limits) -> Problem {
    exceeded("the hook handed the host too much data", "outputMiB", limits.output_mib)
}

impl ResourceLimiter for Budget {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> Result<bool> {
        if desired <= mib(self.limits.memory_mib) && maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        self.grow(desired.saturating_sub(current))
    }

    fn table_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> Result<bool> {
        if desired > MAX_TABLE_ELEMENTS {
            let message = format!("the hook asked for a table of over {MAX_TABLE_ELEMENTS} elements; fix the hook");
            return Err(Problem::new(reason::LIMIT_EXCEEDED, message).into());
        }
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        self.grow(desired.saturating_sub(current) * size_of::<usize>())
    }

    // Each memory reserves gigabytes of address space, however small it is.
    fn memories(&self) -> usize {
        MAX_MEMORIES
    }

    fn tables(&self) -> usize {
        MAX_TABLES
    }

    fn instances(&self) -> usize {
        MAX_INSTANCES
    }
}

/// The bytes that a value counts for.
pub trait Weigh {
    fn weight(&self) -> usize;
}

impl Weigh for String {
    fn weight(&self) -> usize {
        BYTES_PER_VALUE + self.len()
    }
}

impl Weigh for &[u8] {
    fn weight(&self) -> usize {
        self.len()
    }
}

impl<T: Weigh> Weigh for Option<T> {
    fn weight(&self) -> usize {
        self.as_ref().map_or(BYTES_PER_VALUE, T::weight)
    }
}

impl<T: Weigh> Weigh for Vec<T> {
    fn weight(&self) -> usize {
        BYTES_PER_VALUE + self.iter().map(T::weight).sum::<usize>()
    }
}

impl<A: Weigh, B: Weigh> Weigh for (A, B) {
    fn weight(&self) -> usize {
        self.0.weight() + self.1.weight()
    }
}

impl Weigh for types::Readiness {
    fn weight(&self) -> usize {
        match self {
            Self::Ready => 0,
            Self::Pending(why) | Self::Failed(why) => why.weight(),
        }
    }
}

impl Weigh for output::Piece {
    fn weight(&self) -> usize {
        match self {
            Self::Text(text) => text.weight(),
            Self::Value(value) => value.secret.weight() + value.key.weight(),
        }
    }
}

macro_rules! weigh_fields {
    ($($record:ty { $($field:ident),+ })+) => {$(
        impl Weigh for $record {
            fn weight(&self) -> usize {
                0 $(+ self.$field.weight())+
            }
        }
    )+};
}

weigh_fields! {
    types::ObjectRef { api_version, kind, namespace, name }
    types::Problem { reason, message }
    description::ApiKind { api_version, kind, plural }
    output::Condition { type_, reason, message }
    output::Event { reason, message, about }
    output::Certificate { common_name, dns_names, issuer }
}
