//! What it takes to have a module served: the objects, and the steps that put them into a cluster.

pub mod crds;
pub mod functions;
mod leftovers;
pub mod outcome;
pub mod review;
pub mod rights;
pub mod statics;
pub mod swap;

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use rehook_api::{Module, Plugin, PluginSpec, Revision, RolloutMode};
use rehook_core::{
    names::{ACCOUNTS_NAMESPACE, HOST_NAMESPACE, INSTALLED_FOR_LABEL, SHARD_LABEL, plugin_id},
    policy::{description::Description, selection::Selection},
};
use serde_json::{Map, Value};

use crate::{
    cluster::{Cluster, kinds},
    console,
    module::{LoadedModule, Loader, ModuleArgs},
    settings::{ConfigArgs, GrantArgs, parse_plugin_name, parse_shard},
};

// The flags that decide what is installed.
#[derive(clap::Args)]
pub struct Shape {
    /// The Plugin's name [default: the one that the module gives itself]
    #[arg(long, value_parser = parse_plugin_name)]
    name: Option<String>,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    grants: GrantArgs,
    #[command(flatten)]
    functions: functions::FunctionArgs,
    /// Have the host of this shard serve it; an empty name means the host with no shard
    #[arg(long, value_name = "NAME", value_parser = parse_shard)]
    shard: Option<String>,
    /// Serve only parents in these namespaces, and grant the module's rights only there; an empty list means all
    #[arg(long, value_name = "NAMES")]
    namespaces: Option<String>,
    /// Serve only parents that match this label selector; an empty one means all
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<String>,
    /// Swap without a rehearsal or a canary, now and later; --immediate=false turns that off
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    immediate: Option<bool>,
    /// The percentage of the changed parents that each canary step reaches [default: 10,50,100]
    #[arg(long, value_name = "PERCENT", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..=100))]
    steps: Vec<u32>,
    /// How long a canary step may take before the swap is rolled back [default: 300]
    #[arg(long, value_name = "SECS", value_parser = clap::value_parser!(u32).range(1..))]
    step_timeout: Option<u32>,
    /// The pull secret in rehook-system that the host fetches an oci:// module with; an empty name means none
    #[arg(long, value_name = "NAME")]
    pull_secret: Option<String>,
    #[command(flatten)]
    pub module: ModuleArgs,
}

impl Shape {
    pub fn name(&self, module: &LoadedModule) -> Result<String> {
        if let Some(name) = &self.name {
            return Ok(name.clone());
        }
        let config = self.config.over(&Map::new())?;
        match parse_plugin_name(&module.own_name(&config)?) {
            Ok(name) => Ok(name),
            // The full check says what is wrong.
            Err(_) => Ok(module.describe(&config, &Default::default())?.name),
        }
    }

    fn select(&self, parents: &mut Selection) {
        if let Some(list) = &self.namespaces {
            parents.namespaces =
                list.split(',').map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned).collect();
        }
        if let Some(selector) = &self.selector {
            parents.selector = selector.trim().to_owned();
        }
    }

    fn set_policy(&self, spec: &mut PluginSpec) -> Result<()> {
        const MAX_STEPS: usize = 20;
        if let Some(immediate) = self.immediate {
            let mode = if immediate { RolloutMode::Immediate } else { RolloutMode::Rehearsed };
            spec.rollout.get_or_insert_default().mode = mode;
        }
        if self.steps.len() > MAX_STEPS || !self.steps.is_sorted_by(|a, b| a < b) {
            bail!("--steps takes up to {MAX_STEPS} rising percentages, such as 10,50,100");
        }
        if !self.steps.is_empty() {
            spec.rollout.get_or_insert_default().steps = self.steps.clone();
        }
        if let Some(seconds) = self.step_timeout {
            spec.rollout.get_or_insert_default().step_timeout_seconds = seconds;
        }
        Ok(())
    }

    fn pull_secret(&self, module: &LoadedModule, current: Option<String>) -> Result<Option<String>> {
        let is_pulled = module.reference.url.as_ref().is_some_and(|url| url.starts_with("oci://"));
        match self.pull_secret.as_deref() {
            None => Ok(current.filter(|_| is_pulled)),
            Some("") => Ok(None),
            Some(_) if !is_pulled => bail!("--pull-secret is only for an oci:// module; leave it out"),
            Some(name) if rehook_core::object::labels::is_dns_name(name) => Ok(Some(name.to_owned())),
            Some(_) => bail!("--pull-secret takes the name of a Secret in {HOST_NAMESPACE}, with no namespace"),
        }
    }
}

/// A plugin as it should be once its module serves.
pub struct Installation {
    pub name: String,
    pub description: Description,
    pub spec: PluginSpec,
    /// The ConfigMaps that store those of its modules that have no URL.
    pub pieces: Vec<Value>,
    pub shard: Option<String>,
}

