//! The loop: build, show the difference, swap, and apply the examples.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use rehook_api::{Plugin, PluginSpec, RolloutMode};
use rehook_controller::WebhookOptions;
use rehook_core::{names::SHARD_LABEL, policy::limits::Limits, schema::crd};
use rehook_install::{
    Installation, Shard, owned_by,
    plan::{Plan, uninstall::Crds},
    webhooks::Endpoint,
};
use serde_json::Map;

use super::{
    Dev,
    dev_cluster::DevCluster,
    examples::Examples,
    host::{self, DevHost},
    saves::{Saved, Saves},
    silent::silence,
    workshop::Workshop,
};
use crate::{
    cluster::{Cluster, kinds},
    commands::{crds, diff},
    console::{self, Console},
    difference::Difference,
    installation::{self, driver, review, swap::Swap},
    module::{LoadedModule, Loader},
};

const SWAP_PATIENCE: Duration = Duration::from_secs(120);

pub struct Session<'a> {
    flags: &'a Dev,
    workshop: &'a Workshop,
    loader: &'a Loader<'a>,
    dev_cluster: &'a DevCluster,
    console: Console,
    examples: Examples<'a>,
    endpoint: Option<Endpoint>,
    /// Until the host starts.
    webhooks: Option<WebhookOptions>,
    /// The Plugin's name and its host, once a module has passed the checks.
    running: Option<(String, DevHost)>,
}

/// No change to the project can fix this, so it ends `rehook dev`.
#[derive(Debug)]
struct Fatal;

impl std::fmt::Display for Fatal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("cannot go on")
    }
}

fn fatal(error: anyhow::Error) -> anyhow::Error {
    error.context(Fatal)
}

impl<'a> Session<'a> {
    pub fn new(
        flags: &'a Dev,
        workshop: &'a Workshop,
        loader: &'a Loader,
        dev_cluster: &'a DevCluster,
        webhooks: Option<WebhookOptions>,
        console: Console,
    ) -> Self {
        let endpoint = webhooks.as_ref().map(|webhooks| webhooks.endpoint.clone());
        let examples = Examples::new(&workshop.folder, dev_cluster, console);
        Self { flags, workshop, loader, dev_cluster, console, examples, endpoint, webhooks, running: None }
    }

    /// Goes on until something is wrong that no change to the project can fix.
    pub async fn run(&mut self) -> anyhow::Error {
        if let Err(error) = self.provide_plugin_crd().await {
            return error;
        }
        self.console.say(&self.dev_cluster.directions);
        let (mut saves, mut saved) = (Saves::from_now(&self.workshop.folder), Saved::Sources);
        loop {
            let (start, mut swapped) = (Instant::now(), false);
            if saved == Saved::Sources {
                match self.rebuild(&mut saves).await {
                    Ok(()) => swapped = true,
                    Err(error) if error.is::<Fatal>() => return error,
                    Err(error) => console::note(format!("error: {error:#}")),
                }
            }
            if let Some((name, _)) = &self.running {
                self.examples.sync(name, swapped).await;
            }
            self.console.say(format!("Waiting for a save ({:.1} s); Ctrl-C stops", start.elapsed().as_secs_f64()));
            saved = loop {
                if self.running.as_ref().is_some_and(|(_, host)| host.has_stopped()) {
                    return anyhow!("the host has stopped");
                }
                if let Some(saved) = saves.poll().await {
                    break saved;
                }
            };
        }
    }

    /// With no host, the Plugin would strand its parents' finalizers. So it goes, as do the examples.
    pub async fn close(self) -> Result<()> {
        let Some((name, host)) = self.running else { return Ok(()) };
        if self.dev_cluster.is_disposable() {
            return host.stop().await;
        }
        let cluster = &self.dev_cluster.cluster;
        self.console.say("Cleaning up; another Ctrl-C skips that");
        let cleared = self.examples.clear().await;
        let removed = match cluster.plugin(&name).await {
            Ok(Some(plugin)) if is_from_dev(&plugin, &name) => {
                uninstall(cluster, self.console, &name, Crds::Keep).await
            }
            other => other.map(drop),
        };
        let stopped = host.stop().await;
        if let Some(lease) = host::lease(cluster, &name).await? {
            cluster.delete(&lease).await?;
        }
        stopped.and(removed).and(cleared)
    }

    async fn provide_plugin_crd(&self) -> Result<()> {
        let (cluster, crd) = (&self.dev_cluster.cluster, crds::crd()?);
        if cluster.live(&crd).await?.is_none() {
            self.ask("This cluster has no Plugin CRD. Add it?".into()).await?;
            driver(cluster, self.console).apply_manifests(&[crd]).await?;
        }
        Ok(())
    }

    async fn rebuild(&mut self, saves: &mut Saves) -> Result<()> {
        self.console.say("\nBuilding");
        let built = self.workshop.build().await;
        saves.overlook_lock_files();
        let module = self.loader.file(&built?).await?;
        let config = self.flags.config.over(&Map::new())?;
        let name = match self.running.as_ref().map(|(name, _)| name).or(self.flags.name.as_ref()) {
            Some(name) => name.clone(),
            None => module.describe(&config, &Limits::default())?.name,
        };
        let mut live = self.own_plugin(&name).await?;
        let spec = PluginSpec { config, ..live.as_ref().map(|live| live.spec.clone()).unwrap_or_default() };
        let new = self.installation(name, spec, &module, live.as_ref()).await?;
        if self.dev_cluster.is_disposable() && self.start_afresh_if_stranding(&new).await? {
            live = None;
        }
        self.swap(&new, live.as_ref(), &module).await
    }

