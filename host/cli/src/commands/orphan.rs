//! `rehook orphan`. It needs no host, no module and none of the plugin's rights, since any of them may be what is missing.

use anyhow::{Context, Result, bail};
use rehook_api::PluginStatus;
use rehook_controller::{Api, orphan_parent, release_anchors};
use rehook_core::object::ObjectId;

use super::Global;
use crate::{console, settings::parse_plugin_name};

#[derive(clap::Args)]
pub struct Orphan {
    /// The Plugin's name
    #[arg(value_parser = parse_plugin_name)]
    plugin: String,
    /// The parent, which is being deleted. Give its namespace with -n, unless it has none
    #[arg(value_name = "KIND/NAME")]
    parent: String,
}

impl Orphan {
    pub async fn execute(self, global: &Global) -> Result<()> {
        let Self { plugin, parent } = &self;
        let named = parent.split_once('/').filter(|(_, name)| rehook_core::object::labels::is_object_name(name));
        let (wanted, name) = named.with_context(|| format!("{parent:?} does not name a parent; write KIND/NAME"))?;
        let cluster = global.cluster().await?;
        let installed = cluster.installed_plugin(plugin).await?;
        let PluginStatus { parent_kinds: kinds, child_kinds, .. } = installed.status.unwrap_or_default();
        let Some(kind) = kinds.iter().find(|kind| kind.is_called(wanted)) else {
            let served: Vec<&str> = kinds.iter().map(|kind| &*kind.kind).collect();
            bail!("the Plugin {plugin} does not serve {wanted:?}; its kinds are: {}", served.join(", "));
        };
        let namespace = global.namespace.clone().unwrap_or_default();
        let id = ObjectId::new(kind.group(), &kind.kind, &namespace, name);
        let api = Api::new(cluster.client());
        orphan_parent(&api, plugin, kind, &id).await?;
        if let Err(problem) = release_anchors(&api, plugin, &child_kinds, &namespace, |parent| *parent == id).await {
            console::note(format!("warning: its children keep kube-system as an owner, which does no harm: {problem}"));
        }
        global.console().say(format!("Let go of {id} without cleaning up; the children that it still had stay"));
        Ok(())
    }
}
