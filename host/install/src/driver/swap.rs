//! Takes a reviewed plan to a serving module.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use rehook_api::Plugin;
use rehook_core::object::ObjectId;

use super::{Caller, Driver, leftovers, rights};
use crate::{
    installation::Installation,
    plan::{Plan, edits},
    rollout::{Approval, Awaited, Fallback, Outcome, held, wording},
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
        self.prepare(plan).await?;
        for piece in &wanted.pieces {
            self.cluster.apply(piece).await?;
        }
        let awaited = self.register(live, wanted).await?;
        self.caller.progress(format!("Applied the Plugin {name}; waiting for the host"));
        self.see_through(&awaited, live, wanted, timeout).await
    }

    /// Applies what a rollout needs, and takes nothing away.
    pub async fn prepare(&self, plan: &Plan) -> Result<()> {
        self.apply_manifests(&plan.before.manifests).await?;
        rights::grant(self.cluster, &plan.before.rights).await?;
        self.apply_manifests(&plan.before.webhooks).await
    }

    /// Follows a rollout, and does what its result calls for. `before` is the Plugin as the command found it.
    pub async fn see_through(
        &self,
        awaited: &Awaited,
        before: Option<&Plugin>,
        wanted: &Installation,
        timeout: Duration,
    ) -> Result<()> {
        let name = &wanted.name;
        match self.wait(awaited, timeout).await? {
            Outcome::Serving => self.finish(before, wanted, Approval::Missing).await,
            Outcome::Held { rollout, fallback } => bail!(wording::explain(name, &rollout, fallback)),
            Outcome::Failed { rollout, fallback } => {
                if let (Some(before), Fallback::PreviousModule) = (before, fallback) {
                    self.take_rights_back(name, &wanted.spec, &before.spec.parents).await;
                }
                bail!(wording::explain(name, &rollout, fallback))
            }
        }
    }

    /// Points the Plugin at the module, which starts the rollout.
    async fn register(&self, live: Option<&Plugin>, wanted: &Installation) -> Result<Awaited> {
        let Some(live) = live else {
            return Ok(Awaited::of(&serde_json::from_value(self.cluster.apply(&wanted.plugin()?).await?)?));
        };
        let mut retried = None;
        // Not an apply, which would leave behind the config keys and the URL that someone else once set.
        let edit = self.cluster.edit_plugin(&wanted.name, |plugin| {
            retried = edits::register(plugin, &live.spec, wanted)?;
            Ok(())
        });
        let plugin = edit.await?;
        Ok(Awaited { after_rollout: retried.unwrap_or(0), ..Awaited::of(&plugin) })
    }

    /// Once the module serves, takes away what only the old one needed. The host has made the changes to CRDs that were
    /// approved in the rollout, and `approval` is for the rest.
    pub async fn finish(&self, before: Option<&Plugin>, wanted: &Installation, approval: Approval) -> Result<()> {
        let Installation { name, spec, description, .. } = wanted;
        let plugin = self.cluster.plugin(name).await?.with_context(|| format!("the Plugin {name} is gone"))?;
        if !plugin.spec.revision().has_code_of(&spec.revision()) {
            bail!("someone else has changed the Plugin {name}, so its rights were not narrowed");
        }
        // After an edit to the Plugin, the spec may grant more than the module asks for.
        let narrowed = self.cluster.edit_plugin(name, |plugin| edits::grant_only(plugin, spec)).await?;
        if narrowed.spec != plugin.spec {
            self.wait_until_observed(name, rights::HOST_PATIENCE).await?;
        }
        if let Err(error) = leftovers::warn(&self.caller, before, &plugin).await {
            self.caller.warn(format!("children of a kind that the module gave up may stay: {error:#}"));
        }
        let serving = self.cluster.installed_plugin(name).await?.status.and_then(|status| status.active);
        if serving.is_some_and(|serving| serving.is_same(&spec.revision())) {
            rights::delete_except(self.cluster, name, &wanted.rights(&Default::default())).await?;
        }
        let finished = self.finish_manifests(wanted, approval).await;
        finished.context("the module serves, but its static manifests are not final; fix this and install again")?;
        if let Some(held) = held(&plugin) {
            self.caller.warn(wording::withheld(name, held).message);
        }
        self.caller.progress(format!("{name} {} is serving ({})", description.version, spec.module.digest));
        Ok(())
    }

    /// Plans again, since the cluster may have changed during the rollout.
    async fn finish_manifests(&self, wanted: &Installation, approval: Approval) -> Result<()> {
        let plan = self.plan(wanted).await?;
        let (due, withheld) = plan.after.split(approval);
        for id in withheld.iter().map(ObjectId::of) {
            let name = &wanted.name;
            self.caller.progress(format!(
                "Left out the destructive changes to {id}; `rehook rollout approve {name}` applies them"
            ));
        }
        // The host has done this for the CRDs that it was allowed to finish.
        let late = if approval == Approval::Given { &plan.after.destructive[..] } else { &[] };
        for crd in late {
            self.caller.leave_versions(&wanted.name, crd).await?;
        }
        self.apply_manifests(&due).await?;
        for crd in late {
            self.caller.migrate_storage(crd).await?;
        }
        self.prune(&plan.delete).await
    }
}
