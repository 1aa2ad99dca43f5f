//! Removes a revision from git when it was deleted on purpose, and never when it goes with something else.

use rehook_sdk::prelude::*;

use crate::{
    api::{Lifecycle, Revision, commit_of},
    revision::rival,
    store::{Store, deletion_marker, find_repository},
};

pub const CRD_API: &str = "apiextensions.k8s.io/v1";
pub const CRD: &str = "CustomResourceDefinition";
pub const REVISIONS_CRD: &str = "packagerevisions.porch.kpt.dev";

fn is_going(seen: &Observed, target: &ObjectRef) -> Result<bool> {
    let object: Option<Value> = seen.get_object(target)?;
    Ok(object.is_none_or(|object| !object["metadata"]["deletionTimestamp"].is_null()))
}

pub fn finalize(seen: &Observed, wanted: &mut Desired) -> Result {
    let revision: Revision = seen.parent()?;
    let spec = &revision.spec;
    if spec.lifecycle == Lifecycle::Published
        || is_going(seen, &ObjectRef::new("v1", "Namespace", revision.namespace().unwrap_or_default()))?
        || is_going(seen, &ObjectRef::new(CRD_API, CRD, REVISIONS_CRD))?
    {
        return Ok(());
    }
    let repository = find_repository(seen, &spec.repository)?.filter(|it| it.metadata.deletion_timestamp.is_none());
    let Some(repository) = repository else { return Ok(()) };
    let store = Store::open(seen, repository)?;
    let Some(entry) = store.find(&spec.package_name, &spec.workspace_name)? else { return Ok(()) };

    let is_main = entry.reference == store.main_ref();
    // A discovered revision is pruned when its ref goes, and a ref that has come back since is not its to remove.
    let is_own = if spec.discovered { commit_of(&revision) == Some(&entry.commit) } else { !is_main };
    let is_asked = entry.revision.is_some() == (spec.lifecycle == Lifecycle::DeletionProposed);
    if !is_own || !is_asked || rival(seen, &store, &revision)?.is_some() {
        return Ok(());
    }
    let push = wanted.push(&store.git);
    let target = is_main.then(|| {
        let message = format!("Remove {}\n", entry.path);
        push.add_commit(store.commit(Some(&entry.commit), message, vec![(entry.path.clone(), None)]))
    });
    push.set_ref(&entry.reference, Some(&entry.commit), target.as_deref());
    let marker = entry.revision.as_ref().map(|revision| deletion_marker(&entry.path, revision));
    if let Some(marker) = marker.filter(|marker| store.at(marker).is_some()) {
        push.set_ref(&marker, store.at(&marker), None);
    }
    wanted.wait("Pushing", "the revision is being removed from git");
    Ok(())
}
