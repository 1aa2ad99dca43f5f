//! Connects the installer to the console and to the controller's requests.

use anyhow::Result;
use rehook_controller::{Api, labelled_children, release_anchors, release_parents, stored};
use rehook_core::object::{ApiKind, ObjectId};
use rehook_install::{Caller, Driver};

use crate::{
    cluster::Cluster,
    console::{self, Console},
};

pub struct Cli {
    console: Console,
    api: Api,
}

pub fn driver(cluster: &Cluster, console: Console) -> Driver<'_, Cli> {
    Driver::new(cluster, Cli { console, api: Api::new(cluster.client()) })
}

impl Caller for Cli {
    fn progress(&self, text: String) {
        self.console.say(text);
    }

    fn warn(&self, text: String) {
        console::note(format!("warning: {text}"));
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

    async fn delete_stored_modules(&self, plugin: &str) -> Result<()> {
        Ok(stored::delete(&self.api, plugin, None).await?)
    }
}
