//! PackageRevisionResources: shows a revision's files, and takes edits to them.
//!
//! Each write of the plugin's names the generation that it replaces, and admission refuses it if that is not the
//! current one. So no edit is overwritten, and any later generation is an edit.

use rehook_sdk::prelude::*;

use crate::{
    api::{API, Lifecycle, RESOURCES, REVISION, Resources, ResourcesSpec, ResourcesStatus, Revision, commit_of},
    content::{Content, difference},
    functions,
    note::Note,
    revision::Stored,
};

/// Leaves room for metadata and status within what etcd stores.
const MAX_BYTES: u64 = 1 << 20;
const AVAILABLE: &str = "ResourcesAvailable";

fn child_of(seen: &Observed, revision: &Revision) -> Result<Option<Resources>> {
    Ok(seen.child(&ObjectRef::new(API, RESOURCES, revision.name())).map(|child| child.object()).transpose()?)
}

fn generation(resources: &Resources) -> i64 {
    resources.metadata.generation.unwrap_or_default()
}

fn is_edited(resources: &Resources) -> bool {
    generation(resources) > resources.spec.replaces_generation + 1
}

/// Whether admission still lets users edit the files.
pub fn is_open(seen: &Observed, revision: &Revision) -> Result<bool> {
    Ok(child_of(seen, revision)?.is_some_and(|child| child.spec.lifecycle == Lifecycle::Draft))
}

/// Pushes an edit that is not in git yet, and returns whether there is one.
pub fn commit_edit(seen: &Observed, wanted: &mut Desired, stored: &Stored) -> Result<bool> {
    let Stored { revision, store, entry, note } = stored;
    let child = child_of(seen, revision)?.filter(|child| is_edited(child) && entry.revision.is_none());
    let Some(child) = child else { return Ok(false) };
    let edit = Some(format!("{}/{}", child.metadata.uid.as_deref().unwrap_or_default(), generation(&child)));
    if note.edit == edit {
        return Ok(false);
    }
    let edited = &child.spec.resources;
    porch_kpt::check_files(edited).map_err(|fault| Failure::permanent("InvalidPath", fault))?;
    let (rendered, status) = functions::render(seen, edited)?;
    let before = Content::read(&store.git, &entry.commit, &entry.path)?.text;
    let changes = difference(&entry.path, &before, rendered.as_ref().unwrap_or(edited));
    let message = Note { edit, render_status: Some(status), ..entry.note() }.message(&format!("Edit {}", entry.path));

    let push = wanted.push(&store.git);
    let commit = push.add_commit(store.commit(Some(&entry.commit), message, changes));
    push.set_ref(&entry.reference, Some(&entry.commit), Some(&commit));
    Ok(true)
}

/// Returns the files, if they are few enough to read.
pub fn show(seen: &Observed, wanted: &mut Desired, stored: &Stored) -> Result<Option<Content>> {
    let Stored { revision, store, entry, .. } = stored;
    let mut size: u64 = store.git.tree(&entry.commit, &entry.path)?.iter().map(|file| file.size).sum();
    let content = (size <= MAX_BYTES).then(|| Content::read(&store.git, &entry.commit, &entry.path)).transpose()?;
    if let Some(content) = &content {
        size = json!(content.text).to_string().len() as u64;
    }
    let Some(shown) = content.as_ref().filter(|_| size <= MAX_BYTES) else {
        let message = format!("the files have {size} bytes, and one object holds {MAX_BYTES}; edit them with git");
        wanted.set_condition(Condition::new(AVAILABLE, false, "PackageTooLarge").because(message));
        wanted.allow_empty();
        return Ok(content);
    };
    wanted.set_condition(Condition::new(AVAILABLE, true, "Shown"));

    let child = child_of(seen, revision)?;
    let is_current =
        |it: &&Resources| !is_edited(it) && it.spec.commit == entry.commit && it.spec.lifecycle == entry.lifecycle;
    if let Some(current) = child.as_ref().filter(is_current) {
        wanted.keep(current.reference()).ready_when_applied();
        return Ok(content);
    }
    let spec = ResourcesSpec {
        resources: shown.text.clone(),
        lifecycle: entry.lifecycle,
        commit: entry.commit.clone(),
        replaces_generation: child.as_ref().map_or(0, generation),
    };
    let manifest =
        json!({ "apiVersion": API, "kind": RESOURCES, "metadata": { "name": revision.name() }, "spec": spec });
    wanted.apply(manifest).ready_when_applied();
    Ok(content)
}

/// Ready once the object shows what is in git, with that commit's render status.
pub fn reconcile(seen: &Observed, wanted: &mut Desired) -> Result {
    let resources: Resources = seen.parent()?;
    let revision: Option<Revision> = seen.get_object(&ObjectRef::new(API, REVISION, resources.name()))?;
    let revision = revision.filter(|it| !is_edited(&resources) && commit_of(it) == Some(&resources.spec.commit));
    wanted.set_condition(match &revision {
        Some(_) => Condition::new("Ready", true, "Committed"),
        None => Condition::new("Ready", false, "NotCommitted").because("see the PackageRevision of the same name"),
    });
    wanted.set_status(ResourcesStatus { render_status: revision.and_then(|revision| revision.status?.render_status) });
    Ok(())
}
