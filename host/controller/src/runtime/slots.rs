//! Caps how many of a pool's children are unfinished at once. The count is read from the children themselves, so a
//! restart loses nothing.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use rehook_core::object::ObjectId;
use tokio::{sync::OwnedMutexGuard, time::Instant};

use crate::cache::{Cache, Purpose};

/// How long a creation that got no answer may still take effect.
pub const DOUBT: Duration = Duration::from_secs(90);

/// The creations whose outcome is unknown, and when each was sent.
type InFlight = HashMap<ObjectId, Instant>;

#[derive(Default)]
pub struct Slots(Mutex<HashMap<String, Arc<tokio::sync::Mutex<InFlight>>>>);

/// The right to create one child. Its pool gives out no other until this is dropped.
pub struct Reservation {
    in_flight: OwnedMutexGuard<InFlight>,
    child: ObjectId,
}

impl Slots {
    pub async fn reserve(&self, cache: &Cache, pool: &str, limit: u32, child: &ObjectId) -> Option<Reservation> {
        let turn = self.0.lock().entry(pool.to_owned()).or_default().clone();
        let mut in_flight = turn.lock_owned().await;
        in_flight.retain(|id, sent| sent.elapsed() < DOUBT && cache.find(Purpose::Children, id).is_none());
        let mut holders: HashSet<ObjectId> = in_flight.keys().cloned().collect();
        holders.extend(cache.running(Purpose::Children).iter().flat_map(|watch| watch.in_pool(pool)));
        holders.remove(child);
        (holders.len() < limit as usize).then(|| {
            in_flight.insert(child.clone(), Instant::now());
            Reservation { in_flight, child: child.clone() }
        })
    }
}

impl Reservation {
    /// The server has answered, and the cache knows of whatever was created.
    pub fn settle(mut self) {
        self.in_flight.remove(&self.child);
    }
}
