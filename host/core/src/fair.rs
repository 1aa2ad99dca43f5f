//! A queue in which namespaces take turns, so that one with much to do holds up no other.

use std::collections::{HashMap, VecDeque};

use crate::object::Name;

pub struct FairQueue<T> {
    lanes: HashMap<Name, Lane<T>>,
    /// The namespaces that have something waiting, in the order of their turns.
    turns: VecDeque<Name>,
    running: usize,
}

struct Lane<T> {
    prompt: VecDeque<T>,
    routine: VecDeque<T>,
    is_routines_turn: bool,
    running: usize,
}

/// Within a namespace the two take turns, so that an edit passes a backlog of routine work, and never starves it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Urgency {
    Prompt,
    Routine,
}

impl<T> Lane<T> {
    fn new() -> Self {
        Self { prompt: VecDeque::new(), routine: VecDeque::new(), is_routines_turn: false, running: 0 }
    }

    fn is_empty(&self) -> bool {
        self.prompt.is_empty() && self.routine.is_empty()
    }

    fn pop(&mut self) -> Option<T> {
        let is_routine = self.prompt.is_empty() || (self.is_routines_turn && !self.routine.is_empty());
        self.is_routines_turn = !is_routine;
        let line = if is_routine { &mut self.routine } else { &mut self.prompt };
        // A backlog's room is given back as it goes.
        if line.capacity() > 4 * line.len().max(16) {
            line.shrink_to_fit();
        }
        line.pop_front()
    }
}

impl<T> Default for FairQueue<T> {
    fn default() -> Self {
        Self { lanes: HashMap::new(), turns: VecDeque::new(), running: 0 }
    }
}

impl<T> FairQueue<T> {
    pub fn push(&mut self, namespace: &Name, item: T, urgency: Urgency) {
        let lane = self.lanes.entry(namespace.clone()).or_insert_with(Lane::new);
        if lane.is_empty() {
            self.turns.push_back(namespace.clone());
        }
        match urgency {
            Urgency::Prompt => lane.prompt.push_back(item),
            Urgency::Routine => lane.routine.push_back(item),
        }
    }

    /// The next item to run, until [`Self::finish`]. Beyond `capacity`, half as many again may run, each for a
    /// namespace that has nothing running. So no namespace can take every place.
    pub fn pop(&mut self, capacity: usize) -> Option<(Name, T)> {
        if self.running >= capacity + capacity / 2 {
            return None;
        }
        let idle = self.turns.iter().position(|namespace| self.lanes[namespace].running == 0);
        let namespace = self.turns.remove(idle.or((self.running < capacity).then_some(0))?)?;
        let lane = self.lanes.get_mut(&namespace)?;
        let item = lane.pop()?;
        self.turns.extend((!lane.is_empty()).then(|| namespace.clone()));
        lane.running += 1;
        self.running += 1;
        Some((namespace, item))
    }

    pub fn finish(&mut self, namespace: &Name) {
        let Some(lane) = self.lanes.get_mut(namespace) else { return };
        lane.running -= 1;
        self.running -= 1;
        if lane.running == 0 && lane.is_empty() {
            self.lanes.remove(namespace);
        }
    }

    pub fn running(&self) -> usize {
        self.running
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn queue_of(namespaces: &str) -> FairQueue<()> {
        let mut queue = FairQueue::default();
        namespaces.chars().for_each(|it| queue.push(&it.to_string().into(), (), Urgency::Prompt));
        queue
    }

    fn start_all(queue: &mut FairQueue<()>, capacity: usize) -> String {
        std::iter::from_fn(|| queue.pop(capacity)).map(|(namespace, ())| namespace.to_string()).collect()
    }

    #[test]
    fn namespaces_take_turns_however_much_each_has_waiting() {
        let (mut queue, mut order) = (queue_of("aaaabbc"), String::new());
        while let Some((namespace, ())) = queue.pop(1) {
            assert!(queue.pop(1).is_none());
            queue.finish(&namespace);
            order += &namespace;
        }
        assert_eq!((&*order, queue.lanes.len()), ("abcabaa", 0));
    }

    #[test]
    fn a_namespace_with_nothing_running_starts_at_once_while_there_is_a_spare_place() {
        let mut queue = queue_of("aaaaaaaa");
        assert_eq!(start_all(&mut queue, 4), "aaaa");
        "bbcd".chars().for_each(|it| queue.push(&it.to_string().into(), (), Urgency::Prompt));
        assert_eq!(start_all(&mut queue, 4), "bc");
        queue.finish(&"a".into());
        assert_eq!(start_all(&mut queue, 4), "d");
    }
}
