//! One lock for each object, so that tasks which need the same object do not spend requests on it twice.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use rehook_core::object::ObjectId;
use tokio::sync::OwnedMutexGuard;

#[derive(Default)]
pub struct KeyedMutex(Mutex<HashMap<ObjectId, Weak<tokio::sync::Mutex<()>>>>);

impl KeyedMutex {
    pub async fn lock(&self, child: &ObjectId) -> OwnedMutexGuard<()> {
        let lock = {
            let mut locks = self.0.lock();
            locks.retain(|_, lock| lock.strong_count() > 0);
            let lock = locks.get(child).and_then(Weak::upgrade).unwrap_or_default();
            locks.insert(child.clone(), Arc::downgrade(&lock));
            lock
        };
        lock.lock_owned().await
    }
}
