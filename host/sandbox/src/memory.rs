//! One budget for the memory of all calls and compiles.
//!
//! A call takes its share as it grows, since most stay far below their limit. One that finds no room is dropped, waits
//! with nothing held, and runs again, which a pure function can. So no two calls ever wait for each other.

use std::sync::Arc;

use rehook_core::{Problem, reason};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A call of up to this size draws on a part of the budget that larger work cannot take.
const SMALL_CALL_MIB: u32 = 64;
const MOST_FOR_SMALL_CALLS_MIB: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryLimit {
    /// In MiB. Work that could never fit is refused.
    Hard(u32),
    /// In MiB, where the machine may have more. Work that could never fit runs alone.
    Soft(u32),
}

pub struct MemoryBudget {
    limit: MemoryLimit,
    small: Arc<Semaphore>,
    large: Arc<Semaphore>,
    small_mib: u32,
    large_mib: u32,
}

/// What one call or compile holds.
pub struct Share {
    budget: Arc<MemoryBudget>,
    small: Option<OwnedSemaphorePermit>,
    large: Option<OwnedSemaphorePermit>,
}

/// Unwinds a call that needs this many MiB, which others hold for now.
#[derive(Debug, thiserror::Error)]
#[error("there is no room for {0} MiB")]
pub struct NoRoom(pub u32);

impl MemoryBudget {
    pub fn new(limit: MemoryLimit) -> Arc<Self> {
        let (MemoryLimit::Hard(mib) | MemoryLimit::Soft(mib)) = limit;
        let small_mib = (mib / 4).min(MOST_FOR_SMALL_CALLS_MIB);
        let [small, large] = [small_mib, mib - small_mib].map(|mib| Semaphore::new(mib as usize).into());
        Arc::new(Self { limit, small, large, small_mib, large_mib: mib - small_mib })
    }

    /// The most that one piece of work may have.
    pub fn ceiling_mib(&self) -> u32 {
        if matches!(self.limit, MemoryLimit::Hard(_)) { self.large_mib } else { u32::MAX }
    }

    pub fn exceeded(&self, what: &str) -> Problem {
        let message = format!(
            "{what} needs more than the {} MiB that this host has for it, besides its reserve for small calls; raise the container's memory limit, or \
             --memory-budget",
            self.large_mib,
        );
        Problem::new(reason::LIMIT_EXCEEDED, message)
    }

    pub fn empty_share(self: &Arc<Self>) -> Share {
        Share { budget: self.clone(), small: None, large: None }
    }

    /// Waits for what a call has `needed`, with room to grow up to its limit, so that it starts over only a few times.
    pub async fn reserve_for_call(self: &Arc<Self>, needed: u32, limit: u32) -> Share {
        let (wanted, most_small) =
            (needed.saturating_mul(2).min(limit).max(needed + needed / 8), SMALL_CALL_MIB.min(self.small_mib));
        if needed > most_small {
            return self.reserve(wanted).await;
        }
        Share { small: self.small.clone().acquire_many_owned(wanted.min(most_small)).await.ok(), ..self.empty_share() }
    }

    /// Waits in line for this much, or for all that there is.
    pub async fn reserve(self: &Arc<Self>, mib: u32) -> Share {
        Share { large: self.large.clone().acquire_many_owned(mib.min(self.large_mib)).await.ok(), ..self.empty_share() }
    }
}

fn size(permit: Option<&OwnedSemaphorePermit>) -> u32 {
    permit.map_or(0, |permit| permit.num_permits() as u32)
}

fn try_grow(permit: &mut Option<OwnedSemaphorePermit>, pool: &Arc<Semaphore>, mib: u32) -> bool {
    let Ok(more) = pool.clone().try_acquire_many_owned(mib - size(permit.as_ref())) else { return false };
    match permit {
        Some(permit) => permit.merge(more),
        None => *permit = Some(more),
    }
    true
}

impl Share {
    /// Leaves an empty one in its place.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, self.budget.empty_share())
    }

    /// Grows to this size without waiting, or fails with [`NoRoom`] or a [`Problem`].
    pub fn cover(&mut self, bytes: usize) -> wasmtime::Result<()> {
        let (mib, budget) = (u32::try_from(bytes.div_ceil(1 << 20)).unwrap_or(u32::MAX), &self.budget);
        if mib > budget.ceiling_mib() {
            return Err(budget.exceeded("the hook").into());
        }
        let due = mib.min(budget.large_mib);
        if due <= size(self.small.as_ref()).max(size(self.large.as_ref()))
            || (mib <= SMALL_CALL_MIB && self.large.is_none() && try_grow(&mut self.small, &budget.small, due))
        {
            return Ok(());
        }
        self.small = None;
        if try_grow(&mut self.large, &budget.large, due) { Ok(()) } else { Err(NoRoom(mib).into()) }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    const MIB: usize = 1 << 20;

    #[test]
    fn large_work_waits_for_room_and_holds_up_no_small_call() {
        let budget = MemoryBudget::new(MemoryLimit::Hard(1024));
        let mut hog = budget.empty_share();
        hog.cover(700 * MIB).unwrap();
        assert!(budget.empty_share().cover(100 * MIB).unwrap_err().is::<NoRoom>());
        let mut waiting = Box::pin(budget.reserve(200));
        assert!(waiting.as_mut().now_or_never().is_none());
        budget.empty_share().cover(64 * MIB).unwrap();
        drop(hog);
        waiting.now_or_never().unwrap().cover(768 * MIB).unwrap();
    }

    #[test]
    fn a_small_call_that_finds_no_room_waits_only_for_other_small_ones() {
        let budget = MemoryBudget::new(MemoryLimit::Hard(256));
        let (_compile, mut other) = (budget.reserve(192).now_or_never(), budget.empty_share());
        other.cover(64 * MIB).unwrap();
        let mut waiting = Box::pin(budget.reserve_for_call(40, 512));
        assert!(waiting.as_mut().now_or_never().is_none());
        drop(other);
        waiting.now_or_never().unwrap().cover(40 * MIB).unwrap();
    }

    #[test]
    fn what_can_never_fit_is_refused_or_runs_alone() {
        let refusal = MemoryBudget::new(MemoryLimit::Hard(1024)).empty_share().cover(800 * MIB).unwrap_err();
        assert!(refusal.to_string().contains("768 MiB"), "{refusal}");
        let budget = MemoryBudget::new(MemoryLimit::Soft(1024));
        let mut giant = budget.empty_share();
        giant.cover(3000 * MIB).unwrap();
        assert!(budget.empty_share().cover(65 * MIB).unwrap_err().is::<NoRoom>());
    }
}