impl Installation {
    /// What the flags do not mention stays as it is in `live`.
    pub async fn new(name: String, shape: &Shape, module: &LoadedModule, live: Option<&Plugin>) -> Result<Self> {
        let mut spec = live.map(|live| live.spec.clone()).unwrap_or_default();
        let pull_secret = shape.pull_secret(module, spec.module.pull_secret.take())?;
        spec.module = Module { pull_secret, ..module.reference.clone() };
        spec.config = shape.config.over(&spec.config)?;
        spec.extra_grants = spec.extra_grants.union(&shape.grants.grants());
        shape.set_policy(&mut spec)?;
        shape.select(&mut spec.parents);
        let function_pieces = shape.functions.apply(&name, &mut spec.functions, &shape.module.loading).await?;
        let mut new = Self { shard: shape.shard.clone(), ..Self::of_spec(name, spec, module)? };
        new.pieces.extend(function_pieces);
        Ok(new)
    }

    /// A revision that the Plugin names or once named, with its other settings as they are now.
    pub async fn of_revision(
        cluster: &Cluster,
        loader: &Loader<'_>,
        live: &Plugin,
        revision: &Revision,
    ) -> Result<Self> {
        let name = live.metadata.name.clone().unwrap_or_default();
        let module = loader.installed(cluster, &name, &revision.module).await?;
        let spec = PluginSpec { module: revision.module.clone(), config: revision.config.clone(), ..live.spec.clone() };
        Self::of_spec(name, spec, &module)
    }

    pub fn of_spec(name: String, mut spec: PluginSpec, module: &LoadedModule) -> Result<Self> {
        let description = module.describe(&spec.config, &spec.limits.unwrap_or_default())?;
        spec.grants = description.grants().confined_to(&spec.parents.check()?.namespaces);
        let pieces = match spec.module.url {
            Some(_) => Vec::new(),
            None => rehook_controller::stored::pieces(&name, &module.wasm).map_err(console::failure)?,
        };
        Ok(Self { name, description, spec, pieces, shard: None })
    }

    /// Sets the Plugin's labels.
    pub fn label(&self, labels: &mut Option<BTreeMap<String, String>>) {
        match self.shard.as_deref() {
            None => {}
            Some("") => drop(labels.as_mut().map(|labels| labels.remove(SHARD_LABEL))),
            Some(shard) => drop(labels.get_or_insert_default().insert(SHARD_LABEL.into(), shard.into())),
        }
    }

    pub fn plugin(&self) -> Result<Value> {
        let mut plugin = Plugin::new(&self.name, self.spec.clone());
        self.label(&mut plugin.metadata.labels);
        Ok(serde_json::to_value(plugin)?)
    }

    /// The module's static manifests, marked as this plugin's.
    fn statics(&self) -> Vec<Value> {
        let mark = |manifest: &Value| {
            let manifest = mark_owner(manifest.clone(), &self.name);
            let is_policy = kinds::POLICY.matches(&manifest) || kinds::POLICY_BINDING.matches(&manifest);
            if is_policy { manifest } else { never_prune(manifest) }
        };
        let mut manifests: Vec<Value> = self.description.manifests.iter().map(mark).collect();
        kinds::sort(&mut manifests);
        manifests
    }

    /// Everything, in an order in which it can be applied.
    pub fn objects(&self) -> Result<Vec<Value>> {
        let mut objects = host_namespaces().to_vec();
        objects.extend(self.statics());
        objects.extend(rights::objects(&self.name, &self.spec.all_grants()));
        objects.extend(self.pieces.iter().cloned());
        objects.push(self.plugin()?);
        kinds::sort(&mut objects);
        Ok(objects)
    }
}

pub fn host_namespaces() -> [Value; 2] {
    [HOST_NAMESPACE, ACCOUNTS_NAMESPACE].map(|name| never_prune(kinds::NAMESPACE.object("", name)))
}

/// The label selector for what was installed for a plugin.
pub fn owned_by(plugin: &str) -> String {
    format!("{INSTALLED_FOR_LABEL}={}", plugin_id(plugin))
}

fn mark_owner(mut object: Value, plugin: &str) -> Value {
    object["metadata"]["labels"][INSTALLED_FOR_LABEL] = plugin_id(plugin).into();
    object
}

/// Pruning a CRD or a Namespace destroys workloads, and pruning rights strands the parents' finalizers.
fn never_prune(mut object: Value) -> Value {
    for (key, value) in [
        ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
        ("argocd.argoproj.io/sync-options", "Prune=false,Delete=false"),
        ("helm.sh/resource-policy", "keep"),
    ] {
        object["metadata"]["annotations"][key] = value.into();
    }
    object
}
