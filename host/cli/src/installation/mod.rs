//! The command line's side of `rehook-install`: flags, loading modules, the review and the prompt.

mod caller;
pub mod capability_settings;
pub mod review;
mod shape;
pub mod swap;

use anyhow::Result;
pub use caller::driver;
use rehook_api::{Plugin, PluginSpec, Revision, RolloutMode};
use rehook_install::{Installation, plan::preflight};
pub use shape::Shape;

use crate::{
    cluster::Cluster,
    console,
    module::{LoadedModule, Loader},
};

/// A revision that the Plugin names or once named, with its extra grants and its other settings as they are now.
pub async fn of_revision(
    cluster: &Cluster,
    loader: &Loader<'_>,
    live: &Plugin,
    revision: &Revision,
) -> Result<Installation> {
    let name = live.metadata.name.clone().unwrap_or_default();
    let module = loader.installed(cluster, &name, &revision.module).await?;
    let mut spec = live.spec.clone();
    spec.set_revision(&Revision { extra_grants: live.spec.extra_grants.clone(), ..revision.clone() });
    of_spec(name, spec, &module, Some(live))
}

pub fn of_spec(name: String, spec: PluginSpec, module: &LoadedModule, live: Option<&Plugin>) -> Result<Installation> {
    let description =
        module.describe_as(preflight::vetting(live, &spec), &spec.config, &spec.limits.unwrap_or_default())?;
    let mut new = Installation::new(name, spec, description)?;
    if new.spec.module.url.is_none() {
        new.pieces = rehook_controller::stored::pieces(&new.name, &module.wasm).map_err(console::failure)?;
    }
    Ok(new)
}

/// A command skips the checks only when it is asked to, whatever an earlier one left in the policy.
pub fn rehearse_again(spec: &mut PluginSpec) {
    spec.rollout.iter_mut().for_each(|policy| policy.mode = RolloutMode::Rehearsed);
}
