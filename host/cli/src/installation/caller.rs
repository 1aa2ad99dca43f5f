//! Connects the installer to the console and to the controller's requests.

use anyhow::Result;
use rehook_controller::{
    Api, labelled_children, release_anchors, release_parents,
    storage::{self, Children},
    stored,
};
use rehook_core::object::{ApiKind, ObjectId};
use rehook_install::{Caller, Driver};
use serde_json::Value;

use crate::{
    cluster::Cluster,
    console::{self, Console},
    progress::Spinner,
};

pub struct Cli<'a> {
    cluster: &'a Cluster,
    console: Console,
    api: Api,
}

pub fn driver(cluster: &Cluster, console: Console) -> Driver<'_, Cli<'_>> {
    Driver::new(cluster, Cli { cluster, console, api: Api::new(cluster.client()) })
}

impl Caller for Cli<'_> {
    fn progress(&self, text: String) {
        self.console.say(text);
    }

    fn warn(&self, text: String) {
        console::note(format!("warning: {text}"));
    }

    fn waiting(&self, text: &str) -> impl Sized {
        Spinner::start(text)
    }

    async fn children(&self, plugin: &str, kind: &ApiKind) -> Result<Vec<ObjectId>> {
        Ok(labelled_children(&self.api, plugin, kind).await?)
    }

    async fn release_parents(&self, plugin: &str, kinds: &[ApiKind]) -> Result<()> {
        Ok(release_parents(&self.api, plugin, kinds).await?)
    }

    async fn release_children(&self, plugin: &str, kinds: &[ApiKind]) -> Result<()> {
        Ok(release_anchors(&self.api, plugin, kinds, "", |_| true).await?)
    }

    async fn leave_versions(&self, plugin: &str, crd: &Value) -> Result<()> {
        let status = self.cluster.plugin(plugin).await?.and_then(|plugin| plugin.status).unwrap_or_default();
        Ok(storage::leave_versions(&self.api, crd, &Children { api: &self.api, plugin, status: &status }).await?)
    }

    async fn migrate_storage(&self, crd: &Value) -> Result<()> {
        Ok(storage::migrate(&self.api, crd).await?)
    }

    async fn stop_converting(&self, crd: &Value) -> Result<()> {
        Ok(storage::stop_converting(&self.api, crd).await?)
    }

    async fn delete_stored_modules(&self, plugin: &str) -> Result<()> {
        Ok(stored::delete(&self.api, plugin, None).await?)
    }
}
