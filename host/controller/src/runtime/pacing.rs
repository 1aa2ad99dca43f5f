//! Slows loops in which nothing fails, so that no backoff would. Work is only ever put off, never dropped.

use std::{collections::BTreeMap, time::Duration};

use rehook_core::{Problem, object::ObjectId};
use tokio::time::Instant;

use crate::backoff::backoff;

const LONGEST_DELAY: Duration = Duration::from_secs(60);

/// Repairs of one child that go through at once. A quiet spell restores them.
const PROMPT_REPAIRS: u32 = 10;
/// How long a slowed repair must stand for the fight to count as over. Without this the condition would flap.
const TRUCE: Duration = Duration::from_secs(2);

/// The repairs of a parent's children. Each child is counted alone, so a large parent is never slowed for its size.
#[derive(Default)]
pub struct Fights(BTreeMap<ObjectId, Fight>);

struct Fight {
    repairs: u32,
    last: Instant,
    /// Of the manifest that is fought over.
    hash: String,
    /// Present from when a repair was put off until one has stood.
    reported: Option<Problem>,
}

impl Fights {
    pub fn expire(&mut self) {
        self.0.retain(|_, fight| fight.last.elapsed() < 2 * LONGEST_DELAY);
    }

    /// Why, and for how long, a repair must wait.
    pub fn delay(
        &mut self,
        child: &ObjectId,
        hash: &str,
        why: impl FnOnce() -> Problem,
    ) -> Option<(Problem, Duration)> {
        let fresh = || Fight { repairs: 0, last: Instant::now(), hash: hash.to_owned(), reported: None };
        let fight = self.0.entry(child.clone()).or_insert_with(fresh);
        if fight.hash != hash {
            *fight = fresh();
        }
        let pause = fight.repairs.checked_sub(PROMPT_REPAIRS).map(|over| backoff(over + 1, LONGEST_DELAY));
        let left = pause?.checked_sub(fight.last.elapsed())?;
        Some((fight.reported.insert(why()).clone(), left))
    }

    /// Only a repair that was made counts. One that waits or is refused has not been undone by anyone.
    pub fn repaired(&mut self, child: &ObjectId) {
        if let Some(fight) = self.0.get_mut(child) {
            (fight.repairs, fight.last) = (fight.repairs + 1, Instant::now());
        }
    }

    /// For a child that needs no repair now: what is still to be reported of it, and for how long.
    pub fn lull(&mut self, child: &ObjectId) -> Option<(Problem, Duration)> {
        let fight = self.0.get_mut(child)?;
        let left = TRUCE.checked_sub(fight.last.elapsed());
        fight.reported.take_if(|_| left.is_none());
        fight.reported.clone().zip(left)
    }
}

/// Passes that write, close upon each other, before the hook is asked whether it would ever stop.
const BUSY_PASSES: u32 = 5;
const CLOSE: Duration = Duration::from_secs(10);
/// Passes running that must find the hook restless. A state machine does too, for a step or two.
const RESTLESS_PASSES: u32 = 5;

/// Whether a hook keeps changing its output with no cause.
#[derive(Default)]
pub struct Churn {
    /// What the hook was last asked to do. A new spec or module starts afresh.
    brief: String,
    busy_passes: u32,
    restless_passes: u32,
    last: Option<Instant>,
    reported: Option<Problem>,
}

impl Churn {
    /// How long a pass must wait.
    pub fn delay(&mut self, brief: String) -> Option<Duration> {
        if self.brief != brief {
            *self = Self { brief, ..Self::default() };
        }
        let over = self.restless_passes.checked_sub(RESTLESS_PASSES)?;
        backoff(over + 1, LONGEST_DELAY).checked_sub(self.last?.elapsed())
    }

    pub fn problem(&self) -> Option<&Problem> {
        self.reported.as_ref()
    }

    /// Counts a pass, and gives whether the hook is to be checked.
    pub fn is_suspect(&mut self, wrote: bool) -> bool {
        if self.reported.is_none() {
            if !wrote {
                return false;
            }
            if self.last.is_some_and(|last| last.elapsed() > CLOSE) {
                self.settled();
            }
            self.busy_passes += 1;
        }
        self.last = Some(Instant::now());
        self.reported.is_some() || self.busy_passes > BUSY_PASSES
    }

    pub fn settled(&mut self) {
        (self.busy_passes, self.restless_passes, self.reported) = (0, 0, None);
    }

    /// One pass has seen enough: the hook changed its output in every round.
    pub fn certainly_restless(&mut self, problem: Problem) {
        self.restless_passes = self.restless_passes.max(RESTLESS_PASSES - 1);
        self.restless(problem);
    }

    pub fn restless(&mut self, problem: Problem) {
        self.restless_passes += 1;
        self.last = Some(Instant::now());
        if self.restless_passes >= RESTLESS_PASSES {
            // The first finding stands, or the message would be one more thing that keeps changing.
            self.reported.get_or_insert(problem);
        }
    }
}
