//! What the passes have found out for the Plugin's task: how each parent fares in a canary, and what it would lose.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::atomic::{AtomicU64, Ordering},
};

use parking_lot::Mutex;
use rehook_core::object::{ObjectId, live::Live};
use rehook_engine::changeset::Loss;

/// How a parent fares under a candidate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    /// It has passed for now, but a workload has changed, whose Pods may yet crash.
    Soaking,
    Waiting(String),
    Failed(String),
    /// The candidate would lose these, so the serving module ran instead.
    Destructive(Vec<Loss>),
}

/// What is known of a parent's losses under one module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It has had a complete result, so the module has shown all that it takes away.
    Proven,
    /// As much, but only in a rehearsal, and so only for this UID and generation.
    Rehearsed(String, u64),
    Unproven,
    /// These wait for an approval.
    Held(Vec<Loss>),
}

/// Each entry has the number of the rollout whose module it is about.
#[derive(Default)]
pub struct Standings {
    verdicts: Mutex<HashMap<ObjectId, (u32, Verdict)>>,
    standings: Mutex<HashMap<ObjectId, (u32, Standing)>>,
    version: AtomicU64,
    /// The marks of the parents that are to be listed as unproven.
    to_guard: Mutex<BTreeSet<String>>,
    /// Approved losses that have happened, in words by their ids.
    lost: Mutex<BTreeMap<String, String>>,
}

fn find<T: Clone>(entries: &Mutex<HashMap<ObjectId, (u32, T)>>, parent: &ObjectId, rollout: u32) -> Option<T> {
    entries.lock().get(parent).filter(|(number, _)| *number == rollout).map(|(_, entry)| entry.clone())
}

impl Standings {
    pub fn judge(&self, parent: &ObjectId, rollout: u32, verdict: Verdict) {
        self.verdicts.lock().insert(parent.clone(), (rollout, verdict));
    }

    pub fn verdict(&self, parent: &ObjectId, rollout: u32) -> Option<Verdict> {
        find(&self.verdicts, parent, rollout)
    }

    pub fn set(&self, parent: &ObjectId, rollout: u32, standing: Standing) {
        let entry = (rollout, standing);
        if self.standings.lock().insert(parent.clone(), entry.clone()) != Some(entry) {
            self.version.fetch_add(1, Ordering::Release);
        }
    }

    pub fn get(&self, parent: &ObjectId, rollout: u32) -> Option<Standing> {
        find(&self.standings, parent, rollout)
    }

    pub fn is_proven(&self, parent: &Live, rollout: u32) -> bool {
        match self.get(&parent.id, rollout) {
            Some(Standing::Rehearsed(uid, generation)) => {
                (&uid, generation) == (&parent.uid, parent.generation) && !parent.suspended
            }
            standing => standing == Some(Standing::Proven),
        }
    }

    /// Changes whenever a standing does.
    pub fn version(&self) -> u64 {
        self.version.load(Ordering::Acquire)
    }

    pub fn forget(&self, parent: &ObjectId) {
        self.verdicts.lock().remove(parent);
        self.standings.lock().remove(parent);
        self.version.fetch_add(1, Ordering::Release);
    }

    pub fn ask_for_guard(&self, parent: &ObjectId, mark: String) {
        self.forget(parent);
        self.to_guard.lock().insert(mark);
    }

    pub fn take_unguarded(&self) -> BTreeSet<String> {
        std::mem::take(&mut self.to_guard.lock())
    }

    pub fn note_lost(&self, parent: &ObjectId, loss: &Loss) {
        self.lost.lock().insert(loss.id.clone(), format!("{parent} lost {loss}"));
    }

    pub fn take_lost(&self) -> BTreeMap<String, String> {
        std::mem::take(&mut self.lost.lock())
    }

    /// Frees the memory once no parent is in a canary or unproven.
    pub fn clear(&self) {
        (*self.verdicts.lock(), *self.standings.lock()) = Default::default();
    }
}
