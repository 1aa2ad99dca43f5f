//! A module's static manifests in a cluster that may already have objects of those names.

use anyhow::{Context, Result, anyhow, bail};
use rehook_core::{
    object::{ObjectId, list_at},
    reason,
    schema::crd,
};
use serde_json::Value;

use super::{Live, foreign_crd};
use crate::{
    installation::Installation,
    kinds,
    marks::{is_own, owned_by, owner},
};

#[derive(Debug)]
pub struct StaticManifest {
    pub manifest: Value,
    pub action: Action,
    /// How the plugin's own CRD differs from the live one.
    pub crd_changes: crd::Changes,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    Create,
    /// From the live object, to what the server would make of the manifest.
    Update {
        live: Value,
        after: Value,
    },
    /// Someone else's object will do. `owner` says whose, in words.
    Leave {
        owner: String,
    },
}

impl StaticManifest {
    pub(super) fn compare(manifest: Value, live: &Live, wanted: &Installation) -> Result<Self> {
        let mut crd_changes = crd::compare_all(&live.own_crds, std::slice::from_ref(&manifest));
        crd_changes.refuse_stranding().map_err(|problem| anyhow!(problem.explain()))?;
        // In the very words of the host, since an approval names them.
        crd_changes.destructive = crd::losses(None, &live.own_crds, std::slice::from_ref(&manifest));
        let id = ObjectId::of(&manifest);
        let action = match live.existing.get(&id) {
            None => dry_run(live, &id).map(|_| Action::Create)?,
            Some(existing) if is_terminating(existing) => bail!("{id} is being deleted; install again once it is gone"),
            Some(existing) if is_own(existing, &wanted.name) => {
                Action::Update { live: existing.clone(), after: dry_run(live, &id)?.clone() }
            }
            Some(existing) => leave(&manifest, existing, live, wanted)?,
        };
        Ok(Self { manifest, action, crd_changes })
    }

    /// What to apply while the old module may still have to serve, if anything.
    pub(super) fn interim(&self) -> Option<Value> {
        match &self.action {
            Action::Create => Some(crd::initial(&self.manifest)),
            Action::Update { live, .. } if kinds::CRD.matches(live) => Some(crd::additive(live, &self.manifest)),
            Action::Update { live, .. } if kinds::CLUSTER_ROLE.matches(live) => {
                let held = list_at(live, "/rules");
                let added = list_at(&self.manifest, "/rules").iter().filter(|rule| !held.contains(rule));
                let mut role = self.manifest.clone();
                role["rules"] = held.iter().chain(added).cloned().collect();
                (rule_set(live) != rule_set(&self.manifest)).then_some(role)
            }
            _ => None,
        }
    }
}

/// Whether the plan for `manifest` depends on a server dry run of it. `existing` is the live object of its name.
pub fn needs_dry_run(plugin: &str, manifest: &Value, existing: Option<&Value>) -> bool {
    let is_policy = kinds::POLICY.matches(manifest) || kinds::POLICY_BINDING.matches(manifest);
    existing.is_none_or(|existing| !is_terminating(existing) && (is_own(existing, plugin) || is_policy))
}

fn dry_run<'a>(live: &'a Live, id: &ObjectId) -> Result<&'a Value> {
    let answer = live.dry_runs.get(id).with_context(|| format!("{id} has had no server dry run"))?;
    answer.as_ref().map_err(|refusal| anyhow!(refusal.clone()))
}

fn is_terminating(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

/// Someone else's object is never written, so it must already do the manifest's job.
fn leave(manifest: &Value, existing: &Value, live: &Live, wanted: &Installation) -> Result<Action> {
    let id = ObjectId::of(manifest);
    let owner = owner(existing).map_or("no plugin".to_owned(), |owner| format!("the plugin {owner}"));
    let shortfall = if kinds::NAMESPACE.matches(manifest) {
        None
    } else if kinds::CRD.matches(manifest) {
        foreign_crd::shortfall(existing, manifest, &wanted.description)
    } else if kinds::CLUSTER_ROLE.matches(manifest) {
        (rule_set(existing) != rule_set(manifest)).then(|| "its rules differ".to_owned())
    } else {
        // The dry run fills in the same defaults that the live policy has.
        (dry_run(live, &id)?["spec"] != existing["spec"]).then(|| "its spec differs".to_owned())
    };
    match shortfall {
        None => Ok(Action::Leave { owner }),
        Some(shortfall) => bail!(
            "{}: {id} already exists, belongs to {owner}, and does not serve: {shortfall}; update it, or hand it over \
             with `kubectl label --overwrite {} {} {}`",
            reason::MANIFEST_REFUSED,
            id.kind.to_lowercase(),
            id.name,
            owned_by(&wanted.name),
        ),
    }
}

/// A role's rules, whatever their order.
fn rule_set(role: &Value) -> Vec<[Vec<&str>; 5]> {
    let fields = ["/apiGroups", "/resources", "/verbs", "/resourceNames", "/nonResourceURLs"];
    let sorted = |rule, field| {
        let mut entries: Vec<&str> = list_at(rule, field).iter().filter_map(Value::as_str).collect();
        entries.sort_unstable();
        entries
    };
    let mut rules: Vec<_> =
        list_at(role, "/rules").iter().map(|rule| fields.map(|field| sorted(rule, field))).collect();
    rules.sort_unstable();
    rules
}
