//! What is remembered of a parent between passes. Losing it seldom costs more than a write.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    hash::BuildHasher,
    sync::Arc,
};

use parking_lot::Mutex;
use rehook_core::{
    object::{
        ApiKind, Name, ObjectId,
        claim::{Claimant, Role},
        live::Live,
    },
    result::desired::Event,
};
use serde_json::Value;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::pacing::{Churn, Fights};
use crate::fetches::Pinned;

#[derive(Default)]
pub struct Memory {
    pub parent_uid: String,
    pub children: KnownChildren,
    /// The children whose creation got no answer, and that may exist though the cache has not heard of them.
    pub unanswered: BTreeMap<ObjectId, ApiKind>,
    /// Other parents' children that it has marked as waited for.
    pub awaited: BTreeMap<ObjectId, ApiKind>,
    /// The pools in whose line it stood after the last pass.
    pub awaited_slots: BTreeSet<(String, Name)>,
    /// The children that the host has deleted to make them again, which is no drift.
    pub recreating: BTreeSet<ObjectId>,
    /// Secrets that were deleted to be made again, until that is done.
    pub replaced: BTreeMap<ObjectId, Arc<Live>>,
    /// The parent's record of its Jobs, which `kubectl replace` would take away.
    pub finished_jobs: Option<String>,
    pub retry: Option<ActionRetry>,
    /// When each action that repeats last ran.
    pub repeated: BTreeMap<String, Instant>,
    pub fights: Fights,
    pub churn: Churn,
    /// A hash of the status that was last sent, and the reply, until a pass finds that all of it was kept.
    pub last_status: Option<(String, Arc<Live>)>,
    /// The events that the last pass returned.
    pub events: Option<HashSet<Event>>,
    pub pinned: Pinned,
    pub failures: u32,
    /// Whether its CRD was found to lack fields, which the cached copy may then lack too.
    pub has_lost_fields: bool,
    /// Whether it was ready when the serving module last ran. An attached parent has no conditions to tell that.
    pub was_ready: Option<bool>,
    /// Queues the parent again.
    pub alarm: Option<AbortOnDropHandle<()>>,
}

/// The action that last failed.
pub struct ActionRetry {
    pub key: String,
    /// A hash of the action and of the parent's request to reconcile. A change to either ends the backoff.
    pub tried: String,
    pub failures: u32,
    /// Absent while the next attempt runs.
    pub due: Option<Instant>,
}

/// By the hash of each child's id, since there is an entry for every child of every parent.
#[derive(Default)]
pub struct KnownChildren(HashMap<u64, KnownChild>);

struct KnownChild {
    /// The hash of its UID. It tells that the child is ours even after `kubectl replace` has stripped its claim.
    uid: Option<u64>,
    /// The hash of the manifest that was last written, and the server's reply. They are kept until a pass finds the
    /// child intact or gone, since to examine every reply at once would cost as much as the write.
    last_write: Option<(u64, Arc<Live>)>,
}

impl KnownChildren {
    fn get(&self, id: &ObjectId) -> Option<&KnownChild> {
        self.0.get(&self.0.hasher().hash_one(id))
    }

    fn entry(&mut self, id: &ObjectId) -> &mut KnownChild {
        self.0.entry(self.0.hasher().hash_one(id)).or_insert(KnownChild { uid: None, last_write: None })
    }

    /// An object that was only contributed to is not the parent's to take back.
    pub fn note(&mut self, child: &Live, claimant: &Claimant) {
        if child.claim_of(claimant).is_some_and(|claim| claim.role != Role::Contributor) {
            self.entry(&child.id).uid = Some(self.0.hasher().hash_one(&child.uid));
        }
    }

    /// Whether the parent has had a child of this name.
    pub fn has_had(&self, id: &ObjectId) -> bool {
        self.get(id).is_some_and(|known| known.uid.is_some())
    }

    /// Whether this very object has been its child.
    pub fn contains(&self, child: &Live) -> bool {
        self.get(&child.id).is_some_and(|known| known.uid == Some(self.0.hasher().hash_one(&child.uid)))
    }

    /// The reply to the last write, if that was of this same manifest.
    pub fn reply_to(&self, id: &ObjectId, manifest: &Value) -> Option<&Live> {
        let (sent, reply) = self.get(id)?.last_write.as_ref()?;
        (*sent == self.0.hasher().hash_one(manifest)).then_some(reply)
    }

    pub fn wrote(&mut self, manifest: &Value, reply: &Arc<Live>) {
        self.entry(&reply.id).last_write = Some((self.0.hasher().hash_one(manifest), reply.clone()));
    }

    pub fn forget_write(&mut self, id: &ObjectId) {
        self.entry(id).last_write = None;
    }

    /// `children` are all that the parent has, sorted by id.
    pub fn observed(&mut self, children: &[Arc<Live>], claimant: &Claimant) {
        for known in self.0.values_mut() {
            known.last_write.take_if(|(_, reply)| children.binary_search_by(|it| it.id.cmp(&reply.id)).is_err());
        }
        children.iter().for_each(|child| self.note(child, claimant));
    }

    pub fn forget(&mut self, id: &ObjectId) {
        self.0.remove(&self.0.hasher().hash_one(id));
    }
}

#[derive(Default)]
pub struct Memories {
    memories: Mutex<HashMap<ObjectId, Box<Memory>>>,
}

impl Memories {
    /// A parent that was made again under the same name starts afresh, but for the places in line that it is to give up.
    pub fn take(&self, id: &ObjectId, uid: &str) -> Memory {
        let kept = *self.memories.lock().remove(id).unwrap_or_default();
        if kept.parent_uid == uid {
            return kept;
        }
        Memory { parent_uid: uid.to_owned(), awaited_slots: kept.awaited_slots, ..Memory::default() }
    }

    pub fn put(&self, id: &ObjectId, memory: Memory) {
        self.memories.lock().insert(id.clone(), Box::new(memory));
    }

    pub fn forget(&self, id: &ObjectId) -> Option<Box<Memory>> {
        self.memories.lock().remove(id)
    }
}
