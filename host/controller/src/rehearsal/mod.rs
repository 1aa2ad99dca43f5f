//! Rehearses a swap against every live parent. The host does so before each rollout, and `rehook diff` on request.

mod dry_run;
mod finding;
mod parent;

use futures::{StreamExt, TryStreamExt, stream};
use rehook_api::Plugin;
use rehook_core::{Problem, object::ObjectId, policy::grants::Grants};

pub use self::finding::{Change, Finding, Impact};
pub(crate) use self::{dry_run::ServerDryRun, parent::Rehearsal};
use crate::{Api, LoadedRevision, backends::Backends, runtime::Runtime};

const PARENTS_AT_ONCE: usize = 8;

/// Gives each finding to `found`. Parents that are being deleted, or that only one module serves, are left out.
pub(crate) async fn rehearse_all(rehearsal: &Rehearsal<'_>, mut found: impl FnMut(Finding)) -> Result<(), Problem> {
    rehearsal.runtime.watch_parents().await?;
    let served = rehearsal.candidate.description();
    let mut parents = rehearsal.runtime.parents();
    parents.retain(|parent| !parent.deleting && served.parent(&parent.id.group, &parent.id.kind).is_some());
    parents.sort_by(|a, b| a.id.cmp(&b.id));
    // A rehearsal can be long, so each parent is taken as it is when its turn comes.
    let run = |id: ObjectId| async move {
        match rehearsal.runtime.parent(&id).filter(|parent| !parent.deleting) {
            Some(parent) => rehearsal.run(parent).await.map(Some),
            None => Ok(None),
        }
    };
    let rehearsals: Vec<_> = parents.into_iter().map(|parent| run(parent.id.clone())).collect();
    let mut findings = stream::iter(rehearsals).buffered(PARENTS_AT_ONCE);
    while let Some(finding) = findings.try_next().await? {
        finding.into_iter().for_each(&mut found);
    }
    Ok(())
}

/// Rehearses from outside the host, as the installed plugin and within its grants. `api` must be able to impersonate it.
pub async fn preview(
    api: &Api,
    backends: &Backends,
    plugin: &Plugin,
    active: &LoadedRevision,
    candidate: &LoadedRevision,
    new_grants: &Grants,
) -> Result<Vec<Finding>, Problem> {
    let runtime = Runtime::detached(api, backends, plugin, active.description()).await?;
    let grants = runtime.grants().union(new_grants);
    let limits = plugin.spec.limits.unwrap_or_default();
    let mut findings = Vec::new();
    let rehearsal = Rehearsal { runtime: &runtime, active: Some(active), candidate, grants: &grants, limits };
    rehearse_all(&rehearsal, |finding| findings.push(finding)).await?;
    Ok(findings)
}
