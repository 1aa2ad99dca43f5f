//! `rehook build`

use std::path::PathBuf;

use anyhow::Result;
use rehook_core::policy::limits::Limits;
use rehook_kit::Project;
use serde_json::{Map, json};

use super::Global;
use crate::{module::LoaderArgs, progress::Spinner, settings::ConfigArgs};

#[derive(clap::Args)]
pub struct Build {
    /// The project's folder
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    loading: LoaderArgs,
}

impl Build {
    pub async fn execute(self, global: &Global) -> Result<()> {
        let project = Project::open(&self.folder)?;
        let building = (!project.shows_progress()).then(|| Spinner::start("Building"));
        let file = project.build()?;
        drop(building);
        let module = self.loading.open_for_author()?.file(&file).await?;
        let description = module.describe(&self.config.over(&Map::new())?, &Limits::default())?;
        let (name, version, file) = (&description.name, &description.version, file.display().to_string());
        let built = json!({ "name": name, "version": version, "file": file, "digest": module.reference.digest });
        global
            .console()
            .print_result(built, &format!("Built {name} {version}: {file} ({} kB)", module.wasm.len() / 1000))
    }
}
