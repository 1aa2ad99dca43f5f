//! Reads and deletes the modules that are stored in the cluster.

use rehook_core::{
    Digest, Problem, names,
    names::HOST_NAMESPACE,
    object::{ApiKind, live::Live},
    reason,
};
pub use rehook_formats::stored::pieces;
use rehook_formats::stored::{MODULE_LABEL, content, module_id, piece_count, piece_name, unpack};

use crate::Api;

fn config_maps() -> ApiKind {
    ApiKind::new("v1", "ConfigMap", "configmaps")
}

/// A stored module, checked against its digest.
pub async fn read(api: &Api, plugin: &str, digest: &Digest) -> Result<Vec<u8>, Problem> {
    let unavailable =
        |why: String| Problem::new(reason::MODULE_UNAVAILABLE, format!("the stored module {digest} {why}"));
    let (mut packed, mut count, mut index) = (Vec::new(), 1, 0);
    while index < count {
        let name = piece_name(plugin, digest, index);
        let piece = api.get(&config_maps(), HOST_NAMESPACE, &name).await;
        let piece = piece.map_err(|error| unavailable(format!("cannot be read: {error}")))?.ok_or_else(|| {
            unavailable(format!("lacks ConfigMap {HOST_NAMESPACE}/{name}; check the digest, or run `rehook install`"))
        })?;
        if index == 0 {
            count = piece_count(&piece);
        }
        packed.extend(content(&piece));
        index += 1;
    }
    let digest = digest.clone();
    let unpacked = tokio::task::spawn_blocking(move || unpack(&packed, &digest)).await;
    unpacked.map_err(|error| unavailable(format!("cannot be unpacked: {error}")))?
}

/// Deletes one of a plugin's stored modules, or all of them.
pub async fn delete(api: &Api, plugin: &str, digest: Option<&Digest>) -> Result<(), Problem> {
    let selector = match digest {
        Some(digest) => format!("{MODULE_LABEL}={}", module_id(plugin, digest)),
        None => format!("{MODULE_LABEL},{}={}", names::INSTALLED_FOR_LABEL, names::plugin_id(plugin)),
    };
    let deleted = async {
        let (pieces, _) =
            api.list_metadata(&config_maps(), HOST_NAMESPACE, &[("labelSelector", &selector)], Live::new).await?;
        for piece in &pieces {
            api.delete(&config_maps(), piece).await?;
        }
        Ok(())
    };
    deleted.await.map_err(|error: crate::api::ApiError| error.problem("deleting stored modules", reason::DELETE_FAILED))
}
