//! A Repository's readiness, and the discovery of what is already in git.

use rehook_sdk::prelude::*;

use crate::{
    api::{API, REVISION, holder, revisions_of},
    content::join,
    store::Store,
};

pub fn reconcile(seen: &Observed, wanted: &mut Desired) -> Result {
    discover(seen, wanted).inspect_err(|failure| {
        wanted.set_condition(Condition::new("Ready", false, "Error").because(&failure.problem().message));
    })
}

fn discover(seen: &Observed, wanted: &mut Desired) -> Result {
    let store = Store::open(seen, seen.parent()?)?;
    if store.main().is_err() && store.repository.spec.git.create_branch {
        let readme = vec![("README.md".to_owned(), Some(b"This branch holds kpt packages.\n".to_vec()))];
        let push = wanted.push(&store.git);
        let first = push.add_commit(store.commit(None, format!("Create {}\n", store.branch()), readme));
        push.set_ref(store.main_ref(), None, Some(&first));
        wanted.wait("Pushing", "the branch is being created");
        return Ok(());
    }
    store.main()?;

    let (revisions, prefix) = (revisions_of(seen, &store.repository)?, join(store.directory(), ""));
    for entry in store.entries(|_| true)? {
        let package = &entry.path[prefix.len()..];
        if holder(&revisions, package, &entry.workspace).is_some_and(|holder| !holder.spec.discovered) {
            continue;
        }
        let manifest = json!({
            "apiVersion": API,
            "kind": REVISION,
            "metadata": { "name": store.derived_name(&entry.path, &entry.workspace) },
            "spec": {
                "repository": store.repository.name(),
                "packageName": package,
                "workspaceName": entry.workspace,
                "lifecycle": entry.lifecycle,
                "discovered": true,
            },
        });
        wanted.apply(manifest).initial_only("/spec/lifecycle").ready_when_applied();
    }
    wanted.allow_empty();
    wanted.set_condition(Condition::new("Ready", true, "Ready"));
    Ok(())
}
