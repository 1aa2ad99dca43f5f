//! `rehook uninstall`

use anyhow::Result;
use rehook_install::plan::uninstall::{self, Crds};

use super::Global;
use crate::{console, installation::driver, settings::parse_plugin_name};

#[derive(clap::Args)]
pub struct Uninstall {
    /// The Plugin's name
    #[arg(value_parser = parse_plugin_name)]
    name: String,
    /// Also delete the plugin's CRDs, and so every object of those kinds, with its children
    #[arg(long)]
    delete_crds: bool,
    /// Delete the CRDs without asking
    #[arg(short, long)]
    yes: bool,
}

impl Uninstall {
    pub async fn execute(self, global: &Global) -> Result<()> {
        let cluster = global.cluster().await?;
        let driver = driver(&cluster, global.console());
        let removal = driver.plan_removal(&self.name, if self.delete_crds { Crds::Delete } else { Crds::Keep }).await?;
        if !removal.deleted_crds.is_empty() && !self.yes {
            let crds = uninstall::names(&removal.deleted_crds);
            console::confirm(&format!("Delete {crds}, with every object of those kinds and its children?"))?;
        }
        driver.uninstall(&removal).await
    }
}
