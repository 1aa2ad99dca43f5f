//! `rehook record`

use std::path::PathBuf;

use anyhow::Result;
use rehook_controller::explain::Randomness;
use rehook_offline::{Origin, Scene, mask_scene};

use super::{Global, live_call};
use crate::{cases, cluster::ParentArgs, console, module::LoaderArgs, played::Played};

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

        let call =
            live_call::explain_parent(&cluster, &loader, &parent, module.hooks.clone(), Randomness::Offline).await?;

        let live = call.evaluation.problem();
        let scene = Scene {
            origin: Some(Origin { plugin: name, digest: revision.module.digest.clone() }),
            server_version: call.server_version.to_string(),
            config: revision.config.clone(),
            limits: plugin.spec.limits.unwrap_or_default(),
            reads: call.evaluation.reads.exchanges.clone(),
            ..Scene::of(&call.seen, &revision.all_grants())?
        };
        // The result comes from the masked scene, so it holds no secret value, and is what a replay gives.
        let played = Played::new(&module.hooks, mask_scene(scene)?, None)?;
        let offline = played.evaluation.as_ref().and_then(|evaluation| evaluation.problem());
        if live.map(|problem| &problem.reason) != offline.map(|problem| &problem.reason) {
            let live = live.map_or("success", |problem| &problem.reason);
            console::note(format!("warning: live, the call ended in {live}; with Secrets masked, it ends otherwise"));
        }
        played.note_unanswered();
        let recording = Scene { result: Some(played.result()), ..played.scene }.to_recording();
        match &self.file {
            Some(path) => cases::write(path, &recording),
            None => global.console().print_objects(&[recording]),
        }
    }
}
