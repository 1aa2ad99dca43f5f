//! What is counted for one plugin. Each label has a fixed set of values, whatever its hooks and parents say.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use http::Method;
use parking_lot::Mutex;
use prometheus_client::metrics::{
    counter::Counter,
    histogram::{Histogram, exponential_buckets},
};
use rehook_api::Phase;
use rehook_core::{Problem, policy::limits, reason};

pub type Counts<Labels> = Mutex<BTreeMap<Labels, u64>>;

pub struct Meters {
    pub passes: Counts<&'static str>,
    pub errors: Counts<&'static str>,
    pub limits: Counts<&'static str>,
    /// By method, and by the class of the status.
    pub requests: Counts<(&'static str, &'static str)>,
    pub pass_seconds: Histogram,
    pub hook_seconds: Histogram,
    pub queue_seconds: Histogram,
    pub skipped_applies: Counter,
    pub repairs: Counter,
    pub state: Mutex<PluginState>,
    /// When a pass, a request or a call last ended.
    worked_at: Mutex<Instant>,
}

#[derive(Clone, Copy, Default)]
pub struct PluginState {
    pub is_ready: bool,
    pub is_suspended: bool,
    pub phase: Option<Phase>,
}

pub enum PassResult {
    Synced,
    Waiting,
    Failed(Problem),
    /// It starts over, as what it saw was out of date or a read had no answer yet.
    Unfinished,
}

impl PassResult {
    pub fn word(&self) -> &'static str {
        match self {
            Self::Synced => "synced",
            Self::Waiting => "waiting",
            Self::Failed(_) => "failed",
            Self::Unfinished => "unfinished",
        }
    }
}

impl Default for Meters {
    fn default() -> Self {
        Self {
            // A rate needs a series from before its first event.
            passes: Mutex::new(["synced", "waiting", "failed", "unfinished"].map(|result| (result, 0)).into()),
            errors: Mutex::default(),
            limits: Mutex::new(limits::NAMES.map(|limit| (limit, 0)).into()),
            requests: Mutex::default(),
            pass_seconds: seconds(),
            hook_seconds: seconds(),
            queue_seconds: seconds(),
            skipped_applies: Counter::default(),
            repairs: Counter::default(),
            state: Mutex::default(),
            worked_at: Mutex::new(Instant::now()),
        }
    }
}

fn count<Labels: Ord>(counts: &Counts<Labels>, labels: Labels) {
    *counts.lock().entry(labels).or_default() += 1;
}

impl Meters {
    pub fn set_state(&self, state: PluginState) {
        *self.state.lock() = state;
    }

    pub fn dequeued(&self, waited: Duration) {
        self.queue_seconds.observe(waited.as_secs_f64());
        self.note_work();
    }

    pub fn passed(&self, result: &PassResult, took: Duration) {
        count(&self.passes, result.word());
        self.pass_seconds.observe(took.as_secs_f64());
        if let PassResult::Failed(problem) = result {
            let known = reason::ALL.iter().find(|known| **known == problem.reason);
            count(&self.errors, known.copied().unwrap_or("FromHook"));
            if problem.reason == reason::LIMIT_EXCEEDED {
                count(&self.limits, limits::named_in(problem));
            }
        }
        self.note_work();
    }

    pub fn called(&self, took: Duration) {
        self.hook_seconds.observe(took.as_secs_f64());
        self.note_work();
    }

    /// `status` is 0 if there was no answer.
    pub fn requested(&self, method: &Method, status: u16) {
        let method = ["GET", "POST", "PATCH", "DELETE"].into_iter().find(|known| *known == method.as_str());
        let class = match status {
            0 => "none",
            1..400 => "2xx",
            400..500 => "4xx",
            _ => "5xx",
        };
        count(&self.requests, (method.unwrap_or("other"), class));
    }

    pub fn skipped_apply(&self) {
        self.skipped_applies.inc();
    }

    pub fn repaired(&self) {
        self.repairs.inc();
    }

    pub fn note_work(&self) {
        *self.worked_at.lock() = Instant::now();
    }

    pub fn quiet_for(&self) -> Duration {
        self.worked_at.lock().elapsed()
    }
}

/// From a quarter of a millisecond to a minute.
fn seconds() -> Histogram {
    Histogram::new(exponential_buckets(0.000_25, 4.0, 10))
}

/// The API server's requests for one hook.
#[derive(Clone)]
pub struct Reviews {
    pub outcomes: BTreeMap<&'static str, u64>,
    pub seconds: Histogram,
}

impl Default for Reviews {
    fn default() -> Self {
        Self { outcomes: [("failed", 0)].into(), seconds: seconds() }
    }
}

impl Reviews {
    pub fn add(&mut self, outcome: &'static str, took: Duration) {
        *self.outcomes.entry(outcome).or_default() += 1;
        self.seconds.observe(took.as_secs_f64());
    }
}
