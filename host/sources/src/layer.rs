//! One file of an artifact that is no module, for a command.

use rehook_core::{Problem, policy::limits::MAX_MODULE_BYTES, reason};

use crate::{Remote, images::Images, reference::Reference, registry::Registry};

impl Remote {
    /// The layer of a media type, from an `oci://` URL.
    pub async fn layer(&self, url: &str, media_type: &str, docker_configs: &[Vec<u8>]) -> Result<Vec<u8>, Problem> {
        let Reference { repository, version } = Reference::url(url)?;
        let registry = Registry::reader(self, &repository, docker_configs, None)?;
        let images = Images { registry, cache: &self.modules, cached_only: false };
        let pulled = async {
            let (manifest, _) = images.select(images.resolve(&version).await?.1).await?;
            let mut fitting = manifest.layers().iter().filter(|layer| layer.size() <= MAX_MODULE_BYTES as u64);
            let layer = fitting.find(|layer| layer.media_type().to_string() == media_type).ok_or_else(|| {
                let message = format!("it has no layer of type {media_type} up to {} MiB", MAX_MODULE_BYTES >> 20);
                Problem::new(reason::INVALID_ARTIFACT, format!("{message}; check the reference"))
            })?;
            images.layer(layer).await
        };
        pulled.await.map_err(|problem| problem.about(url))
    }
}
