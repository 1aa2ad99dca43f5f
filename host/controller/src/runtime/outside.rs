//! A runtime for the CLI. It observes and calls hooks as the installed plugin, and never serves.

use std::sync::Arc;

use rehook_api::Plugin;
use rehook_core::{
    Problem,
    ports::{Compiler, Sources},
};

use super::{Charter, ChildKinds, Runtime};
use crate::{Api, Loaded};

impl Runtime {
    /// `api` must be able to impersonate the plugin.
    pub async fn outside_host(
        api: &Api,
        compiler: Arc<dyn Compiler>,
        sources: Arc<dyn Sources>,
        plugin: &Plugin,
        module: &Loaded,
    ) -> Result<Arc<Self>, Problem> {
        let name = plugin.metadata.name.clone().unwrap_or_default();
        let charter = Charter::new(&plugin.spec, &module.description)?;
        let child_kinds = plugin.status.as_ref().map(|status| status.child_kinds.clone()).unwrap_or_default();
        Self::new(api, compiler, sources, &name, charter, Arc::new(ChildKinds::new(child_kinds, None)), Arc::default())
            .await
    }
}
