//! Reads and deletes the modules that are stored in the cluster.

use rehook_core::{
    Digest, Problem, names,
    names::HOST_NAMESPACE,
    object::{
        ApiKind,
        live::{Live, Part},
    },
    reason,
};
pub use rehook_formats::stored::pieces;
use rehook_formats::stored::{MODULE_LABEL, content, copy_of, module_id, piece_count, piece_name, unpack};

use crate::{Api, api::ApiError};

/// Ends the name of the host's own copy of a piece.
const COPY: &str = "-kept";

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
        let get = async |name: &str| {
            let piece = api.get(&config_maps(), HOST_NAMESPACE, name).await;
            piece.map_err(|error| unavailable(format!("cannot be read: {error}")))
        };
        let piece = match get(&name).await? {
            Some(piece) => Some(piece),
            None => get(&format!("{name}{COPY}")).await?,
        };
        let piece = piece.ok_or_else(|| {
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

/// Copies the pieces that a GitOps tool applied. It prunes them once its file names another module, which is while this
/// one still serves.
pub(crate) async fn keep(api: &Api, plugin: &str, digest: &Digest) -> Result<(), Problem> {
    let copied = async {
        let pieces = list(api, plugin, Some(digest)).await?;
        let names: Vec<&str> = pieces.iter().map(|piece| &*piece.id.name).collect();
        for piece in pieces.iter().filter(|piece| piece.field_set(names::INSTALL_MANAGER, Part::Main).is_none()) {
            let name = format!("{}{COPY}", piece.id.name);
            if piece.id.name.ends_with(COPY) || names.contains(&&*name) {
                continue;
            }
            if let Some(piece) = api.get(&config_maps(), HOST_NAMESPACE, &piece.id.name).await? {
                api.create(&config_maps(), &copy_of(&piece, &name)).await?;
            }
        }
        Ok(())
    };
    copied.await.map_err(|error: ApiError| {
        let message = format!("copying the stored module {digest}: {error}; upgrade the host's role");
        Problem::new(reason::MODULE_UNAVAILABLE, message)
    })
}

/// Deletes one of a plugin's stored modules, or all of them.
pub async fn delete(api: &Api, plugin: &str, digest: Option<&Digest>) -> Result<(), Problem> {
    delete_if(api, plugin, digest, |_| true).await
}

/// Deletes what [`keep`] made.
pub(crate) async fn delete_copies(api: &Api, plugin: &str) -> Result<(), Problem> {
    delete_if(api, plugin, None, |piece| piece.id.name.ends_with(COPY)).await
}

async fn delete_if(api: &Api, plugin: &str, digest: Option<&Digest>, goes: fn(&&Live) -> bool) -> Result<(), Problem> {
    let deleted = async {
        for piece in list(api, plugin, digest).await?.iter().filter(goes) {
            api.delete(&config_maps(), piece).await?;
        }
        Ok(())
    };
    deleted.await.map_err(|error: ApiError| error.problem("deleting stored modules", reason::DELETE_FAILED))
}

async fn list(api: &Api, plugin: &str, digest: Option<&Digest>) -> Result<Vec<Live>, ApiError> {
    let selector = match digest {
        Some(digest) => format!("{MODULE_LABEL}={}", module_id(plugin, digest)),
        None => format!("{MODULE_LABEL},{}={}", names::INSTALLED_FOR_LABEL, names::plugin_id(plugin)),
    };
    Ok(api.list_metadata(&config_maps(), HOST_NAMESPACE, &[("labelSelector", &selector)], Live::new).await?.0)
}
