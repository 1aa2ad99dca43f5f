//! A work queue that holds each key once, and never hands one key to two workers.

use std::{
    collections::{HashMap, VecDeque},
    hash::Hash,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::sync::Notify;

pub struct Queue<K> {
    state: Mutex<State<K>>,
    added: Notify,
}

struct State<K> {
    /// With when each came.
    waiting: VecDeque<(K, Instant)>,
    places: HashMap<K, Place>,
    /// When `places` was last empty.
    idle_at: Instant,
}

#[derive(PartialEq)]
enum Place {
    Waiting,
    Running,
    RunningAndWanted,
}

impl<K: Clone + Eq + Hash> Queue<K> {
    pub fn new() -> Self {
        let state = State { waiting: VecDeque::new(), places: HashMap::new(), idle_at: Instant::now() };
        Self { state: Mutex::new(state), added: Notify::new() }
    }

    pub fn add(&self, key: &K) {
        let mut state = self.state.lock();
        match state.places.get_mut(key) {
            Some(Place::Waiting) => {}
            Some(place) => *place = Place::RunningAndWanted,
            None => {
                let now = Instant::now();
                if state.places.is_empty() {
                    state.idle_at = now;
                }
                state.places.insert(key.clone(), Place::Waiting);
                state.waiting.push_back((key.clone(), now));
                self.added.notify_one();
            }
        }
    }

    /// The key is the caller's until it calls [`Self::done`]. With it comes how long it waited.
    pub async fn next(&self) -> (K, Duration) {
        loop {
            {
                let mut state = self.state.lock();
                if let Some((key, came)) = state.waiting.pop_front() {
                    state.places.insert(key.clone(), Place::Running);
                    // A backlog's room is given back as it goes.
                    if state.waiting.capacity() > 4 * state.places.len().max(16) {
                        state.waiting.shrink_to_fit();
                        state.places.shrink_to_fit();
                    }
                    return (key, came.elapsed());
                }
            }
            self.added.notified().await;
        }
    }

    pub fn depth(&self) -> usize {
        self.state.lock().waiting.len()
    }

    /// How long some pass has been under way or due, if any has begun. A queue that nobody serves is not busy.
    pub fn busy_for(&self) -> Option<Duration> {
        let state = self.state.lock();
        (state.places.len() > state.waiting.len()).then(|| state.idle_at.elapsed())
    }

    pub fn done(&self, key: &K) {
        let place = self.state.lock().places.remove(key);
        if place == Some(Place::RunningAndWanted) {
            self.add(key);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;
    use crate::backoff::backoff;

    #[test]
    fn a_key_added_while_it_runs_waits_for_that_run_and_then_runs_once() {
        let queue = Queue::new();
        let next = || queue.next().now_or_never().map(|(key, _)| key);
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
