//! What the host reads as itself, since no plugin should need a right for it.

use std::sync::Arc;

use rehook_core::{
    Problem,
    object::{
        ApiKind, ObjectId, Readiness,
        live::{Live, OwnerReference},
        readiness,
    },
    reason,
};

use super::Runtime;
use crate::Api;

/// Someone who only previews may lack the right to read it.
pub(super) async fn anchor(api: &Api) -> Result<Option<Arc<OwnerReference>>, Problem> {
    let (kind, id) =
        (ApiKind::new("v1", "Namespace", "namespaces"), ObjectId::new("", "Namespace", "", OwnerReference::ANCHOR));
    match api.get_live(&kind, &id).await {
        Ok(found) => Ok(found.map(|namespace| namespace.as_owner(false).into())),
        Err(error) if error.is_denied() && !api.is_the_hosts() => Ok(None),
        Err(error) => Err(Problem::new(
            reason::UNAVAILABLE,
            format!("reading {id}: {error}; see that the host's role is of this release"),
        )),
    }
}

impl Runtime {
    /// The child, as ready if it is a claim that only waits for its first Pod.
    pub async fn judge(&self, child: Arc<Live>) -> Arc<Live> {
        if !child.id.is("", "PersistentVolumeClaim") || child.deleting || child.readiness == Readiness::Ready {
            return child;
        }
        let claim = child.value();
        let Some(class) = readiness::class_of_unused_claim(&claim) else { return child };
        if !self.lazy_classes.lock().contains(class) {
            let found = self
                .host_api
                .get(&ApiKind::new("storage.k8s.io/v1", "StorageClass", "storageclasses"), "", class)
                .await;
            if !found.is_ok_and(|it| it.is_some_and(|it| it["volumeBindingMode"] == "WaitForFirstConsumer")) {
                return child;
            }
            self.lazy_classes.lock().insert(class.into());
        }
        child.judged(Readiness::Ready).into()
    }
}
