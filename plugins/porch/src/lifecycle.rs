//! Moves a revision's refs towards the lifecycle in its spec.

use porch_kpt::Kptfile;
use rehook_sdk::prelude::*;

use crate::{
    api::Lifecycle::{DeletionProposed, Draft, Proposed, Published},
    content::Content,
    note::Note,
    resources,
    revision::Stored,
    store::{deletion_marker, tag, working_branch},
};

/// Returns whether it pushes.
pub fn advance(seen: &Observed, wanted: &mut Desired, stored: &Stored) -> Result<bool> {
    let Stored { revision, store, entry, .. } = stored;
    // Until a user changes it, a discovered spec only says how git once was.
    if revision.spec.discovered && revision.metadata.generation == Some(1) {
        return Ok(false);
    }
    let commit = Some(entry.commit.as_str());
    let marker = deletion_marker(&entry.path, entry.revision.as_deref().unwrap_or_default());
    match (entry.lifecycle, revision.spec.lifecycle) {
        (Draft, Draft) | (Proposed, Proposed) | (Published, Published) | (DeletionProposed, DeletionProposed) => {
            return Ok(false);
        }
        (Draft, Proposed) | (Proposed, Draft) => {
            if entry.lifecycle == Draft {
                publishable(stored)?;
            }
            let branch = working_branch(revision.spec.lifecycle, &entry.path, &entry.workspace);
            wanted.push(&store.git).set_ref(branch, None, commit).set_ref(&entry.reference, commit, None);
        }
        // An edit may still be on its way until the resources are seen to be closed.
        (Proposed, Published | DeletionProposed) if resources::is_open(seen, revision)? => return Ok(false),
        (Proposed, Published | DeletionProposed) => publish(wanted, stored)?,
        (Published, DeletionProposed) => drop(wanted.push(&store.git).set_ref(marker, None, commit)),
        (DeletionProposed, Published) => drop(wanted.push(&store.git).set_ref(&marker, store.at(&marker), None)),
        (found, asked) => {
            let message = format!("it is {found:?} in git, from where it cannot become {asked:?}; make the two agree");
            return Err(Failure::permanent("LifecycleConflict", message));
        }
    }
    Ok(true)
}

fn publishable(Stored { store, entry, .. }: &Stored) -> Result<Content> {
    let content = Content::read(&store.git, &entry.commit, &entry.path)?;
    Kptfile::of(&content.text).map_err(|fault| Failure::permanent("InvalidKptfile", fault))?;
    content.check_copyable()?;
    store.check_room(&entry.path)?;
    Ok(content)
}

/// One atomic push, so a rival for the number or a main branch that moved fails it whole, and it is made anew.
fn publish(wanted: &mut Desired, stored: &Stored) -> Result {
    let Stored { store, entry, note, .. } = stored;
    let highest = store.latest(&entry.path).and_then(|(numbers, _)| numbers.first().copied()).unwrap_or(0);
    let revision = format!("v{}", highest.saturating_add(1));
    let note = Note { revision: Some(revision.clone()), render_status: note.render_status.clone(), ..entry.note() };
    let (main, changes) = (store.main()?, publishable(stored)?.replacing(&entry.path)?);
    let message = note.message(&format!("Publish {}/{revision}", entry.path));

    let push = wanted.push(&store.git);
    let commit = push.add_commit(store.commit(Some(main), message, changes));
    push.set_ref(store.main_ref(), Some(main), Some(&commit));
    push.set_ref(tag(&entry.path, &revision), None, Some(&commit));
    push.set_ref(&entry.reference, Some(&entry.commit), None);
    Ok(())
}
