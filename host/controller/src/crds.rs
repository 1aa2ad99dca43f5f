//! Stages a plugin's CRDs: their additive form before a rollout, and their final form after it. A file is applied all at
//! once, so a GitOps tool cannot do that.
//!
//! The host acts as the plugin's installer, which may write just those CRDs. Without that right it leaves them alone.

use std::time::Duration;

use rehook_core::{
    Problem, names,
    object::{ObjectId, Readiness, list_at, readiness, text_at},
    ownership::target::MUST_NOT_EXIST,
    policy::description::Description,
    reason,
    schema::crd,
};
use rehook_install::{is_own, marked, plan::foreign_crd};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::{
    api::{Api, collection_path, crds, with_query},
    cache::Discovery,
    storage::{self, Children},
};

const ESTABLISHING: Duration = Duration::from_secs(30);

pub struct Crds<'a> {
    api: Api,
    plugin: &'a str,
    module: &'a Description,
}

enum Found {
    Own(Value),
    Foreign(Value),
    Absent,
    Forbidden,
}

impl<'a> Crds<'a> {
    pub fn new(host_api: &Api, plugin: &'a str, module: &'a Description) -> Self {
        Self { api: host_api.as_installer(plugin), plugin, module }
    }

    fn wanted(&self) -> impl Iterator<Item = &'a Value> {
        self.module.manifests.iter().filter(crd::is_crd)
    }

    async fn find(&self, wanted: &Value) -> Result<Found, Problem> {
        match self.api.get(&crds(), "", text_at(wanted, "/metadata/name")).await {
            Ok(Some(live)) if is_own(&live, self.plugin) => Ok(Found::Own(live)),
            Ok(Some(live)) => Ok(Found::Foreign(live)),
            Ok(None) => Ok(Found::Absent),
            Err(error) if error.is_denied() => Ok(Found::Forbidden),
            Err(error) => Err(error.problem(format_args!("reading {}", ObjectId::of(wanted)), reason::UNAVAILABLE)),
        }
    }

    /// Those in the cluster that are this plugin's.
    pub async fn live(&self) -> Result<Vec<Value>, Problem> {
        let mut own = Vec::new();
        for wanted in self.wanted() {
            if let Found::Own(live) = self.find(wanted).await? {
                own.push(live);
            }
        }
        Ok(own)
    }

    /// Adds what the module needs, and takes nothing away. Nothing is written unless all of them can be.
    pub async fn stage(&self) -> Result<(), Problem> {
        let (mut due, mut refusals) = (Vec::new(), Vec::new());
        for wanted in self.wanted() {
            match self.find(wanted).await? {
                Found::Own(live) => {
                    crd::compare_all(std::slice::from_ref(&live), std::slice::from_ref(wanted)).refuse_stranding()?;
                    due.push((crd::additive(&live, wanted), Some(live)));
                }
                Found::Foreign(live) => refusals.extend(self.refusal_of_foreign(&live, wanted)),
                Found::Absent => due.push((crd::initial(wanted), None)),
                Found::Forbidden if crd::is_converted(wanted) => {
                    let message = format!(
                        "the host may not set the conversion of {}; use `rehook install`, or apply all of `rehook manifest`",
                        ObjectId::of(wanted),
                    );
                    return Err(Problem::new(reason::MISSING_RIGHTS, message));
                }
                Found::Forbidden => {}
            }
        }
        if !refusals.is_empty() {
            let label = rehook_install::owned_by(self.plugin);
            let message = format!("{}; update each, or hand it over with the label {label}", refusals.join("; "));
            return Err(Problem::new(reason::MANIFEST_REFUSED, message));
        }
        for (manifest, live) in &due {
            self.apply(manifest, live.as_ref()).await?;
        }
        for (created, _) in due.iter().filter(|(_, live)| live.is_none()) {
            self.wait_until_established(created).await?;
        }
        Ok(())
    }

    fn refusal_of_foreign(&self, live: &Value, wanted: &Value) -> Option<String> {
        let shortfall = foreign_crd::shortfall(live, wanted, self.module)?;
        Some(format!("{} is not this plugin's, and does not serve: {shortfall}", ObjectId::of(live)))
    }

    /// Serves the versions that needed the module's `convert`. Their conversion must have been registered.
    pub async fn open_versions(&self) -> Result<(), Problem> {
        for wanted in self.module.converted_crds() {
            let Found::Own(live) = self.find(wanted).await? else { continue };
            let served: Vec<String> = crd::served_versions(&live).collect();
            let new: Vec<String> = crd::served_versions(wanted).filter(|version| !served.contains(version)).collect();
            if new.is_empty() {
                continue;
            }
            self.apply(&crd::widened(&live, wanted), Some(&live)).await?;
            let (discovery, deadline) = (Discovery::new(self.api.clone()), Instant::now() + ESTABLISHING);
            for version in new {
                let kind = text_at(wanted, "/spec/names/kind");
                while discovery.resource(&version, kind).await?.is_none() && Instant::now() < deadline {
                    sleep(Duration::from_millis(20)).await;
                }
            }
        }
        Ok(())
    }

    /// Gives each its final form, if all that is destructive in that `is_approved`, and migrates its objects.
    pub async fn finish(
        &self,
        is_approved: impl Fn(String) -> bool,
        children: &Children<'_>,
        lost: &mut Vec<String>,
    ) -> Result<(), Problem> {
        for wanted in self.wanted() {
            if let Found::Own(live) = self.find(wanted).await?
                && crd::compare_all(std::slice::from_ref(&live), std::slice::from_ref(wanted)).stranding.is_empty()
                && crd::destructive(&live, wanted).into_iter().all(&is_approved)
            {
                self.check_conversion(&live, wanted).await?;
                unless_ungranted(storage::leave_versions(&self.api, wanted, children).await)?;
                self.apply(wanted, Some(&live)).await?;
                lost.extend(crd::destructive(&live, wanted));
                if crd::is_converted(&live) && !crd::is_converted(wanted) {
                    storage::stop_converting(&self.api, wanted).await?;
                }
                if list_at(&live, "/status/storedVersions").len() > 1
                    || crd::stored_kind(&live) != crd::stored_kind(wanted)
                {
                    unless_ungranted(storage::migrate(&self.api, wanted).await)?;
                }
            }
        }
        Ok(())
    }

    /// Once the storage version has moved, nothing can be read without the webhook. So the server must have reached it.
    async fn check_conversion(&self, live: &Value, wanted: &Value) -> Result<(), Problem> {
        let kind = crd::stored_kind(wanted);
        if !crd::is_converted(wanted) || crd::stored_kind(live) == kind {
            return Ok(());
        }
        let listed = self.api.get_path(&with_query(&collection_path(&kind, ""), &[("limit", "1")])).await;
        listed.map(drop).map_err(|error| Problem::new(reason::WEBHOOK_FAILED, format!("reading {kind}: {error}")))
    }

    /// Fails if the CRD of one of these objects has lost fields that the module knows. The hook then saw them as unset.
    pub async fn check_fields(&self, objects: &[&ObjectId]) -> Result<(), Problem> {
        let defines = |crd: &&Value| {
            objects.iter().any(|object| object.is(text_at(crd, "/spec/group"), text_at(crd, "/spec/names/kind")))
        };
        for wanted in self.wanted().filter(defines) {
            if let Found::Own(live) = self.find(wanted).await?
                && let Some(first) = crd::compare_all(std::slice::from_ref(wanted), &[live]).pruning.first()
            {
                let message = format!(
                    "someone has changed a CRD ({first}), so nothing is deleted; restore it with `rehook install`"
                );
                return Err(Problem::new(reason::FIELDS_LOST, message));
            }
        }
        Ok(())
    }

    /// Writes only if something would change.
    async fn apply(&self, manifest: &Value, live: Option<&Value>) -> Result<(), Problem> {
        let mut body = crd::without_conversion(marked(manifest, self.plugin));
        let apply = async |api: &Api, body: &Value| {
            let applied = api.apply(&crds(), names::INSTALL_MANAGER, body).await;
            applied.map_err(|error| {
                let refusal = if error.is_conflict() { reason::UNAVAILABLE } else { reason::MANIFEST_REFUSED };
                error.problem(format_args!("applying {}", ObjectId::of(manifest)), refusal)
            })
        };
        if let Some(live) = live {
            let after = apply(&self.api.dry_run(), &body).await?.value();
            if ["/spec", "/metadata/labels", "/metadata/annotations"]
                .iter()
                .all(|at| after.pointer(at) == live.pointer(at))
            {
                return Ok(());
            }
        }
        // What is safe to apply was worked out from this very version, or from there being none.
        body["metadata"]["resourceVersion"] =
            live.map_or(MUST_NOT_EXIST, |live| text_at(live, "/metadata/resourceVersion")).into();
        tracing::info!(plugin = self.plugin, crd = text_at(manifest, "/metadata/name"), "applying");
        apply(&self.api, &body).await.map(drop)
    }

    /// One that is not established in time shows as a missing kind.
    async fn wait_until_established(&self, created: &Value) -> Result<(), Problem> {
        let deadline = Instant::now() + ESTABLISHING;
        while let Found::Own(live) = self.find(created).await?
            && matches!(readiness::built_in(&live), Readiness::Pending(_))
            && Instant::now() < deadline
        {
            sleep(Duration::from_millis(100)).await;
        }
        Ok(())
    }
}

/// The installer's role of an earlier release has no right to the objects. The old version then stays on record.
fn unless_ungranted(outcome: Result<(), Problem>) -> Result<(), Problem> {
    match outcome {
        Err(problem) if problem.reason == reason::NOT_GRANTED => {
            tracing::warn!(%problem, "the stored objects are left as they are");
            Ok(())
        }
        outcome => outcome,
    }
}
