//! Caps how many of a pool's children are unfinished at once. The count is read from the children themselves, so a
//! restart loses nothing. A free slot goes to the namespace that holds the fewest.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use rehook_core::object::{Name, ObjectId};
use tokio::{sync::OwnedMutexGuard, time::Instant};

use crate::cache::{Cache, Interest, Purpose};

/// How long a creation that got no answer may still take effect.
pub const DOUBT: Duration = Duration::from_secs(90);

/// The creations whose outcome is unknown, and when each was sent.
type InFlight = HashMap<ObjectId, Instant>;

#[derive(Default)]
pub struct Slots(Mutex<HashMap<String, Pool>>);

#[derive(Default)]
struct Pool {
    in_flight: Arc<tokio::sync::Mutex<InFlight>>,
    /// By the namespace of the child that each wants to make.
    waiting: HashMap<Name, Waiting>,
}

struct Waiting {
    parents: HashSet<ObjectId>,
    /// When the namespace began to wait, or last got a slot.
    since: Instant,
}

/// The right to create one child. Its pool gives out no other until this is dropped.
pub struct Reservation {
    in_flight: OwnedMutexGuard<InFlight>,
    child: ObjectId,
}

impl Pool {
    /// Whether one of the free slots is this namespace's. If not, the parent waits.
    fn admits(&mut self, parent: &ObjectId, namespace: &Name, holders: &HashSet<ObjectId>, limit: usize) -> bool {
        let fresh = || Waiting { parents: HashSet::new(), since: Instant::now() };
        self.waiting.entry(namespace.clone()).or_insert_with(fresh).parents.insert(parent.clone());
        let free = limit.saturating_sub(holders.len());
        if free == 0 {
            return false;
        }
        let mut held: HashMap<&Name, usize> = HashMap::new();
        holders.iter().for_each(|holder| *held.entry(&holder.namespace).or_default() += 1);
        let rank = |namespace: &Name| (held.get(namespace).copied(), self.waiting[namespace].since);
        if self.waiting.keys().filter(|other| rank(other) < rank(namespace)).count() >= free {
            return false;
        }
        self.waiting.entry(namespace.clone()).and_modify(|waiting| waiting.since = Instant::now());
        self.remove(parent, namespace);
        true
    }

    fn remove(&mut self, parent: &ObjectId, namespace: &Name) {
        if self.waiting.get_mut(namespace).is_some_and(|it| it.parents.remove(parent) && it.parents.is_empty()) {
            self.waiting.remove(namespace);
        }
    }
}

impl Slots {
    /// Without a reservation, the parent has a place in line until [`Self::withdraw`].
    pub async fn reserve(
        &self,
        cache: &Cache,
        (pool, limit): &(String, u32),
        parent: &ObjectId,
        child: &ObjectId,
    ) -> Option<Reservation> {
        let turn = self.0.lock().entry(pool.clone()).or_default().in_flight.clone();
        let mut in_flight = turn.lock_owned().await;
        in_flight.retain(|id, sent| sent.elapsed() < DOUBT && cache.find(Purpose::Children, id).is_none());
        let mut holders: HashSet<ObjectId> = in_flight.keys().cloned().collect();
        holders.extend(cache.running(Purpose::Children).iter().flat_map(|watch| watch.in_pool(pool)));
        holders.remove(child);
        self.0.lock().get_mut(pool)?.admits(parent, &child.namespace, &holders, *limit as usize).then(|| {
            in_flight.insert(child.clone(), Instant::now());
            Reservation { in_flight, child: child.clone() }
        })
    }

    /// Gives up a place in line, which may have kept a slot from the others.
    pub fn withdraw(&self, cache: &Cache, parent: &ObjectId, (pool, namespace): &(String, Name)) {
        self.0.lock().get_mut(pool).into_iter().for_each(|pool| pool.remove(parent, namespace));
        cache.waker().wake(cache.waker().tracker.interested_in(&Interest::Pool(pool.clone())));
    }
}

impl Reservation {
    /// The server has answered, and the cache knows of whatever was created.
    pub fn settle(mut self) {
        self.in_flight.remove(&self.child);
    }
}
