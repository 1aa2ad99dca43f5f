//! When something that failed is tried again.

use std::time::Duration;

use tokio::time::Instant;

const LONGEST_RETRY: Duration = Duration::from_secs(30);

/// The wait after this many failures in a row: it doubles from a quarter of a second, up to `longest`.
pub fn backoff(failures: u32, longest: Duration) -> Duration {
    (Duration::from_millis(250) * 2u32.pow(failures.saturating_sub(1).min(16))).min(longest)
}

/// The failures of one thing that a Plugin needs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Retry {
    failures: u32,
    /// The Plugin's generation at the last failure, and when that was.
    last: Option<(u64, Instant)>,
}

impl Retry {
    /// An edit to the Plugin may mend anything.
    pub fn is_edited(&self, generation: u64) -> bool {
        self.last.is_none_or(|(seen, _)| seen != generation)
    }

    /// For a failure that time alone may mend too.
    pub fn is_due(&self, generation: u64, now: Instant) -> bool {
        self.is_edited(generation) || self.last.is_some_and(|(_, at)| now >= at + backoff(self.failures, LONGEST_RETRY))
    }

    pub fn failed(&mut self, generation: u64, now: Instant) {
        *self = Self { failures: self.failures + 1, last: Some((generation, now)) };
    }
}
