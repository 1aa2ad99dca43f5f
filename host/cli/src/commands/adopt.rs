//! `rehook adopt`.

use anyhow::{Context, Result, bail};
use rehook_api::Plugin;
use rehook_controller::{
    Api,
    adopt::{Adopter, Finding, Selection},
};
use rehook_core::object::{claim::Role, labels};
use serde_json::{Value, json};

use super::Global;
use crate::{
    console::{self, Console},
    settings::{parse_parent, parse_plugin_name},
};

#[derive(clap::Args)]
pub struct Adopt {
    /// One parent, such as webapp/shop [default: every parent in the namespace]
    #[arg(value_name = "KIND/NAME", value_parser = parse_parent)]
    parent: Option<(String, String)>,
    /// Every parent in the cluster, also the cluster-scoped ones
    #[arg(short = 'A', long, conflicts_with = "parent")]
    all_namespaces: bool,
    /// Only the parents of this Plugin
    #[arg(long, value_name = "NAME", value_parser = parse_plugin_name)]
    plugin: Option<String>,
    /// Show the plan, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

impl Adopt {
    pub async fn execute(self, global: &Global) -> Result<()> {
        let (cluster, console) = (global.cluster().await?, global.console());
        let client = cluster.client();
        let namespace = global.namespace.as_deref().unwrap_or(client.default_namespace());
        if !labels::is_dns_label(namespace) {
            bail!("{namespace:?} is not a namespace; name one, or pass --all-namespaces");
        }
        let (kind, name) = self.parent.clone().unwrap_or_default();
        let selection =
            Selection { kind: &kind, namespace: if self.all_namespaces { "" } else { namespace }, name: &name };
        let plugins = match &self.plugin {
            Some(name) => {
                let missing = || format!("no plugin named {name} is installed; `kubectl get plugins` lists them");
                vec![cluster.plugin(name).await?.with_context(missing)?]
            }
            None => cluster.other_plugins("").await?,
        };
        check_served(&plugins, &kind)?;

        let adopter = Adopter::new(Api::new(client.clone()), &plugins).await?;
        let mut parents = Vec::new();
        for plugin in &plugins {
            parents.push(adopter.parents(plugin, &selection).await?);
        }
        if parents.iter().all(Vec::is_empty) {
            let what = if name.is_empty() { "parent".to_owned() } else { format!("{kind}/{name}") };
            let place = if self.all_namespaces { "the cluster".into() } else { format!("the namespace {namespace}") };
            bail!("there is no {what} in {place}, apart from any that is being deleted; create or restore it first");
        }
        let mut findings = Vec::new();
        for (plugin, parents) in plugins.iter().zip(&parents) {
            findings.extend(adopter.survey(plugin, parents).await?);
        }

        show(console, &findings)?;
        let takeable: Vec<_> = findings.iter().filter(|finding| finding.outcome.is_ok()).collect();
        if takeable.is_empty() || self.dry_run {
            console.say(if takeable.is_empty() { "Nothing to adopt" } else { "Dry run: nothing was changed" });
            return Ok(());
        }
        if !self.yes {
            console::confirm("Adopt these? A child that its hook no longer returns is then pruned.")?;
        }
        let mut failures = 0;
        for finding in &takeable {
            if let Err(error) = adopter.take(finding).await {
                console::note(format!("cannot adopt {}: {error:#}", finding.child));
                failures += 1;
            }
        }
        console.say(format!("Adopted {} of {}", takeable.len() - failures, takeable.len()));
        if failures > 0 {
            bail!("not all were adopted; mend the causes above, and run this again");
        }
        Ok(())
    }
}

/// `kind` may be empty, for any.
fn check_served(plugins: &[Plugin], kind: &str) -> Result<()> {
    let served = plugins.iter().flat_map(|plugin| &plugin.status).flat_map(|status| &status.parent_kinds);
    let meant = served.filter(|served| kind.is_empty() || served.is_called(kind));
    let mut meant: Vec<_> = meant.map(|kind| format!("{}.{}", kind.plural, kind.group())).collect();
    meant.sort();
    meant.dedup();
    match meant.len() {
        0 if kind.is_empty() => bail!("no plugin serves any kind; install the plugins first, with a host running"),
        0 => bail!("no plugin serves {kind}; check the spelling, or install its plugin first, with a host running"),
        2.. if !kind.is_empty() => bail!("{kind} is ambiguous; write one of {}", meant.join(", ")),
        _ => Ok(()),
    }
}

fn show(console: Console, findings: &[Finding<'_>]) -> Result<()> {
    for family in findings.chunk_by(|a, b| a.parent.claimant.key == b.parent.claimant.key) {
        console.say(family[0].parent.claimant.parent.to_string());
        for Finding { child, outcome, .. } in family {
            console.say(match outcome {
                Ok(Role::Owner | Role::Offering) => format!("  adopt {child}"),
                Ok(Role::Sharer) => format!("  adopt {child} (shared)"),
                Ok(Role::Contributor) => format!("  adopt {child} (only the fields that it contributes)"),
                Err(why) => format!("  leave {child}: {why}"),
            });
        }
    }
    let entry = |Finding { parent, child, outcome, .. }: &Finding<'_>| {
        let (role, refusal) = (outcome.as_ref().ok(), outcome.as_ref().err());
        json!({ "parent": parent.claimant.parent.path(), "child": child.path(), "role": role, "refusal": refusal })
    };
    match console.format {
        Some(_) => console.print_objects(&[json!({ "plan": findings.iter().map(entry).collect::<Value>() })]),
        None => Ok(()),
    }
}
