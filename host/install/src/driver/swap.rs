//! Takes a reviewed plan to a serving module.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use rehook_api::{Plugin, PluginSpec};
use rehook_core::object::ObjectId;

use super::{Caller, Driver, leftovers, rights};
use crate::{
    installation::Installation,
    plan::{Plan, edits},
    rollout::{Approval, Awaited, Fallback, Outcome, wording},
};

impl<C: Caller> Driver<'_, C> {
    /// Performs a plan that was made for `live` and `wanted`, and follows the rollout to its end.
    pub async fn install(
        &self,
        plan: &Plan,
        live: Option<&Plugin>,
        wanted: &Installation,
        timeout: Duration,
    ) -> Result<()> {
        let name = &wanted.name;
        for namespace in &plan.before.namespaces {
            self.cluster.apply_if_missing(namespace).await?;
        }
        self.apply_manifests(&plan.before.manifests).await?;
        rights::grant(self.cluster, name, &plan.before.spec.all_grants()).await?;
        for piece in &wanted.pieces {
            self.cluster.apply(piece).await?;
        }
        let awaited = self.register(&plan.before.spec, live, wanted).await?;
        self.caller.progress(format!("Applied the Plugin {name}; waiting for the host"));
        match self.wait(&awaited, timeout).await? {
            Outcome::Serving => self.finish(wanted, Approval::Missing).await,
            Outcome::Held(rollout) => bail!(wording::explain(name, &rollout, Fallback::PreviousModule)),
            Outcome::Failed { rollout, fallback } => {
                if let (Some(previous), Fallback::PreviousModule) = (live, fallback) {
                    self.warn_of_rights(self.narrow_rights(name, &wanted.spec, &previous.spec).await);
                }
                bail!(wording::explain(name, &rollout, fallback))
            }
        }
    }

    /// Points the Plugin at the module, which starts the rollout.
    async fn register(&self, spec: &PluginSpec, live: Option<&Plugin>, wanted: &Installation) -> Result<Awaited> {
        let Some(live) = live else {
            return Ok(Awaited::of(&serde_json::from_value(self.cluster.apply(&wanted.plugin()?).await?)?));
        };
        let mut retried = None;
        // Not an apply, which would leave behind the config keys and the URL that someone else once set.
        let edit = self.cluster.edit_plugin(&wanted.name, |plugin| {
            retried = edits::register(plugin, &live.spec, spec, wanted)?;
            Ok(())
        });
        let plugin = edit.await?;
        Ok(Awaited { after_rollout: retried.unwrap_or(0), ..Awaited::of(&plugin) })
    }

    /// Once the module serves, takes away what only the old one needed. The Plugin may also carry the approval.
    pub async fn finish(&self, wanted: &Installation, approval: Approval) -> Result<()> {
        let Installation { name, spec, description, .. } = wanted;
        if let Err(error) = leftovers::wait_until_pruned(self.cluster, &self.caller, name, &spec.all_grants()).await {
            self.caller.warn(format!("children of a kind that the module gave up may stay: {error:#}"));
        }
        self.narrow_rights(name, spec, spec).await?;
        let plugin = self.cluster.plugin(name).await?.with_context(|| format!("the Plugin {name} is gone"))?;
        let approval = match approval {
            Approval::Given => Approval::Given,
            Approval::Missing => Approval::on(&plugin, &spec.revision()),
        };
        let finished = self.finish_manifests(&plugin, wanted, approval).await;
        finished.context("the module serves, but its static manifests are not final; fix this and install again")?;
        self.caller.progress(format!("{name} {} is serving ({})", description.version, spec.module.digest));
        Ok(())
    }

    /// Plans again, since the cluster may have changed during the rollout.
    async fn finish_manifests(&self, plugin: &Plugin, wanted: &Installation, approval: Approval) -> Result<()> {
        let plan = self.plan(Some(plugin), wanted).await?;
        let (due, withheld) = plan.after.split(approval);
        for id in withheld.iter().map(ObjectId::of) {
            let name = &wanted.name;
            self.caller.progress(format!(
                "Left out the destructive changes to {id}; `rehook rollout approve {name}` applies them"
            ));
        }
        self.apply_manifests(&due).await?;
        self.prune(&plan.delete).await
    }
}
