//! `rehook adopt`.

use anyhow::{Context, Result, bail};
use rehook_api::Plugin;
use rehook_controller::{
    Api,
    adopt::{Adopter, Finding, Parent, Selection},
    takeover::Previewer,
};
use rehook_core::object::{ObjectId, claim::Role, labels};
use serde_json::{Value, json};

use super::{Global, live_call};
use crate::{
    cluster::Cluster,
    console::{self, Console},
    module::LoaderArgs,
    settings::{parse_parent, parse_plugin_name},
    takeover::{self, Takeover},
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
    /// Without KIND/NAME: also take what something else made, for each parent that is blocked or suspended
    #[arg(long)]
    take_over: bool,
    /// Take a Secret though the hook then changes a value in it
    #[arg(long)]
    replace_values: bool,
    /// Show the plan, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    loading: LoaderArgs,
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

        // A former child that another tool has taken since is no longer as the parent left it.
        let takes_over = self.take_over || self.parent.is_some();
        let reclaimed = takeover::reclaimed(&cluster, &findings).await?;
        findings.retain(|finding| !reclaimed.contains(&finding.child));
        let takeable: Vec<_> = findings.iter().filter(|finding| finding.outcome.is_ok()).collect();
        show(console, &findings);
        if !self.dry_run && !takeable.is_empty() {
            self.take_back(console, &adopter, &takeable).await?;
        }

        // A hook sees its former children only once they are adopted, so they come first. One that was left has
        // been explained, and would only be refused again.
        let has_all = !self.dry_run && (takeable.len() == findings.len() || !reclaimed.is_empty());
        let takeovers = match takes_over && (takeable.is_empty() || has_all) {
            true => self.plan_takeovers(&cluster, &plugins, &parents, &reclaimed).await,
            false => Ok(Vec::new()),
        };
        let takeovers = takeovers.or_else(|error| match takeable.is_empty() || !reclaimed.is_empty() {
            true => Err(error),
            false => {
                console::note(format!("warning: cannot tell whether anything else is in its way: {error:#}"));
                Ok(Vec::new())
            }
        })?;
        print_plan(console, &findings, &takeovers)?;
        if !takeovers.is_empty() {
            return self.take_over(&cluster, console, &adopter, &takeovers).await;
        }
        let blocked = parents.iter().flatten().find(|parent| parent.is_blocked && takeable.is_empty());
        if let Some(first) = reclaimed.first().or(blocked.map(|it| &it.claimant.parent)).filter(|_| !takes_over) {
            bail!(
                "something else has objects that a parent wants, as with {first}; pass --take-over, or name the parent"
            );
        }
        if takeable.is_empty() || self.dry_run {
            console.say(if takeable.is_empty() { "Nothing to adopt" } else { "Dry run: nothing was changed" });
        }
        Ok(())
    }

    async fn take_back(&self, console: Console, adopter: &Adopter, takeable: &[&Finding<'_>]) -> Result<()> {
        if !self.yes {
            console::confirm("Adopt these? A child that its hook no longer returns is then pruned.")?;
        }
        let mut failures = 0;
        for finding in takeable {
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

    /// `parents` has a list for each Plugin.
    async fn plan_takeovers<'a>(
        &self,
        cluster: &Cluster,
        plugins: &[Plugin],
        parents: &'a [Vec<Parent>],
        reclaimed: &[ObjectId],
    ) -> Result<Vec<Takeover<'a>>> {
        let (loader, api, mut takeovers) = (self.loading.open()?, Api::new(cluster.client()), Vec::new());
        for (plugin, parents) in plugins.iter().zip(parents) {
            let due: Vec<_> = parents
                .iter()
                .filter(|it| self.parent.is_some() || it.is_blocked || it.is_suspended || !reclaimed.is_empty())
                .collect();
            if due.is_empty() {
                continue;
            }
            let revision = live_call::load_serving(cluster, &loader, plugin).await?;
            let previewer =
                Previewer::new(&api, &loader.backends()?, plugin, &revision).await.map_err(live_call::failure)?;
            for parent in due {
                let id = &parent.claimant.parent;
                let plan = previewer
                    .plan(id)
                    .await
                    .map_err(console::failure)
                    .with_context(|| format!("cannot tell what {id} wants"))?;
                takeovers.extend(
                    Some(Takeover::new(cluster, parent, plan, self.replace_values).await?).filter(Takeover::is_needed),
                );
            }
        }
        Ok(takeovers)
    }

    async fn take_over(
        &self,
        cluster: &Cluster,
        console: Console,
        adopter: &Adopter,
        all: &[Takeover<'_>],
    ) -> Result<()> {
        let (possible, refused): (Vec<_>, Vec<_>) = all.iter().partition(|takeover| takeover.refusals.is_empty());
        if self.dry_run {
            console.say("Dry run: nothing was changed");
        } else if !possible.is_empty() {
            if !self.yes {
                console::confirm("Take these over? They are then pruned and deleted as the parent's own.")?;
            }
            for takeover in &possible {
                takeover.perform(cluster, adopter).await.context("the takeover is not complete; run this again")?;
            }
            let count: usize = possible.iter().map(|takeover| takeover.objects.len()).sum();
            let taken = if count > 0 { format!("Took over {count} objects. ") } else { String::new() };
            console.say(format!("{taken}The old owner can now be retired"));
        }
        if !refused.is_empty() {
            bail!(
                "nothing is taken for {} of the parents; mend what was refused above, and run this again",
                refused.len()
            );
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

fn show(console: Console, findings: &[Finding<'_>]) {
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
}

fn print_plan(console: Console, findings: &[Finding<'_>], takeovers: &[Takeover<'_>]) -> Result<()> {
    let entry = |Finding { parent, child, outcome, .. }: &Finding<'_>| {
        let (role, refusal) = (outcome.as_ref().ok(), outcome.as_ref().err());
        json!({ "parent": parent.claimant.parent.path(), "child": child.path(), "role": role, "refusal": refusal })
    };
    match console.format {
        Some(_) => console.print_objects(&[json!({
            "plan": findings.iter().map(entry).collect::<Value>(),
            "takeovers": takeovers.iter().map(Takeover::to_json).collect::<Value>(),
        })]),
        None => takeovers.iter().try_for_each(|takeover| console::print_diff(&takeover.lines().join("\n"))),
    }
}
