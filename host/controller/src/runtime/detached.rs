//! A runtime for the CLI. It observes and calls hooks as the installed plugin, and never serves.

use std::sync::Arc;

use rehook_api::Plugin;
use rehook_core::{
    Problem,
    key::HostKey,
    ownership::verifier::ClaimVerifier,
    policy::{description::Description, grants::Grants},
};

use super::{Charter, ChildKinds, Runtime};
use crate::{Api, backends::Backends, host_key};

impl Runtime {
    /// `api` must be able to impersonate the plugin. Where it has no account, the runtime acts as `api` itself.
    pub async fn detached(
        api: &Api,
        backends: &Backends,
        plugin: &Plugin,
        grants: Grants,
        served: &Description,
    ) -> Result<Arc<Self>, Problem> {
        let (name, uid) = (plugin.metadata.name.clone().unwrap_or_default(), plugin.metadata.uid.as_deref());
        let status = plugin.status.clone().unwrap_or_default();
        let charter = Charter::new(uid.unwrap_or_default(), status.selection(&plugin.spec).check()?, grants, served);
        let verifier = |key: Arc<HostKey>| {
            let is_migrating = status.has_claims_to_migrate(&key.fingerprint());
            ClaimVerifier::new(key, &name, is_migrating).into()
        };
        let api = api.verifying(host_key::read(api).await?.map(verifier));
        let child_kinds = Arc::new(ChildKinds::new(status.child_kinds, None));
        let api = if uid.is_some() { api } else { api.without_impersonation() };
        Self::new(&api, backends, &name, charter, child_kinds, Default::default()).await
    }
}
