//! Finds a parent's children in the cache. A kind that cannot be watched is never taken for one with no children.

use std::sync::Arc;

use jiff::Timestamp;
use rehook_core::{
    Problem,
    object::{ApiKind, claim::Claimant, live::Live, seed::Seed},
    ownership::removal::Occasion,
};
use rehook_engine::observation::Observation;

use crate::{
    cache::{Interest, Watch},
    runtime::Runtime,
};

/// The synced watches on a kind's children.
pub async fn child_watches(runtime: &Runtime, parent: &Live, kind: &ApiKind) -> Result<Vec<Arc<Watch>>, Problem> {
    let watches = runtime.settled_watches(kind).await;
    let synced =
        watches.and_then(|all| all.iter().try_for_each(|watch| watch.health().unwrap_or(Ok(()))).map(|()| all));
    synced.inspect_err(|_| wake_on_recovery(runtime, parent, kind))
}

fn wake_on_recovery(runtime: &Runtime, parent: &Live, kind: &ApiKind) {
    runtime.cache.waker().tracker.add(&parent.id, Interest::kind(&kind.api_version, &kind.kind));
}

/// A kind's objects outlive the version that they were written in.
async fn in_served_version(runtime: &Runtime, kind: ApiKind, parent: &Live) -> Result<ApiKind, Problem> {
    let discovery = &runtime.cache.discovery;
    let is_absent = matches!(discovery.find(&kind.api_version, &kind.kind).await, Ok(None));
    // A parent that is about to go for good cannot rely on a search from a while ago.
    if !is_absent || !(runtime.child_kinds.is_due_for_search(&kind) || parent.deleting) {
        return Ok(kind);
    }
    let Some(served) = discovery.any_version(&kind).await? else { return Ok(kind) };
    runtime.child_kinds.remember([&served]).await.map(|()| served)
}

async fn claimed(runtime: &Runtime, parent: &Live, kind: &ApiKind) -> Result<Vec<Arc<Live>>, Problem> {
    let kind = in_served_version(runtime, kind.clone(), parent).await?;
    let mut children = Vec::new();
    for watch in runtime.settled_watches(&kind).await? {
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

/// The kinds that cannot be watched are left in [`Observation::unseen`].
pub async fn observe_what_can_be_seen(runtime: &Runtime, parent: Arc<Live>) -> Observation {
    let mut claimant = Claimant::new(&runtime.plugin, &parent);
    claimant.is_cascading |= parent.deleting && runtime.cache.waker().saw_foreground(&parent);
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
    // A claim on an object that the parent may not reach rests on a grant that has been revoked.
    let may_leave = runtime.grants().check_leaves(&parent.id.namespace).is_ok();
    children.retain(|child| !child.id.is_the_hosts() && (may_leave || child.id.namespace == parent.id.namespace));
    for child in &mut children {
        *child = runtime.judge(child.clone()).await;
    }
    claimant.host_key = runtime.api.verifier().map(|verifier| verifier.key.clone());
    claimant.seed = Seed::of(&claimant, runtime.attached_to(&parent.id), &children);
    let anchor = runtime.anchor.clone();
    let mut seen = Observation { unseen, anchor, ..Observation::new(claimant, parent, children, Timestamp::now()) };
    // The request to orphan may have left the parent before this pass.
    if seen.parent.deleting && runtime.cache.waker().saw_orphaning(&seen.parent) {
        seen.occasion = Occasion::Orphan;
    }
    seen
}
