//! A work queue that holds each object once, and never hands one to two workers. Namespaces take turns.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use rehook_core::{
    fair::{FairQueue, Urgency},
    object::ObjectId,
};
use tokio::sync::Notify;

pub struct Queue {
    state: Mutex<State>,
    changed: Notify,
}

struct State {
    /// With when each came. One that became urgent is in here twice, and its second turn is skipped.
    order: FairQueue<(ObjectId, Instant)>,
    places: HashMap<ObjectId, Place>,
    /// When `places` was last empty.
    idle_at: Instant,
}

#[derive(PartialEq)]
enum Place {
    Waiting(Urgency),
    Running,
    RunningAndWanted,
}

impl Queue {
    pub fn new() -> Self {
        let state = State { order: FairQueue::default(), places: HashMap::new(), idle_at: Instant::now() };
        Self { state: Mutex::new(state), changed: Notify::new() }
    }

    pub fn add(&self, key: &ObjectId) {
        self.add_as(Urgency::Prompt, key);
    }

    pub fn add_as(&self, urgency: Urgency, key: &ObjectId) {
        let mut state = self.state.lock();
        match state.places.get_mut(key) {
            Some(Place::Waiting(before)) if *before == urgency || urgency == Urgency::Routine => {}
            Some(place @ (Place::Running | Place::RunningAndWanted)) => *place = Place::RunningAndWanted,
            Some(Place::Waiting(_)) | None => {
                let now = Instant::now();
                if state.places.is_empty() {
                    state.idle_at = now;
                }
                state.places.insert(key.clone(), Place::Waiting(urgency));
                state.order.push(&key.namespace, (key.clone(), now), urgency);
                self.changed.notify_one();
            }
        }
    }

    /// The key is the caller's until it calls [`Self::done`]. With it comes how long it waited. For `workers`, see
    /// [`FairQueue::pop`].
    pub async fn next(&self, workers: usize) -> (ObjectId, Duration) {
        loop {
            {
                let mut state = self.state.lock();
                while let Some((namespace, (key, came))) = state.order.pop(workers) {
                    if !matches!(state.places.get(&key), Some(Place::Waiting(_))) {
                        state.order.finish(&namespace);
                        continue;
                    }
                    state.places.insert(key.clone(), Place::Running);
                    // A backlog's room is given back as it goes.
                    if state.places.capacity() > 4 * state.places.len().max(16) {
                        state.places.shrink_to_fit();
                    }
                    return (key, came.elapsed());
                }
            }
            self.changed.notified().await;
        }
    }

    pub fn depth(&self) -> usize {
        let state = self.state.lock();
        state.places.len() - state.order.running()
    }

    pub fn is_idle(&self) -> bool {
        self.state.lock().places.is_empty()
    }

    /// How long some pass has been under way or due, if any has begun. A queue that nobody serves is not busy.
    pub fn busy_for(&self) -> Option<Duration> {
        let state = self.state.lock();
        (state.order.running() > 0).then(|| state.idle_at.elapsed())
    }

    pub fn done(&self, key: &ObjectId) {
        let place = {
            let mut state = self.state.lock();
            state.order.finish(&key.namespace);
            state.places.remove(key)
        };
        if place == Some(Place::RunningAndWanted) {
            self.add(key);
        }
        self.changed.notify_one();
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
        let id = |name: &str| ObjectId::new("", "Kind", "n", name);
        let next = || queue.next(4).now_or_never().map(|(key, _)| key);
        ["a", "a", "b"].iter().for_each(|name| queue.add(&id(name)));
        assert_eq!(next(), Some(id("a")));
        ["a", "a"].iter().for_each(|name| queue.add(&id(name)));
        assert_eq!((next(), next()), (Some(id("b")), None));
        queue.done(&id("a"));
        assert_eq!((next(), next()), (Some(id("a")), None));
    }

    #[test]
    fn news_passes_routine_work_in_turns_with_it_and_each_key_runs_once() {
        let queue = Queue::new();
        let id = |name: char| ObjectId::new("", "Kind", "n", &name.to_string());
        "abcdef".chars().for_each(|name| queue.add_as(Urgency::Routine, &id(name)));
        "fxd".chars().for_each(|name| queue.add(&id(name)));
        queue.add_as(Urgency::Routine, &id('x'));
        assert_eq!(queue.depth(), 7);
        let mut order = String::new();
        while let Some((key, _)) = queue.next(1).now_or_never() {
            order += &key.name;
            queue.done(&key);
        }
        assert_eq!((&*order, queue.depth(), queue.is_idle()), ("faxbdce", 0, true));
    }

    #[test]
    fn backoff_doubles_up_to_its_cap() {
        let seconds = |failures| backoff(failures, Duration::from_secs(300)).as_secs_f64();
        assert_eq!([1, 2, 3, 1000].map(seconds), [0.25, 0.5, 1.0, 300.0]);
    }
}
