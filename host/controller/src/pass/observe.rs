//! Finds a parent's children in the cache. A kind that cannot be watched is never taken for one with no children.

use std::sync::Arc;

use jiff::Timestamp;
use rehook_core::{
    Problem,
    object::{ApiKind, claim::Claimant, live::Live},
    policy::grants::Verbs,
    reason,
    result::validate::Valid,
};

use super::Pass;
use crate::{
    cache::{Interest, Purpose, Watch},
    runtime::Runtime,
};

/// A parent and its children at one moment.
#[derive(Clone)]
pub struct Observation {
    pub parent: Arc<Live>,
    pub claimant: Claimant,
    pub children: Vec<Arc<Live>>,
    /// The kinds of which it may have more children, and why that cannot be told.
    pub unseen: Vec<(ApiKind, Problem)>,
    pub now: Timestamp,
}

impl Observation {
    /// Fails unless `children` is known to be all of them.
    pub fn check_complete(&self) -> Result<(), Problem> {
        self.unseen.first().map_or(Ok(()), |(_, problem)| Err(problem.clone()))
    }

    /// Fails if the result has a child of a kind that cannot be seen.
    pub fn check_covers(&self, result: &Valid) -> Result<(), Problem> {
        let is_wanted = |kind: &ApiKind| result.children.iter().any(|child| child.id.is(kind.group(), &kind.kind));
        self.unseen.iter().find(|(kind, _)| is_wanted(kind)).map_or(Ok(()), |(_, problem)| Err(problem.clone()))
    }
}

/// The watches on a kind's children, once each has synced or failed.
async fn settled_watches(runtime: &Runtime, kind: &ApiKind) -> Result<Vec<Arc<Watch>>, Problem> {
    let mut scopes = runtime.grants().watch_scopes(kind, Verbs::CONTRIBUTE);
    if scopes.is_empty() {
        return Ok(Vec::new());
    }
    let Some(served) = runtime.cache.discovery.find(&kind.api_version, &kind.kind).await? else {
        return Ok(Vec::new());
    };
    // A right in a namespace gives none to objects that have no namespace.
    scopes.retain(|scope| served.namespaced || scope.namespace.is_none());
    let watches: Vec<_> = scopes.iter().map(|scope| runtime.cache.watch(Purpose::Children, kind, scope)).collect();
    for watch in &watches {
        let _ = watch.synced().await;
    }
    Ok(watches)
}

/// The synced watches on a kind's children.
pub async fn child_watches(runtime: &Runtime, parent: &Live, kind: &ApiKind) -> Result<Vec<Arc<Watch>>, Problem> {
    let watches = settled_watches(runtime, kind).await;
    let synced =
        watches.and_then(|all| all.iter().try_for_each(|watch| watch.health().unwrap_or(Ok(()))).map(|()| all));
    synced.inspect_err(|_| wake_on_recovery(runtime, parent, kind))
}

fn wake_on_recovery(runtime: &Runtime, parent: &Live, kind: &ApiKind) {
    runtime.cache.waker().tracker.add(&parent.id, Interest::kind(&kind.api_version, &kind.kind));
}

/// A kind's objects outlive the version that they were written in. `must_know` forbids an answer from a while ago.
async fn in_served_version(runtime: &Runtime, kind: ApiKind, must_know: bool) -> Result<ApiKind, Problem> {
    let discovery = &runtime.cache.discovery;
    let is_absent = matches!(discovery.find(&kind.api_version, &kind.kind).await, Ok(None));
    if !is_absent || !(runtime.child_kinds.is_due_for_search(&kind) || must_know) {
        return Ok(kind);
    }
    let Some(served) = discovery.any_version(&kind).await? else { return Ok(kind) };
    runtime.child_kinds.remember([&served]).await.map(|()| served)
}

async fn claimed(runtime: &Runtime, parent: &Live, kind: &ApiKind) -> Result<Vec<Arc<Live>>, Problem> {
    let kind = in_served_version(runtime, kind.clone(), parent.deleting).await?;
    let mut children = Vec::new();
    for watch in settled_watches(runtime, &kind).await? {
        let found = watch.claimed_by(&parent.uid);
        // The host makes no claims of a kind whose watch is down. So a parent that had no such child when the watch
        // failed has none now, short of `rehook adopt`. One that is about to go for good does not rely on that.
        let has_none = watch.has_listed() && found.is_empty() && !parent.deleting;
        if !has_none {
            watch.health().transpose()?;
        }
        children.extend(found);
    }
    Ok(children)
}

/// Fails unless all children can be seen.
pub async fn observe(runtime: &Runtime, parent: Arc<Live>) -> Result<Observation, Problem> {
    let seen = observe_what_can_be_seen(runtime, parent).await;
    seen.check_complete().map(|()| seen)
}

async fn observe_what_can_be_seen(runtime: &Runtime, parent: Arc<Live>) -> Observation {
    let claimant = Claimant::new(&runtime.plugin, &parent);
    let (mut children, mut unseen) = (Vec::new(), Vec::new());
    for kind in runtime.child_kinds.all() {
        match claimed(runtime, &parent, &kind).await {
            Ok(found) => children.extend(found.into_iter().filter(|child| child.claim_of(&claimant).is_some())),
            Err(problem) => {
                wake_on_recovery(runtime, &parent, &kind);
                unseen.push((kind, problem));
            }
        }
    }
    // A claim on an object that the parent may not reach is forged, or rests on a grant that has been revoked.
    let may_leave = runtime.grants().check_leaves(&parent.id.namespace).is_ok();
    children.retain(|child| !child.id.is_the_hosts() && (may_leave || child.id.namespace == parent.id.namespace));
    children.sort_by(|a, b| a.id.cmp(&b.id));
    children.dedup_by(|a, b| a.id == b.id);
    Observation { parent, claimant, children, unseen, now: Timestamp::now() }
}

impl Pass<'_> {
    /// A kind that cannot be seen holds up only what depends on it. But a candidate is judged by what it would
    /// delete, and clean-up must miss nothing.
    pub(super) async fn observe(&mut self, on_trial: bool) -> Result<Observation, Problem> {
        let is_orphaning = self.runtime.cache.waker().saw_orphaning(&self.parent);
        if !is_orphaning {
            self.find_unanswered().await?;
        }
        let seen = observe_what_can_be_seen(self.runtime, self.parent.clone()).await;
        if on_trial || (self.parent.deleting && !is_orphaning) {
            seen.check_complete()?;
        }
        Ok(seen)
    }

    /// Asks the server about each creation whose reply was lost, since the watch may be slow to tell of it.
    async fn find_unanswered(&mut self) -> Result<(), Problem> {
        for (id, kind) in self.memory.unanswered.clone() {
            match self.runtime.api.get_live(&kind, &id).await {
                Ok(Some(child)) => drop(self.runtime.cache.wrote(Purpose::Children, child, &self.parent.id)),
                Ok(None) => {}
                Err(error) if self.parent.deleting => {
                    return Err(error.problem(format_args!("reading {id}"), reason::UNAVAILABLE));
                }
                Err(_) => continue,
            }
            self.memory.unanswered.remove(&id);
        }
        Ok(())
    }
}
