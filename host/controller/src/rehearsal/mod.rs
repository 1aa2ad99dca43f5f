//! Rehearses a swap against every live parent. The host does so before each rollout, and `rehook diff` on request.

mod dry_run;
mod finding;
mod losses;
mod parent;
mod served;
mod stored;

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use rehook_api::{Plugin, PluginSpec};
use rehook_core::{
    Problem,
    object::ObjectId,
    policy::{
        description::ParentKind,
        grants::{Grants, RemoteGrants},
    },
    reason,
};

pub(crate) use self::{
    dry_run::ServerDryRun,
    losses::{LossCheck, Subject, unproven},
    parent::{Rehearsal, has_past, keeps},
    served::ServedRehearsal,
    stored::StoredRehearsal,
};
pub use self::{
    finding::{Change, Finding, Impact},
    stored::StoredFindings,
};
use crate::{
    Api, LoadedRevision,
    backends::Backends,
    host_key,
    revisions::{Routing, UnprovenRoute},
    runtime::Runtime,
};

const PARENTS_AT_ONCE: usize = 8;
/// The waits before each further try at the parents that the cluster did not answer for.
const RETRIES: [Duration; 3] = [Duration::from_secs(1), Duration::from_secs(2), Duration::from_secs(4)];

/// Gives each finding to `found`. Fails only if the parents cannot be listed.
pub(crate) async fn rehearse_all(rehearsal: &Rehearsal<'_>, mut found: impl FnMut(Finding)) -> Result<(), Problem> {
    match rehearsal.runtime.watch_parents().await {
        // Without their kind there are no parents, and the candidate may be what mends that.
        Err(problem) if problem.reason != reason::MISSING_KINDS => return Err(problem),
        _ => {}
    }
    let mut due: Vec<ObjectId> = rehearsal.runtime.parents().iter().map(|parent| parent.id.clone()).collect();
    due.sort();
    // A rehearsal can be long, so each parent is taken as it is when its turn comes.
    let run = |id: ObjectId| async move {
        let parent = rehearsal.runtime.parent(&id)?;
        Some(rehearsal.run(parent.clone()).await.unwrap_or_else(|it| Finding::new(&parent, Impact::Unknown(it))))
    };
    for retry in RETRIES.map(Some).into_iter().chain([None]) {
        // Each future is made when its turn comes, since it takes kilobytes.
        let mut findings = stream::iter(std::mem::take(&mut due)).map(run).buffered(PARENTS_AT_ONCE);
        while let Some(finding) = findings.next().await {
            match finding {
                Some(Finding { parent, impact: Impact::Unknown(_), .. }) if retry.is_some() => due.push(parent),
                finding => finding.into_iter().for_each(&mut found),
            }
        }
        match retry.filter(|_| !due.is_empty()) {
            Some(delay) => tokio::time::sleep(delay).await,
            None => break,
        }
    }
    Ok(())
}

/// Rehearses from outside the host, as the installed plugin and within its grants. `api` must be able to impersonate it.
///
/// A `plugin` that does not serve yet has no UID here. Its module then reads what it asks for as `api` itself, and so may reach
/// nothing outside the cluster.
pub async fn preview(
    api: &Api,
    backends: &Backends,
    plugin: &Plugin,
    active: Option<Arc<LoadedRevision>>,
    candidate: &LoadedRevision,
) -> Result<Vec<Finding>, Problem> {
    let grants = match &active {
        Some(active) => active.grants.union(&plugin.spec.all_grants()),
        None => Grants { remote: RemoteGrants::default(), ..(*candidate.grants).clone() },
    };
    let served = active.as_deref().unwrap_or(candidate).description();
    let runtime = Runtime::detached(api, backends, plugin, grants, served).await?;
    runtime
        .child_kinds
        .remember(candidate.description().child_kinds().filter(|kind| runtime.child_kinds.version_of(kind).is_none()))
        .await?;
    let parents = active.iter().flat_map(|active| &active.description().parents);
    let finalized: Vec<_> = parents.filter_map(ParentKind::finalized).cloned().collect();
    let routing = Routing {
        active,
        limits: plugin.spec.limits.unwrap_or_default(),
        unproven: plugin.status.as_ref().map(UnprovenRoute::all_of).unwrap_or_default(),
        ..Routing::default()
    };
    let mut findings = Vec::new();
    rehearse_all(&Rehearsal { runtime: &runtime, routing: &routing, finalized: &finalized, candidate }, |it| {
        findings.push(it)
    })
    .await?;
    Ok(findings)
}

/// As [`preview`], for the candidate's webhooks and served kinds. It reads as `api` itself, since the rights for this are
/// not granted yet. Outside the cluster it reaches only what the serving module may.
pub async fn preview_webhooks(
    api: &Api,
    backends: &Backends,
    plugin: &str,
    spec: &PluginSpec,
    active: Option<&Arc<LoadedRevision>>,
    candidate: &Arc<LoadedRevision>,
) -> Result<StoredFindings, Problem> {
    let (api, limits, selected) =
        (&api.without_impersonation(), spec.limits.unwrap_or_default(), &spec.parents.check()?);
    let mut found = StoredFindings::default();
    if candidate.description().needs_webhooks() {
        let (key, active) = (host_key::read(api).await?, active.map(|active| &**active));
        found = StoredRehearsal { api, plugin, key, limits, selected, active, candidate }.run().await?;
    }
    let remote = active.map(|active| candidate.grants.within(&active.grants).remote).unwrap_or_default();
    let grants = Grants { remote, ..(*candidate.grants).clone() };
    ServedRehearsal { api, backends, plugin, limits, selected, active, candidate, grants }.add_to(&mut found).await?;
    Ok(found)
}