    /// The live Plugin, which must be this run's, or one that a killed `rehook dev` left.
    async fn own_plugin(&self, name: &str) -> Result<Option<Plugin>> {
        let live = self.dev_cluster.cluster.plugin(name).await?;
        if live.as_ref().is_some_and(|live| !is_from_dev(live, name)) {
            bail!(fatal(anyhow!(
                "the Plugin {name} was not installed by `rehook dev`, and is left alone; use another cluster, or run \
                 `rehook uninstall {name}` first"
            )));
        }
        if self.running.is_none() {
            host::refuse_rival(&self.dev_cluster.cluster, name).await.map_err(fatal)?;
        }
        Ok(live)
    }

    async fn installation(
        &self,
        name: String,
        mut spec: PluginSpec,
        module: &LoadedModule,
        live: Option<&Plugin>,
    ) -> Result<Installation> {
        let Dev { grants, capabilities, loading, .. } = self.flags;
        spec.module = module.reference.clone();
        spec.extra_grants = spec.extra_grants.union(&grants.grants());
        spec.rollout.get_or_insert_default().mode = RolloutMode::Immediate;
        let helper_pieces = capabilities.apply(&name, &mut spec, loading).await?;
        let shard = Shard::Named(host::shard(&name));
        let mut new =
            Installation { shard, endpoint: self.endpoint.clone(), ..installation::of_spec(name, spec, module, live)? };
        new.pieces.extend(helper_pieces);
        Ok(new)
    }

    /// An author often changes a field's type, which no swap may do. Gives whether the plugin was uninstalled for that.
    async fn start_afresh_if_stranding(&mut self, new: &Installation) -> Result<bool> {
        let cluster = &self.dev_cluster.cluster;
        let own_crds = cluster.list(&kinds::CRD, &owned_by(&new.name)).await?;
        let Err(problem) = crd::compare_all(&own_crds, &new.description.manifests).refuse_stranding() else {
            return Ok(false);
        };
        self.console.say(format!("No swap can make this change, so the CRDs are made afresh. {}", problem.message));
        uninstall(cluster, self.console, &new.name, Crds::Delete).await?;
        self.examples.forget_manifests();
        Ok(true)
    }

    async fn swap(&mut self, new: &Installation, live: Option<&Plugin>, module: &LoadedModule) -> Result<()> {
        let swap = Swap { cluster: &self.dev_cluster.cluster, console: self.console, new };
        let serving = live.and_then(|live| live.status.as_ref()?.active.as_ref());
        let is_current = live.is_some_and(|live| live.spec == new.spec) && self.running.is_some();
        if is_current && serving.is_some_and(|serving| serving.is_same(&new.spec.revision())) {
            self.console.say("The module is unchanged");
            return Ok(());
        }
        let plan = driver(swap.cluster, self.console).checked_plan(live, new).await?;
        if self.running.is_none() || serving.is_none() {
            self.console.say(review::summary(new, live, &plan));
            self.console
                .say("It will serve the parents that exist in any namespace, and prune what it does not return.");
            self.ask(format!("Install {} with these rights?", new.name)).await.map_err(fatal)?;
        }
        if let Some(live) = live.filter(|_| serving.is_some()) {
            self.review_swap(new, live, module, &plan).await?;
        }
        if self.running.is_none() {
            let host =
                DevHost::start(self.dev_cluster, self.loader, &new.name, self.webhooks.take()).await.map_err(fatal)?;
            self.running = Some((new.name.clone(), host));
        }
        swap.apply(live, &plan, SWAP_PATIENCE).await
    }

    async fn review_swap(&self, new: &Installation, live: &Plugin, module: &LoadedModule, plan: &Plan) -> Result<()> {
        let cluster = &self.dev_cluster.cluster;
        let mut difference = Difference::new(new, Some(live), plan);
        let rehearsed = diff::rehearse(cluster, self.loader, Some(live), new, module, silence).await;
        let rehearsed = rehearsed.map(|rehearsed| difference.add(rehearsed));
        match self.console.format {
            Some(_) => console::note(difference.to_text()),
            None => console::print_diff(&difference.to_text()).map_err(fatal)?,
        }
        if let Err(error) = &rehearsed {
            console::note(format!("warning: the diff leaves out the parents: {error:#}"));
        }
        if difference.needs_consent() || rehearsed.is_err() {
            self.ask(format!("Swap {} with these changes?", new.name)).await?;
        }
        Ok(())
    }

    async fn ask(&self, question: String) -> Result<()> {
        if self.flags.yes || self.dev_cluster.is_disposable() {
            return Ok(());
        }
        // On a thread of its own, so that Ctrl-C is heard.
        tokio::task::spawn_blocking(move || console::confirm(&question)).await?
    }
}

async fn uninstall(cluster: &Cluster, console: Console, name: &str, crds: Crds) -> Result<()> {
    let driver = driver(cluster, console);
    driver.uninstall(&driver.plan_removal(name, crds).await?).await
}

fn is_from_dev(plugin: &Plugin, name: &str) -> bool {
    plugin.metadata.labels.as_ref().and_then(|labels| labels.get(SHARD_LABEL)) == Some(&host::shard(name))
}
