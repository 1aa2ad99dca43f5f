//! Tells the API server when to call the host: puts approved webhooks in force, and points a CRD's conversion here.
//!
//! It acts as the plugin's installer, which the chart's admission policy holds to what the operator applied.

use rehook_core::{
    Problem, names,
    object::{ObjectId, list_at, text_at},
    policy::{
        description::Description,
        webhook::{AdmissionHook, Webhook},
    },
    reason,
};
use rehook_install::webhooks::{self, Endpoint, approved_name, entry_name, in_force, is_approved, origin_of};
use serde_json::{Value, json};

use crate::{
    api::{self, Api, ApiError},
    authority::{Identity, Trust},
};

pub struct Registration<'a> {
    api: Api,
    plugin: &'a str,
    module: &'a Description,
    endpoint: &'a Endpoint,
    trust: Trust,
}

const REMEDY: &str = "use `rehook install`, or apply all of `rehook manifest`";

fn refused(subject: impl std::fmt::Display, error: &ApiError) -> Problem {
    match error.is_transient() || error.is_conflict() {
        true => Problem::new(reason::UNAVAILABLE, format!("registering {subject}: {error}")),
        false => Problem::new(reason::MISSING_RIGHTS, format!("registering {subject}: {error}; {REMEDY}")),
    }
}

/// Absent also if the installer may not read it, since then it has put nothing in force.
async fn configuration(api: &Api, plugin: &str, hook: AdmissionHook) -> Result<Option<Value>, Problem> {
    match api.get(&webhooks::kind(hook).api_kind(), "", &names::webhook_configuration(plugin)).await {
        Err(error) if error.is_denied() => Ok(None),
        found => found.map_err(|error| refused("the webhooks", &error)),
    }
}

/// Leaves exactly these in force, and writes only if that is a change.
async fn put_in_force(api: &Api, hook: AdmissionHook, live: &Value, entries: Vec<Value>) -> Result<(), Problem> {
    let (approved, held): (Vec<Value>, Vec<Value>) = list_at(live, "/webhooks").iter().cloned().partition(is_approved);
    if held.len() == entries.len() && entries.iter().all(|entry| held.contains(entry)) {
        return Ok(());
    }
    let metadata = json!({ "resourceVersion": live["metadata"]["resourceVersion"] });
    let (id, patch) = (ObjectId::of(live), json!({ "metadata": metadata, "webhooks": ([approved, entries].concat()) }));
    let patched = api.merge(&webhooks::kind(hook).api_kind(), &id, names::WEBHOOKS_MANAGER, &patch).await;
    patched.map(drop).map_err(|error| refused(id, &error))
}

/// Leaves no admission webhook of the plugin in force. Any host can do that.
pub async fn withdraw(host_api: &Api, plugin: &str) -> Result<(), Problem> {
    let api = host_api.as_installer(plugin);
    for hook in AdmissionHook::ALL {
        if let Some(live) = configuration(&api, plugin, hook).await? {
            put_in_force(&api, hook, &live, Vec::new()).await?;
        }
    }
    Ok(())
}

/// Fails on a host that serves no webhooks.
pub fn identity(identity: Option<&Identity>) -> Result<&Identity, Problem> {
    let message = "the module has webhooks, and the host serves none; set the chart's webhooks.enabled, or give \
                   `rehook run` or `dev` --webhook-address, with --webhook-url outside the cluster";
    identity.ok_or_else(|| Problem::new(reason::WEBHOOKS_NOT_SERVED, message))
}

impl<'a> Registration<'a> {
    pub fn new(
        host_api: &Api,
        plugin: &'a str,
        module: &'a Description,
        identity: Option<&'a Identity>,
    ) -> Result<Self, Problem> {
        let Identity { endpoint, trust } = self::identity(identity)?;
        Ok(Self { api: host_api.as_installer(plugin), plugin, module, endpoint, trust: trust.borrow().clone()? })
    }

    /// Fails unless all of it could be done, and writes nothing. `crds` are the plugin's own, as they are.
    pub async fn check(mut self, webhooks: &[&Webhook], crds: &[Value]) -> Result<(), Problem> {
        self.api = self.api.dry_run();
        self.convert(crds).await?;
        self.admit(webhooks).await
    }

    /// Puts these in force, and no others. One that cannot be holds up no other.
    pub async fn admit(&self, webhooks: &[&Webhook]) -> Result<(), Problem> {
        let mut outcome = Ok(());
        for hook in AdmissionHook::ALL {
            let live = configuration(&self.api, self.plugin, hook).await?.unwrap_or_default();
            let mut entries = Vec::new();
            for webhook in webhooks.iter().filter(|webhook| webhook.hook == hook) {
                outcome = outcome.and(self.entry(webhook, &live).map(|entry| entries.push(entry)));
            }
            // An entry that leads to another host is of more use than none.
            if outcome.is_ok() || !entries.is_empty() {
                outcome = outcome.and(put_in_force(&self.api, hook, &live, entries).await);
            }
        }
        outcome
    }

    /// A file for the next module replaces what is approved, so the entry in force may be all that is left of this one.
    fn entry(&self, webhook: &Webhook, live: &Value) -> Result<Value, Problem> {
        let (name, here) = (entry_name(self.module, webhook), self.endpoint.origin());
        let named = |name: &str| list_at(live, "/webhooks").iter().find(|entry| entry["name"] == name);
        let fault = match named(&approved_name(&name)).or_else(|| named(&name)) {
            Some(entry) if origin_of(&entry["clientConfig"]) == here => {
                let config = self.trust.client_config(self.endpoint, webhook.hook.name(), self.plugin);
                return Ok(in_force(entry, &name, config));
            }
            Some(entry) => format!("is approved for {}, and the host is at {here}", origin_of(&entry["clientConfig"])),
            None => "has not been approved".to_owned(),
        };
        Err(Problem::new(reason::MISSING_RIGHTS, format!("the webhook to {webhook} {fault}; {REMEDY}")))
    }

    /// Has those of `crds` that the module converts be converted here.
    pub async fn convert(&self, crds: &[Value]) -> Result<(), Problem> {
        let config = self.trust.client_config(self.endpoint, webhooks::CONVERT, self.plugin);
        let webhook = json!({ "clientConfig": config, "conversionReviewVersions": ["v1"] });
        let wanted = json!({ "strategy": "Webhook", "webhook": webhook });
        let is_due = |crd: &&Value| {
            self.module.converts(text_at(crd, "/spec/group"), text_at(crd, "/spec/names/kind"))
                && crd["spec"]["conversion"] != wanted
        };
        for crd in crds.iter().filter(is_due) {
            let (id, patch) =
                (ObjectId::of(crd), json!([{ "op": "add", "path": "/spec/conversion", "value": wanted }]));
            let patched = self.api.edit(&api::crds(), &id, names::WEBHOOKS_MANAGER, &patch).await;
            patched.map_err(|error| refused(format_args!("the conversion of {id}"), &error))?;
        }
        Ok(())
    }
}
