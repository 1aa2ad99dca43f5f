//! What a runtime reads from the cluster for its capabilities.

use std::sync::Arc;

use futures::future::BoxFuture;
use http::Request;
use rehook_api::Module;
use rehook_core::{
    Problem,
    object::{ApiKind, ObjectId, live::Live},
    reason,
};
use rehook_engine::{
    capability::{Account, ApiReply},
    module::ModuleSource,
};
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

    fn object<'a>(&'a self, kind: &'a ApiKind, id: &'a ObjectId) -> BoxFuture<'a, Result<Option<Live>, Problem>> {
        Box::pin(
            async move { self.api.get_live(kind, id).await.map_err(|error| error.problem(id, reason::UNAVAILABLE)) },
        )
    }

    fn send(&self, request: Request<Vec<u8>>) -> BoxFuture<'_, Result<ApiReply, Problem>> {
        Box::pin(async move {
            self.api.send_as_is(request).await.map_err(|error| Problem::new(reason::UNAVAILABLE, error.message))
        })
    }

    fn module<'a>(&'a self, module: &'a Module) -> BoxFuture<'a, Result<Vec<u8>, Problem>> {
        Box::pin(fetch_module(&self.host_api, &*self.modules, &self.plugin, module))
    }
}
