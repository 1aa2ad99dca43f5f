//! `rehook suspend`, `resume` and `reconcile`. Each sets one field, which kubectl or GitOps can set as well.

use std::time::Duration;

use anyhow::{Result, bail};
use jiff::Timestamp;
use rehook_core::names::{RECONCILE_ANNOTATION, SUSPEND_ANNOTATION};
use serde_json::{Value, json};

use super::Global;
use crate::{
    cluster::{Cluster, ParentArgs},
    console,
    installation::{driver, swap::print_plugin},
    settings::{parse_parent, parse_plugin_name},
};

/// For the passes in flight to end.
const HOST_PATIENCE: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Steer {
    /// A Plugin's name, or a parent such as webapp/shop
    #[arg(value_name = "PLUGIN|KIND/NAME", value_parser = parse_target)]
    target: Target,
}

#[derive(Clone)]
enum Target {
    Plugin(String),
    Parent((String, String)),
}

fn parse_target(text: &str) -> Result<Target, String> {
    match text.split_once('/') {
        Some(_) => Ok(Target::Parent(parse_parent(text)?)),
        None => parse_plugin_name(text).map(Target::Plugin),
    }
}

impl Steer {
    pub async fn set_suspended(self, global: &Global, suspend: bool) -> Result<()> {
        let (cluster, done) = (global.cluster().await?, if suspend { "Suspended" } else { "Resumed" });
        let name = match self.target {
            Target::Plugin(name) => name,
            Target::Parent(parent) => {
                let annotations = json!({ SUSPEND_ANNOTATION: suspend.then_some("true") });
                return annotate(global, &cluster, parent, annotations, done).await;
            }
        };
        cluster.installed_plugin(&name).await?;
        let edit = cluster.edit_plugin(&name, |plugin| {
            plugin.spec.suspend = suspend;
            Ok(())
        });
        edit.await?;
        if !driver(&cluster, global.console()).wait_until_observed(&name, HOST_PATIENCE).await? {
            console::note("warning: no host has acted on it yet; `rehook status` shows when one has");
        }
        global.console().say(format!("{done} the Plugin {name}"));
        print_plugin(&cluster, global.console(), &name).await
    }

    pub async fn ask_for_reconcile(self, global: &Global) -> Result<()> {
        const DONE: &str = "Asked for a reconcile of";
        let (cluster, now) = (global.cluster().await?, Timestamp::now().to_string());
        let name = match self.target {
            Target::Plugin(name) => name,
            Target::Parent(parent) => {
                return annotate(global, &cluster, parent, json!({ RECONCILE_ANNOTATION: now }), DONE).await;
            }
        };
        if cluster.installed_plugin(&name).await?.spec.suspend {
            bail!("the Plugin {name} is suspended; run `rehook resume {name}`, which reconciles every parent");
        }
        let edit = cluster.edit_plugin(&name, |plugin| {
            plugin.metadata.annotations.get_or_insert_default().insert(RECONCILE_ANNOTATION.into(), now.clone());
            Ok(())
        });
        edit.await?;
        global.console().say(format!("{DONE} every parent of {name}"));
        print_plugin(&cluster, global.console(), &name).await
    }
}

async fn annotate(
    global: &Global,
    cluster: &Cluster,
    parent: (String, String),
    annotations: Value,
    done: &str,
) -> Result<()> {
    let parent = cluster.any_parent(&ParentArgs { parent, plugin: None }, global.namespace.as_deref()).await?;
    let (id, written) = (&parent.live.id, cluster.annotate(&parent, annotations).await?);
    if parent.plugin.spec.suspend {
        console::note(format!("note: the whole Plugin is suspended, until `rehook resume {}`", parent.plugin_name()));
    } else if parent.live.suspended && written["metadata"]["annotations"][SUSPEND_ANNOTATION] == "true" {
        console::note(format!("note: {id} is suspended, until `rehook resume`"));
    }
    // Not the object itself, which may be a Secret.
    let result = json!({ "parent": id.to_string(), "suspended": written["metadata"]["annotations"][SUSPEND_ANNOTATION] == "true" });
    global.console().print_result(result, &format!("{done} {id}"))
}
