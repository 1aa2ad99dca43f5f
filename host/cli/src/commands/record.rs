//! `rehook record`

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use rehook_offline::{Origin, Recorder, Scene};

use super::{Global, dry};
use crate::{
    cases::{self, Played},
    cluster::ParentArgs,
    console,
    module::LoaderArgs,
};

#[derive(clap::Args)]
pub struct Record {
    #[command(flatten)]
    parent: ParentArgs,
    /// Write the recording here [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    file: Option<PathBuf>,
    #[command(flatten)]
    loading: LoaderArgs,
}

impl Record {
    pub async fn execute(self, global: &Global) -> Result<()> {
        let (cluster, loader) = (global.cluster().await?, self.loading.open()?);
        let parent = cluster.parent(&self.parent, global.namespace.as_deref()).await?;
        let (plugin, name, revision) = (&parent.plugin, parent.plugin_name().to_owned(), parent.revision()?);
        let module = loader.installed(&cluster, &name, &revision.module).await?;

        let recorder = Arc::new(Recorder::new(module.hooks.clone()));
        let failure = dry::call(&cluster, &loader, &parent, recorder.clone()).await?.failure;

        let origin = Some(Origin { plugin: name, digest: revision.module.digest.clone() });
        let captured = recorder.scene().map_err(|error| failure.clone().map_or(error, console::failure))?;
        // The result comes from the masked scene, so it holds no secret value, and is what a replay gives.
        let played = Played::new(&module.hooks, Scene { origin, grants: plugin.spec.all_grants(), ..captured }, None)?;
        let (live, offline) = (failure.as_ref(), played.outcome.result.as_ref().err());
        if live.map(|problem| &problem.reason) != offline.map(|problem| &problem.reason) {
            let live = live.map_or("success", |problem| &problem.reason);
            console::note(format!("warning: live, the call ended in {live}; with Secrets masked, it ends otherwise"));
        }
        cases::note_unanswered(&played.outcome);
        let recording = Scene { result: Some(played.result()), ..played.scene }.to_recording();
        match &self.file {
            Some(path) => cases::write(path, &recording),
            None => global.console().print_objects(&[recording]),
        }
    }
}
