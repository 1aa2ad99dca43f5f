//! Caps how much work of one sort runs at once. Waiting holds no thread, file or connection.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub struct KeyedSemaphore {
    at_once: usize,
    queues: Mutex<HashMap<String, Arc<Semaphore>>>,
}

impl KeyedSemaphore {
    pub fn new(at_once: usize) -> Self {
        Self { at_once, queues: Mutex::default() }
    }

    /// Waits only for those who gave the same key. The slot is held until the result is dropped.
    pub async fn acquire(&self, key: String) -> Option<OwnedSemaphorePermit> {
        let queue = {
            let mut queues = self.queues.lock();
            queues.retain(|_, in_use| Arc::strong_count(in_use) > 1);
            queues.entry(key).or_insert_with(|| Semaphore::new(self.at_once).into()).clone()
        };
        queue.acquire_owned().await.ok()
    }
}
