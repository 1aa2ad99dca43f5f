//! A module's static manifests in a cluster that may already have objects of those names.

use anyhow::{Result, bail};
use rehook_core::{
    names::{INSTALLED_FOR_LABEL, plugin_id},
    object::{ObjectId, list_at},
    reason,
    schema::crd,
};
use serde_json::Value;

use super::{Installation, crds, owned_by, rights::role_name};
use crate::{
    cluster::{Cluster, kinds},
    console::{self, Console},
};

pub struct Static {
    pub manifest: Value,
    pub action: Action,
    /// How the plugin's own CRD differs from the live one.
    pub crd_changes: crd::Changes,
}

pub enum Action {
    Create,
    /// From the live object, to what the server would make of the manifest.
    Update {
        live: Value,
        after: Value,
    },
    /// It serves, and belongs to the one described.
    Leave(String),
}

impl Static {
    /// What to apply while the old module may still have to serve, if anything.
    fn interim(&self) -> Option<Value> {
        match &self.action {
            Action::Create => Some(self.manifest.clone()),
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

/// Decides what to do with each manifest, and has the server try it, without a write.
pub async fn check(cluster: &Cluster, new: &Installation) -> Result<Vec<Static>> {
    let own_crds = cluster.list(&kinds::CRD, &owned_by(&new.name)).await?;
    let mut statics = Vec::new();
    for manifest in new.statics() {
        let crd_changes = crd::compare_all(&own_crds, std::slice::from_ref(&manifest));
        crd_changes.refuse_stranding().map_err(console::failure)?;
        let action = match cluster.live(&manifest).await? {
            None => cluster.dry_run(&manifest).await.map(|_| Action::Create)?,
            Some(live) => decide(cluster, new, &manifest, &live).await?,
        };
        statics.push(Static { manifest, action, crd_changes });
    }
    Ok(statics)
}

async fn decide(cluster: &Cluster, new: &Installation, manifest: &Value, live: &Value) -> Result<Action> {
    let id = ObjectId::of(manifest);
    if !live["metadata"]["deletionTimestamp"].is_null() {
        bail!("{id} is being deleted; install again once it is gone");
    }
    let owner = match live["metadata"]["labels"][INSTALLED_FOR_LABEL].as_str() {
        Some(owner) if owner == plugin_id(&new.name) => {
            return Ok(Action::Update { live: live.clone(), after: cluster.dry_run(manifest).await? });
        }
        Some(owner) => format!("the plugin {owner}"),
        None => "no plugin".to_owned(),
    };
    let shortfall = if kinds::NAMESPACE.matches(manifest) {
        None
    } else if kinds::CRD.matches(manifest) {
        crds::shortfall(live, manifest, &new.description)
    } else if kinds::CLUSTER_ROLE.matches(manifest) {
        (rule_set(live) != rule_set(manifest)).then(|| "its rules differ".to_owned())
    } else {
        // The dry run fills in the same defaults that the live policy has.
        (cluster.dry_run(manifest).await?["spec"] != live["spec"]).then(|| "its spec differs".to_owned())
    };
    match shortfall {
        None => Ok(Action::Leave(owner)),
        Some(shortfall) => bail!(
            "{}: {id} already exists, belongs to {owner}, and does not serve: {shortfall}; update it, or hand it over \
             with `kubectl label --overwrite {} {} {}`",
            reason::MANIFEST_REFUSED,
            id.kind.to_lowercase(),
            id.name,
            owned_by(&new.name),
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

/// Before a swap: creates what is missing, and only adds to the rest, so that a rollback finds all that it needs.
pub async fn prepare(cluster: &Cluster, statics: &[Static]) -> Result<()> {
    apply(cluster, statics.iter().filter_map(Static::interim)).await
}

/// After a promotion: applies the final forms. Without approval, a CRD that would lose something keeps its interim one.
pub async fn finish(cluster: &Cluster, console: Console, new: &Installation, approved: bool) -> Result<()> {
    let mut due = Vec::new();
    for item in check(cluster, new).await?.into_iter().filter(|item| !matches!(item.action, Action::Leave(_))) {
        if approved || item.crd_changes.destructive.is_empty() {
            due.push(item.manifest);
        } else {
            console.say(format!(
                "Left out the destructive changes to {}; `rehook rollout approve {}` applies them",
                ObjectId::of(&item.manifest),
                new.name
            ));
        }
    }
    apply(cluster, due.into_iter()).await?;
    prune(cluster, console, &new.name, &new.description.manifests).await
}

async fn apply(cluster: &Cluster, manifests: impl Iterator<Item = Value>) -> Result<()> {
    let (own_crds, others): (Vec<Value>, Vec<Value>) = manifests.partition(|manifest| kinds::CRD.matches(manifest));
    crds::apply(cluster, &own_crds).await?;
    for manifest in others {
        cluster.apply(&manifest).await?;
    }
    Ok(())
}

/// The plugin's ClusterRoles and policies that are not among `kept`. CRDs and Namespaces hold data, and stay.
pub async fn dropped(cluster: &Cluster, plugin: &str, kept: &[Value]) -> Result<Vec<Value>> {
    let mut found = Vec::new();
    for kind in [kinds::POLICY_BINDING, kinds::POLICY, kinds::CLUSTER_ROLE] {
        found.extend(cluster.list(&kind, &owned_by(plugin)).await?);
    }
    found.retain(|live| {
        let id = ObjectId::of(live);
        id.name != role_name(plugin) && !kept.iter().any(|manifest| ObjectId::of(manifest) == id)
    });
    Ok(found)
}

/// Deletes what was [`dropped`], unless another Plugin needs it.
pub async fn prune(cluster: &Cluster, console: Console, plugin: &str, kept: &[Value]) -> Result<()> {
    for live in dropped(cluster, plugin, kept).await? {
        let id = ObjectId::of(&live);
        match binder(cluster, plugin, &id).await? {
            Some(other) => console.say(format!("Kept {id}, which the Plugin {other} binds")),
            None => {
                cluster.delete(&live).await?;
                console.say(format!("Deleted {id}"));
            }
        }
    }
    Ok(())
}

/// Another Plugin that was granted the right to bind this very role.
pub async fn binder(cluster: &Cluster, plugin: &str, role: &ObjectId) -> Result<Option<String>> {
    if role.kind != kinds::CLUSTER_ROLE.name {
        return Ok(None);
    }
    let binder = cluster.other_plugins(plugin).await?.into_iter().find(|other| {
        other
            .spec
            .all_grants()
            .rules
            .iter()
            .any(|rule| rule.has_verb("bind") && rule.resource_names.iter().any(|name| *name == role.name))
    });
    Ok(binder.and_then(|other| other.metadata.name))
}
