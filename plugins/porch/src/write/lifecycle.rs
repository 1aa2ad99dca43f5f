//! Moves and removes a revision's refs.

use porch_kpt::Kptfile;
use rehook_sdk::prelude::*;

use super::{Stored, Write, invalid};
use crate::{
    api::{
        APPROVAL,
        Lifecycle::{self, DeletionProposed, Draft, Proposed, Published},
    },
    content::Content,
    note::Note,
    record::Record,
    store::{Entry, Store, deletion_marker, tag, working_branch},
};

fn next(lifecycle: Lifecycle) -> &'static str {
    match lifecycle {
        Draft => "Proposed",
        Proposed => "Draft or Published",
        Published => "DeletionProposed",
        DeletionProposed => "Published",
    }
}

fn main_of(store: &Store) -> Result<&str> {
    store.main()?.ok_or_else(|| Failure::retryable("Unavailable", "the main branch is being created; try again"))
}

impl Write<'_, '_> {
    pub fn move_to(&mut self, lifecycle: Lifecycle) -> Result {
        let stored = self.stored()?;
        let (Stored { store, entry, .. }, mut revision) = (&stored, stored.entry.revision.clone());
        let (commit, marker) =
            (Some(entry.place.id.as_str()), deletion_marker(&self.path, revision.as_deref().unwrap_or_default()));
        match (entry.lifecycle, lifecycle) {
            (from @ Draft, Proposed) | (from @ Proposed, Draft) => {
                if from == Draft {
                    self.publishable(&stored)?;
                }
                let [old, new] = [from, lifecycle].map(|it| working_branch(it, &self.path, &entry.workspace));
                self.wanted.push(&store.git).set_ref(new, None, commit).set_ref(old, commit, None);
            }
            (Proposed, Published) => revision = Some(self.publish(&stored)?),
            (Published, DeletionProposed) => {
                let target = if entry.head.is_some() { &entry.place.id } else { main_of(store)? };
                self.wanted.push(&store.git).set_ref(marker, None, Some(target));
            }
            (DeletionProposed, Published) => {
                self.wanted.push(&store.git).set_ref(&marker, store.at(&marker), None);
            }
            (from, _) => return Err(invalid(format!("a {from:?} revision can only become {}", next(from)))),
        }
        let kptfile = entry.place.kptfile(&store.git)?;
        let shown = self.view(&Entry { lifecycle, revision, ..stored.entry }, kptfile.as_deref()).revision();
        self.call.show(shown);
        Ok(())
    }

    fn publishable(&self, Stored { store, entry, .. }: &Stored) -> Result<Content> {
        let content = entry.place.content(&store.git)?;
        Kptfile::of(&content.text).map_err(|fault| Failure::permanent("InvalidKptfile", fault))?;
        content.check_copyable()?;
        store.check_room(&self.path)?;
        Ok(content)
    }

    /// One atomic push, so a rival for the number or a main branch that moved fails it whole, and it is made anew.
    fn publish(&mut self, stored: &Stored) -> Result<String> {
        self.call.require_subresource(APPROVAL);
        let Stored { store, package, entry } = stored;
        let highest = package.latest().and_then(|(numbers, _)| numbers.first().copied()).unwrap_or(0);
        let revision = format!("v{}", highest.saturating_add(1));
        let note = Note { revision: Some(revision.clone()), ..self.note(stored)? };
        let (main, changes) = (main_of(store)?, self.publishable(stored)?.replacing(&self.path)?);
        let message = note.message(&format!("Publish {}/{revision}", self.path));

        let push = self.wanted.push(&store.git);
        let commit = push.add_commit(store.commit(Some(main), message, changes));
        push.set_ref(store.main_ref(), Some(main), Some(&commit));
        push.set_ref(tag(&self.path, &revision), None, Some(&commit));
        push.set_ref(working_branch(Proposed, &self.path, &entry.workspace), Some(&entry.place.id), None);
        Ok(revision)
    }

    pub fn delete(self) -> Result {
        let Stored { store, entry, .. } = self.stored()?;
        if entry.lifecycle == Published {
            return Err(Failure::permanent(
                "Forbidden",
                "a Published revision cannot be deleted; set its lifecycle to DeletionProposed first",
            ));
        }
        let push = self.wanted.push(&store.git);
        if let Some(head) = &entry.head {
            push.set_ref(&head.reference, Some(&entry.place.id), None);
        } else {
            let (main, message) = (main_of(&store)?, format!("Remove {}\n", self.path));
            let commit = push.add_commit(store.commit(Some(main), message, vec![(self.path.clone(), None)]));
            push.set_ref(store.main_ref(), Some(main), Some(&commit));
        }
        if let Some(marker) = entry.revision.map(|revision| deletion_marker(&self.path, &revision)) {
            push.set_ref(&marker, store.at(&marker), None);
        }
        self.record.remove(self.call);
        Record::of_resources(self.seen, self.record.name())?.remove(self.call);
        Ok(())
    }
}
