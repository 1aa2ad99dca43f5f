//! A watch may tell of a write before the reply does. Such news is held until the reply shows whose change it was.

use std::collections::{HashMap, HashSet};

use parking_lot::Mutex;
use rehook_core::object::{Name, ObjectId, live::Live};

use super::{Cache, Purpose};

/// The writes in flight, by the parent that makes each. A pass makes one at a time.
#[derive(Default)]
pub struct OwnWrites(Mutex<HashMap<ObjectId, InFlight>>);

struct InFlight {
    purpose: Purpose,
    object: ObjectId,
    /// The resource versions that the watch told of.
    heard: HashSet<Name>,
}

impl OwnWrites {
    /// Whether this news is held back from the parent.
    pub fn holds(&self, parent: &ObjectId, purpose: Purpose, object: &Live) -> bool {
        let mut writes = self.0.lock();
        let write = writes.get_mut(parent).filter(|write| write.purpose == purpose && write.object == object.id);
        write.map(|write| write.heard.insert(object.resource_version.clone())).is_some()
    }
}

/// When dropped, wakes the writer if what was held back is more than an echo.
pub struct Writing<'a> {
    cache: &'a Cache,
    writer: ObjectId,
    before: Option<Name>,
    after: Option<Name>,
}

impl Cache {
    /// Call this before the request, and [`Writing::replied`] after it.
    pub fn writing(&self, purpose: Purpose, object: &ObjectId, writer: &ObjectId) -> Writing<'_> {
        let before = self.find(purpose, object).map(|live| live.resource_version.clone());
        let write = InFlight { purpose, object: object.clone(), heard: HashSet::new() };
        self.waker.own_writes.0.lock().insert(writer.clone(), write);
        Writing { cache: self, writer: writer.clone(), before, after: None }
    }
}

impl Writing<'_> {
    /// The reply must be in the cache by now.
    pub fn replied(mut self, written: &Live) {
        self.after = Some(written.resource_version.clone());
    }
}

impl Drop for Writing<'_> {
    fn drop(&mut self) {
        let Some(write) = self.cache.waker.own_writes.0.lock().remove(&self.writer) else { return };
        let is_own = |version: &Name| [&self.before, &self.after].iter().any(|own| own.as_ref() == Some(version));
        // A deletion is told by the version that went.
        let held = self.cache.find(write.purpose, &write.object).map(|live| live.resource_version.clone());
        let is_echo = self.after.is_some() && held == self.after && write.heard.iter().all(is_own);
        if !write.heard.is_empty() && !is_echo {
            self.cache.waker.queue.add(&self.writer);
        }
    }
}
