//! Lets parents take turns at a child that they share, so that they do not spend requests on conflicts.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use rehook_core::object::ObjectId;
use tokio::sync::OwnedMutexGuard;

#[derive(Default)]
pub struct Locks(Mutex<HashMap<ObjectId, Weak<tokio::sync::Mutex<()>>>>);

impl Locks {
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
