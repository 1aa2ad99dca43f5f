//! `rehook replay`

use std::path::PathBuf;

use anyhow::{Context, Result};
use rehook_core::json;

use super::Global;
use crate::{cases, console, module::ModuleArgs, played::Played, settings::ConfigArgs, yaml};

#[derive(clap::Args)]
pub struct Replay {
    #[command(flatten)]
    module: ModuleArgs,
    /// What `rehook record` saved, or - for stdin
    #[arg(value_name = "RECORDING")]
    recording: PathBuf,
    #[command(flatten)]
    config: ConfigArgs,
}

impl Replay {
    pub async fn execute(self, global: &Global) -> Result<()> {
        let mut scene = cases::read_recording(&self.recording)?;
        scene.set_config(self.config.over(&scene.config)?);
        let played = Played::new(&self.module.load().await?.hooks, scene, None);
        let played = played.with_context(|| yaml::source_name(&self.recording))?;
        let result = played.result();
        played.note_unanswered();
        console::note(match &played.scene.result {
            Some(recorded) if json::same(recorded, &result) => "The result is the recorded one".to_owned(),
            Some(recorded) => yaml::diff([("recorded", recorded), ("replayed", &result)]),
            None => "The recording holds no result to compare with".to_owned(),
        });
        global.console().print_objects(&[result])?;
        played.changes().map(drop)
    }
}
