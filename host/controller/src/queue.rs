//! A work queue that holds each key once, and never hands one key to two workers.

use std::{
    collections::{HashMap, VecDeque},
    hash::Hash,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::sync::Notify;

pub struct Queue<K> {
    state: Mutex<State<K>>,
    added: Notify,
}

struct State<K> {
    waiting: VecDeque<K>,
    places: HashMap<K, Place>,
}

#[derive(PartialEq)]
enum Place {
    Waiting,
    Running,
    RunningAndWanted,
}

impl<K: Clone + Eq + Hash> Queue<K> {
    pub fn new() -> Self {
        Self { state: Mutex::new(State { waiting: VecDeque::new(), places: HashMap::new() }), added: Notify::new() }
    }

    pub fn add(&self, key: &K) {
        let mut state = self.state.lock();
        match state.places.get_mut(key) {
            Some(Place::Waiting) => {}
            Some(place) => *place = Place::RunningAndWanted,
            None => {
                state.places.insert(key.clone(), Place::Waiting);
                state.waiting.push_back(key.clone());
                self.added.notify_one();
            }
        }
    }

    /// The key is the caller's until it calls [`Self::done`].
    pub async fn next(&self) -> K {
        loop {
            {
                let mut state = self.state.lock();
                if let Some(key) = state.waiting.pop_front() {
                    state.places.insert(key.clone(), Place::Running);
                    return key;
                }
            }
            self.added.notified().await;
        }
    }

    pub fn done(&self, key: &K) {
        let place = self.state.lock().places.remove(key);
        if place == Some(Place::RunningAndWanted) {
            self.add(key);
        }
    }
}

/// The wait after this many failures in a row: it doubles from a quarter of a second, up to `longest`.
pub fn backoff(failures: u32, longest: Duration) -> Duration {
    (Duration::from_millis(250) * 2u32.pow(failures.saturating_sub(1).min(16))).min(longest)
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_key_added_while_it_runs_waits_for_that_run_and_then_runs_once() {
        let queue = Queue::new();
        let next = || queue.next().now_or_never();
        ["a", "a", "b"].iter().for_each(|key| queue.add(key));
        assert_eq!(next(), Some("a"));
        ["a", "a"].iter().for_each(|key| queue.add(key));
        assert_eq!((next(), next()), (Some("b"), None));
        queue.done(&"a");
        assert_eq!((next(), next()), (Some("a"), None));
    }

    #[test]
    fn backoff_doubles_up_to_its_cap() {
        let seconds = |failures| backoff(failures, Duration::from_secs(300)).as_secs_f64();
        assert_eq!([1, 2, 3, 1000].map(seconds), [0.25, 0.5, 1.0, 300.0]);
    }
}
