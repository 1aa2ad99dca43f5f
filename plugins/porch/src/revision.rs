//! A PackageRevision: each call makes at most one push, and reports only what it read from git.

use porch_kpt::Kptfile;
use rehook_sdk::{k8s_openapi::jiff::Timestamp, prelude::*};

use crate::{
    api::{Revision, RevisionStatus, commit_of, holder, revisions_of},
    content::Content,
    lifecycle,
    note::Note,
    resources,
    store::{Entry, Store},
    tasks,
};

/// A revision that is in git, as one call sees it.
pub struct Stored<'a> {
    pub revision: &'a Revision,
    pub store: &'a Store,
    pub entry: Entry,
    /// Of the commit that the revision is at.
    pub note: Note,
}

pub fn reconcile(seen: &Observed, wanted: &mut Desired) -> Result {
    advance(seen, wanted).inspect_err(|failure| {
        let Problem { reason, message } = failure.problem();
        wanted.set_condition(Condition::new("Ready", false, reason).because(message));
    })
}

/// The name of another object that holds this one's workspace.
pub fn rival(seen: &Observed, store: &Store, revision: &Revision) -> Result<Option<String>> {
    let all = revisions_of(seen, &store.repository)?;
    let holder = holder(&all, &revision.spec.package_name, &revision.spec.workspace_name);
    Ok(holder.map(|holder| holder.name().to_owned()).filter(|name| name != revision.name()))
}

fn advance(seen: &Observed, wanted: &mut Desired) -> Result {
    let revision: Revision = seen.parent()?;
    let (spec, store) = (&revision.spec, Store::named(seen, &revision.spec.repository)?);
    let is_branch = !spec.discovered && spec.workspace_name == store.branch();
    if let Some(other) = rival(seen, &store, &revision)?.or(is_branch.then(|| "the Repository's branch".into())) {
        let message = format!("the workspace {} belongs to {other}; choose another workspaceName", spec.workspace_name);
        return Err(Failure::permanent("WorkspaceTaken", message));
    }
    let Some(entry) = store.find(&spec.package_name, &spec.workspace_name)? else {
        if spec.discovered || commit_of(&revision).is_some() {
            let message = "its branch or tag is gone from git; restore that, or delete this object";
            return Err(Failure::permanent("NotInGit", message));
        }
        return tasks::create(seen, wanted, &store, &revision);
    };
    let head = store.git.history(&entry.commit, None, 1)?.pop();
    let note = head.as_ref().and_then(|commit| Note::of(commit, &entry.path)).unwrap_or_default();
    let stored = Stored { revision: &revision, store: &store, entry, note };

    if resources::commit_edit(seen, wanted, &stored)? || lifecycle::advance(seen, wanted, &stored)? {
        wanted.wait("Pushing", "git is being updated");
        return Ok(());
    }
    let content = resources::show(seen, wanted, &stored)?;
    report(wanted, stored, content, head.map(|commit| commit.authorship.time));
    Ok(())
}

fn report(wanted: &mut Desired, stored: Stored, content: Option<Content>, time: Option<u64>) {
    let Stored { store, entry, note, .. } = stored;
    let kptfile = content.map(|content| Kptfile::of(&content.text)).transpose();
    let render_error = note.render_status.as_ref().map(|status| &status.error).filter(|error| !error.is_empty());
    match (&kptfile, render_error) {
        (Err(fault), _) => wanted.set_condition(Condition::new("Ready", false, "InvalidKptfile").because(fault)),
        (_, Some(error)) => wanted.set_condition(Condition::new("Ready", false, "RenderFailed").because(error)),
        _ => {}
    }
    if store.latest(&entry.path).is_some_and(|(_, latest)| Some(latest) == entry.revision.as_deref()) {
        wanted.set_label("kpt.dev/latest-revision", "true");
    }
    let kptfile = kptfile.ok().flatten().unwrap_or_default();
    let published = time.filter(|_| entry.reference.starts_with("refs/tags/"));
    let published = published.and_then(|time| Timestamp::from_second(time.try_into().ok()?).ok());
    wanted.set_status(RevisionStatus {
        derived_name: Some(store.derived_name(&entry.path, &entry.workspace)),
        lifecycle: Some(entry.lifecycle),
        revision: entry.revision,
        commit: Some(entry.commit),
        publish_timestamp: published.map(|time| time.to_string()),
        upstream_lock: kptfile.upstream_lock.map(|git| json!({ "type": "git", "git": git })),
        package_conditions: (!kptfile.conditions.is_empty()).then(|| json!(kptfile.conditions)),
        render_status: note.render_status,
    });
}
