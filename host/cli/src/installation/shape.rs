//! The flags that decide what is installed.

use anyhow::{Result, bail};
use rehook_api::{Module, Plugin, PluginSpec};
use rehook_core::{
    names::{HOST_NAMESPACE, INSTALLER_SUFFIX},
    policy::selection::Selection,
};
use rehook_install::{Installation, Shard, webhooks::Endpoint};
use serde_json::Map;

use super::capability_settings::CapabilityArgs;
use crate::{
    module::{LoadedModule, ModuleArgs},
    settings::{ConfigArgs, GrantArgs, parse_plugin_name, parse_shard},
};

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
    capabilities: CapabilityArgs,
    /// Have the host of this shard serve it; an empty name means the host with no shard
    #[arg(long, value_name = "NAME", value_parser = parse_shard)]
    shard: Option<String>,
    /// Serve only parents in these namespaces, and grant the module's rights only there; an empty list means all
    #[arg(long, value_name = "NAMES")]
    namespaces: Option<String>,
    /// Serve only parents that match this label selector; an empty one means all
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<String>,
    /// Make this one swap without a rehearsal, an approval or a canary
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    immediate: Option<bool>,
    /// The percentage of the changed parents that each canary step reaches [default: 10,50,100]
    #[arg(long, value_name = "PERCENT", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..=100))]
    steps: Vec<u32>,
    /// How long a canary step may take before the swap is rolled back [default: 300]
    #[arg(long, value_name = "SECS", value_parser = clap::value_parser!(u32).range(1..))]
    step_timeout: Option<u32>,
    /// How long the parents of a step that changed a workload must stay ready [default: 30]
    #[arg(long, value_name = "SECS", overrides_with = "soak")]
    soak: Option<u32>,
    /// Wait after each canary step for `rehook rollout resume`, now and later; --pause=false turns that off
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pause: Option<bool>,
    /// Approve the losses that `rehook diff` printed this token for
    #[arg(long = "approve", value_name = "TOKEN", value_delimiter = ',', value_parser = parse_token)]
    approvals: Vec<String>,
    /// The pull secret in rehook-system that the host fetches an oci:// module with; an empty name means none
    #[arg(long, value_name = "NAME")]
    pull_secret: Option<String>,
    /// Where the module's webhooks lead, as https://HOST:PORT [default: to the shard's host]
    #[arg(long, value_name = "URL")]
    webhook_url: Option<Endpoint>,
    #[command(flatten)]
    pub module: ModuleArgs,
}

impl Shape {
    pub fn changes_revision(&self) -> bool {
        self.config.is_given()
            || !self.grants.grants().is_empty()
            || self.namespaces.is_some()
            || self.selector.is_some()
    }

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

    /// What the flags do not mention stays as it is in `live`.
    pub async fn installation(
        &self,
        name: String,
        module: &LoadedModule,
        live: Option<&Plugin>,
    ) -> Result<Installation> {
        if live.is_none() && name.ends_with(INSTALLER_SUFFIX) {
            bail!(
                "a name that ends in {INSTALLER_SUFFIX} is that of another plugin's installer; choose one with --name"
            );
        }
        let mut spec = live.map(|live| live.spec.clone()).unwrap_or_default();
        let pull_secret = self.pull_secret(module, spec.module.pull_secret.take())?;
        spec.module = Module { pull_secret, ..module.reference.clone() };
        spec.config = self.config.over(&spec.config)?;
        spec.extra_grants = spec.extra_grants.union(&self.grants.grants());
        self.set_policy(&mut spec)?;
        self.select(&mut spec.parents);
        let helper_pieces = self.capabilities.apply(&name, &mut spec, &self.module.loading).await?;
        let shard = match self.shard.as_deref() {
            None => Shard::Unchanged,
            Some("") => Shard::Unsharded,
            Some(shard) => Shard::Named(shard.to_owned()),
        };
        let mut new = Installation {
            shard,
            endpoint: self.webhook_url.clone(),
            is_immediate: self.immediate == Some(true),
            approvals: self.approvals.clone(),
            ..super::of_spec(name, spec, module, live)?
        };
        new.pieces.extend(helper_pieces);
        Ok(new)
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
        super::rehearse_again(spec);
        if let Some(pause) = self.pause {
            spec.rollout.get_or_insert_default().pause = pause;
        }
        if self.soak.is_some() {
            spec.rollout.get_or_insert_default().soak_seconds = self.soak;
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

fn parse_token(text: &str) -> Result<String, &'static str> {
    let is_token = text
        .strip_prefix("loss-")
        .is_some_and(|hash| hash.len() == 16 && hash.bytes().all(|it| it.is_ascii_hexdigit()));
    if is_token {
        Ok(text.to_owned())
    } else {
        Err("give the token that `rehook diff` printed, which starts with loss-")
    }
}
