//! A runtime for the CLI. It observes and calls hooks as the installed plugin, and never serves.

use std::sync::Arc;

use rehook_api::Plugin;
use rehook_core::{Problem, policy::description::Description};

use super::{Charter, ChildKinds, Runtime};
use crate::{Api, backends::Backends};

impl Runtime {
    /// `api` must be able to impersonate the plugin.
    pub async fn detached(
        api: &Api,
        backends: &Backends,
        plugin: &Plugin,
        served: &Description,
    ) -> Result<Arc<Self>, Problem> {
        let (name, charter) = (plugin.metadata.name.clone().unwrap_or_default(), Charter::new(&plugin.spec, served)?);
        let child_kinds = plugin.status.as_ref().map(|status| status.child_kinds.clone()).unwrap_or_default();
        let child_kinds = Arc::new(ChildKinds::new(child_kinds, None));
        Self::new(api, backends, &name, charter, child_kinds, Arc::default(), Arc::default()).await
    }
}
