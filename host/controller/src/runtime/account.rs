//! What a runtime reads from the cluster for its capabilities.

use std::sync::Arc;

use futures::future::BoxFuture;
use rehook_api::Module;
use rehook_core::{
    Problem,
    object::{ApiKind, ObjectId},
    reason,
};
use rehook_engine::{capability::Account, module::ModuleSource};
use serde_json::Value;

use crate::{api::Api, revisions::fetch_module};

pub struct PluginAccount {
    pub plugin: String,
    pub api: Api,
    /// As the host itself, since a helper module is stored and pulled as the plugin's own is.
    pub host_api: Api,
    pub modules: Arc<dyn ModuleSource>,
}

impl Account for PluginAccount {
    fn secret<'a>(&'a self, id: &'a ObjectId) -> BoxFuture<'a, Result<Option<Value>, Problem>> {
        Box::pin(async move {
            let found = self.api.get(&ApiKind::secrets(), &id.namespace, &id.name).await;
            found.map_err(|error| error.problem(id, reason::UNAVAILABLE))
        })
    }

    fn module<'a>(&'a self, module: &'a Module) -> BoxFuture<'a, Result<Vec<u8>, Problem>> {
        Box::pin(fetch_module(&self.host_api, &*self.modules, &self.plugin, module))
    }
}
