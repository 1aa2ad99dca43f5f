//! The actions that are being performed, one at most for each parent, and what the host has recorded of the others.
//! These outlive a runtime, so that neither a swap nor a suspension has an action cut short or repeated.

use std::{collections::HashMap, time::Duration};

use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use parking_lot::Mutex;
use rehook_core::{
    object::{ObjectId, live::Live},
    result::outcomes::{Outcome, Outcomes},
};
use tokio_util::task::AbortOnDropHandle;

/// What to record, and the pause that the other side has asked for. Absent if the attempt was cut short.
pub type Ending = Option<(Outcome, Option<Duration>)>;

#[derive(Default)]
pub struct Attempts {
    running: Mutex<HashMap<ObjectId, Running>>,
    /// With the parent's UID.
    records: Mutex<HashMap<ObjectId, (String, Outcomes)>>,
}

#[derive(Clone)]
pub struct Running {
    parent_uid: String,
    pub key: String,
    /// The action's record as the attempt began. If that has changed, someone knows better.
    pub record: Option<Outcome>,
    pub ending: Shared<BoxFuture<'static, Ending>>,
}

impl Attempts {
    pub fn start(
        &self,
        parent: &Live,
        key: &str,
        record: Option<Outcome>,
        work: impl Future<Output = Ending> + Send + 'static,
    ) -> Running {
        let ending = AbortOnDropHandle::new(tokio::spawn(work)).map(|ended| ended.ok().flatten()).boxed().shared();
        let running = Running { parent_uid: parent.uid.clone(), key: key.to_owned(), record, ending };
        self.running.lock().insert(parent.id.clone(), running.clone());
        running
    }

    pub fn of(&self, parent: &Live) -> Option<Running> {
        self.running.lock().get(&parent.id).filter(|running| running.parent_uid == parent.uid).cloned()
    }

    pub fn record_of(&self, parent: &Live) -> Option<Outcomes> {
        self.records.lock().get(&parent.id).filter(|(uid, _)| *uid == parent.uid).map(|(_, record)| record.clone())
    }

    pub fn remember(&self, parent: &Live, record: Outcomes) {
        self.records.lock().insert(parent.id.clone(), (parent.uid.clone(), record));
    }

    pub fn forget(&self, parent: &ObjectId) {
        self.records.lock().remove(parent);
        self.end(parent);
    }

    /// Stops one that still runs.
    pub fn end(&self, parent: &ObjectId) {
        self.running.lock().remove(parent);
    }
}
