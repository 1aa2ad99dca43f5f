//! A parent that leaves one Plugin's selection, and may enter another's. Its children stay throughout.

use std::{sync::Arc, time::Duration};

use rehook_core::{
    names,
    object::{ApiKind, ObjectId},
};

use crate::{cache::Purpose, call::observe_what_can_be_seen, finalizers, finalizers::Finalizer, runtime::Runtime};

const RETRY: Duration = Duration::from_secs(2);

/// Takes the plugin's finalizer off an object that it does not serve, since nothing else ever would.
pub async fn let_go(runtime: &Arc<Runtime>, id: &ObjectId) {
    let Some(parent) = runtime.cache.find(Purpose::Parents, id) else { return };
    let Some(kind) = runtime.charter.parent_kinds.iter().find(|kind| id.is(kind.group(), &kind.kind)) else { return };
    let finalizer = names::parent_finalizer(&runtime.plugin);
    if runtime.serves(&parent) || !parent.finalizers.contains(&finalizer) {
        return;
    }
    let released = async {
        // If no Plugin takes the parent over, only the garbage collector is left to delete its children.
        for child in observe_what_can_be_seen(runtime, parent.clone()).await.children {
            if let Some(kind) = runtime.child_kinds.version_of(&ApiKind::new(&child.api_version, &child.id.kind, "")) {
                finalizers::release_anchor(&runtime.api, &kind, &child).await?;
            }
        }
        finalizers::set(&runtime.api, kind, &parent, &finalizer, Finalizer::Absent).await
    };
    match released.await {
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
