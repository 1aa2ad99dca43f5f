//! A semaphore whose permits go to namespaces in turn.

use std::sync::Arc;

use parking_lot::Mutex;
use rehook_core::{
    fair::{FairQueue, Urgency},
    object::Name,
};
use tokio::sync::oneshot;

#[derive(Clone)]
pub struct FairSemaphore {
    /// See [`FairQueue::pop`].
    capacity: usize,
    queue: Arc<Mutex<FairQueue<oneshot::Sender<Permit>>>>,
}

pub struct Permit {
    semaphore: FairSemaphore,
    namespace: Name,
}

impl FairSemaphore {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, queue: Arc::default() }
    }

    pub async fn acquire(&self, namespace: &Name) -> Permit {
        let (sender, receiver) = oneshot::channel();
        self.queue.lock().push(namespace, sender, Urgency::Prompt);
        self.hand_out();
        receiver.await.expect("the queue keeps each sender until it has sent")
    }

    fn hand_out(&self) {
        let mut queue = self.queue.lock();
        while let Some((namespace, waiter)) = queue.pop(self.capacity) {
            if waiter.is_closed() {
                queue.finish(&namespace);
                continue;
            }
            // A permit that is not taken comes back through the lock.
            drop(queue);
            drop(waiter.send(Permit { semaphore: self.clone(), namespace }));
            queue = self.queue.lock();
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.semaphore.queue.lock().finish(&self.namespace);
        self.semaphore.hand_out();
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_waiter_that_gives_up_keeps_no_permit() {
        let (semaphore, namespace) = (FairSemaphore::new(1), Name::from("a"));
        let acquire = || semaphore.acquire(&namespace).now_or_never();
        let held = acquire();
        assert!(held.is_some() && acquire().is_none());
        drop(held);
        assert!(acquire().is_some());
    }
}
