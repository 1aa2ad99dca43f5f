//! Compares what two modules would list, and tries the candidate on the stored objects of the kinds that it takes over.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use futures::{StreamExt, TryStreamExt, stream};
use rehook_core::{
    Problem,
    object::{ObjectId, live::Live, patch::differences, text_at},
    policy::{grants::Grants, limits::Limits, selection::Selected},
    problem::truncate,
};
use rehook_engine::{changeset::Loss, serve::ServedObject};

use super::StoredFindings;
use crate::{
    api::Api,
    apis::{Served, carry_over},
    backends::Backends,
    revisions::LoadedRevision,
};

const PARTS_AT_ONCE: usize = 4;

pub struct ServedRehearsal<'a> {
    /// The host's own.
    pub api: &'a Api,
    pub backends: &'a Backends,
    pub plugin: &'a str,
    pub limits: Limits,
    pub selected: &'a Selected,
    pub active: Option<&'a Arc<LoadedRevision>>,
    pub candidate: &'a Arc<LoadedRevision>,
    /// What the candidate may do meanwhile.
    pub grants: Grants,
}

type Listing = BTreeMap<ObjectId, ServedObject>;

impl ServedRehearsal<'_> {
    /// Fails only if the cluster cannot be read, which says nothing of the candidate.
    pub async fn add_to(self, found: &mut StoredFindings) -> Result<(), Problem> {
        let active = self.active.filter(|active| !active.grants.apis.is_empty());
        if active.is_none() && self.candidate.description().apis.is_empty() {
            return Ok(());
        }
        let (candidate, mut objections) = (self.served(self.candidate, self.grants.clone()).await?, Vec::new());
        let versions: BTreeSet<&str> =
            self.candidate.description().apis.iter().map(|api| &*api.kind.api_version).collect();
        for version in versions {
            let crds = carry_over::replaced_crds(self.api, self.plugin, self.candidate.description(), version).await?;
            for object in carry_over::stored_objects(&candidate, &crds).await? {
                if let Err(problem) = carry_over::plan(&candidate, &object).await? {
                    objections.push((object.uid.clone(), format!("{} would not carry over: {problem}", object.id)));
                }
            }
        }
        if let Some(active) = active {
            let active = self.served(active, (*active.grants).clone()).await?;
            active.runtime.watch_parents().await?;
            let mut parents = active.runtime.parents();
            parents.sort_by(|a, b| a.id.cmp(&b.id));
            for parent in parents
                .iter()
                .filter(|parent| !parent.deleting && self.selected.includes(&parent.id.namespace, &parent.labels))
            {
                compare(&active, &candidate, parent, &mut objections, found).await;
            }
        }
        found.objects += objections.len() as u32;
        let objection =
            |(uid, line): (String, String)| (Loss::of_stored_object(&uid, "served".into()), truncate(&line, 600));
        found.objections.extend(objections.into_iter().map(objection));
        Ok(())
    }

    async fn served(&self, revision: &Arc<LoadedRevision>, grants: Grants) -> Result<Served, Problem> {
        let terms = (grants, self.selected.clone(), self.limits);
        Served::new((self.api, self.backends), self.plugin, revision.clone(), terms, None).await
    }
}

/// An object that goes, or gets another UID, takes all that it owns with it.
async fn compare(
    active: &Served,
    candidate: &Served,
    parent: &Arc<Live>,
    objections: &mut Vec<(String, String)>,
    found: &mut StoredFindings,
) {
    // What neither can list is in no one's view.
    let Ok(before) = list(active, parent).await else { return };
    let after = match list(candidate, parent).await {
        Ok(after) => after,
        Err(problem) => {
            let line = format!("the objects of {} could not be listed: {}", parent.id, problem.explain());
            return objections.push((parent.uid.clone(), line));
        }
    };
    for (id, old) in &before {
        let (old, new) = (old.value(), after.get(id).map(ServedObject::value));
        let uid = text_at(&old, "/metadata/uid");
        match new {
            None => objections.push((uid.into(), format!("{id} would no longer be served"))),
            Some(new) if new["metadata"]["uid"] != uid => {
                objections.push((uid.into(), format!("{id} would get another UID")))
            }
            Some(new) => {
                let changes = differences(&old, &new);
                let first = changes.iter().find(|change| change.pointer() != "/metadata/resourceVersion");
                found.changes.extend(first.map(|change| truncate(&format!("{id} would change at {change}"), 600)));
            }
        }
    }
    found.changes.extend(after.keys().filter(|id| !before.contains_key(id)).map(|id| format!("{id} would be new")));
}

async fn list(served: &Served, parent: &Arc<Live>) -> Result<Listing, Problem> {
    let apis = &served.revision.description().apis;
    if !apis.iter().any(|api| parent.id.is(api.parent.group(), &api.parent.kind)) {
        return Ok(Listing::new());
    }
    let caller = served.once(parent);
    let (hooks, parts) = (caller.hooks(), caller.hooks().index().await.parts?);
    let calls: Vec<_> = parts.values().map(|state| hooks.list_part(state)).collect();
    let listed: Vec<_> = stream::iter(calls).buffered(PARTS_AT_ONCE).try_collect().await?;
    let granted = listed
        .into_iter()
        .flatten()
        .filter(|it| served.revision.grants.apis.iter().any(|kind| it.id.is(kind.group(), &kind.kind)));
    Ok(granted.map(|object| (object.id.clone(), object)).collect())
}
