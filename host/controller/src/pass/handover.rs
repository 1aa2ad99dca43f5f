//! A parent that leaves one Plugin's selection, and may enter another's. Its children stay throughout.

use std::{sync::Arc, time::Duration};

use rehook_api::PluginStatus;
use rehook_core::{
    Problem, names,
    object::{
        ObjectId,
        claim::{Claimant, Role},
        live::Live,
    },
    reason,
};
use serde::Deserialize;

use super::Pass;
use crate::{cache::Purpose, finalizers, plugins::plugins, runtime::Runtime};

const RETRY: Duration = Duration::from_secs(2);

/// Takes the plugin's finalizer off an object that it does not serve, since nothing else ever would.
pub async fn let_go(runtime: &Arc<Runtime>, id: &ObjectId) {
    let Some(parent) = runtime.cache.find(Purpose::Parents, id) else { return };
    let Some(kind) = runtime.charter.parent_kinds.iter().find(|kind| id.is(kind.group(), &kind.kind)) else { return };
    let finalizer = names::parent_finalizer(&runtime.plugin);
    if runtime.serves(&parent) || !parent.finalizers.contains(&finalizer) {
        return;
    }
    match finalizers::set(&runtime.api, kind, &parent, &finalizer, false).await {
        Ok(_) => tracing::info!(plugin = runtime.plugin, parent = %id, "it has left the selection, and was released"),
        // The newer version is on its way, and brings another try.
        Err(error) if error.is_conflict() => {}
        Err(error) => {
            tracing::warn!(plugin = runtime.plugin, parent = %id, %error, "cannot release it");
            let (waker, id) = (runtime.cache.waker().clone(), id.clone());
            tokio::spawn(async move {
                tokio::time::sleep(RETRY).await;
                waker.wake([id]);
            });
        }
    }
}

impl Pass<'_> {
    /// Whether the child is this same parent's, made by a Plugin that served the parent before this one did.
    pub(super) async fn is_inherited(&mut self, child: &Live, claimant: &Claimant) -> Result<bool, super::Halt> {
        let owner = child.claims.iter().find(|claim| claim.role == Role::Owner && claim.uid == claimant.uid);
        let Some(owner) = owner.filter(|claim| claim.plugin != claimant.plugin && !self.kind.attach) else {
            return Ok(false);
        };
        let unknown = |error: crate::api::ApiError| -> Problem {
            error.problem(format_args!("reading the Plugin {}", owner.plugin), reason::UNAVAILABLE)
        };
        let other = self.runtime.host_api.get(&plugins(), "", &owner.plugin).await.map_err(unknown)?;
        let status = PluginStatus::deserialize(&other.unwrap_or_default()["status"]).unwrap_or_default();
        // One that is only attached to the kind shares the parent with this one, and keeps its own children.
        if !status.own_kinds().any(|kind| kind.same_objects(&self.kind.kind)) {
            return Ok(false);
        }
        // The parent may have moved the other way, and this host not have heard.
        self.confirmed = false;
        self.confirm_parent().await.map(|()| true)
    }
}
