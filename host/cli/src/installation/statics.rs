//! A module's static manifests in a cluster that may already have objects of those names.

use anyhow::{Result, bail};
use rehook_core::{
    names::{INSTALLED_FOR_LABEL, plugin_id},
    object::{ObjectId, list_at},
    reason,
};
use serde_json::Value;

use super::{Installation, crds, owned_by, rights::role_name};
use crate::{
    cluster::{Cluster, kinds},
    console::Console,
};

pub struct Static {
    pub manifest: Value,
    pub action: Action,
}

#[derive(PartialEq, Eq)]
pub enum Action {
    Create,
    Update,
    /// It serves, and belongs to the one described.
    Leave(String),
}

/// Decides what to do with each manifest, and has the server try it, without a write.
pub async fn check(cluster: &Cluster, new: &Installation) -> Result<Vec<Static>> {
    let mut statics = Vec::new();
    for manifest in new.statics() {
        let action = match cluster.live(&manifest).await? {
            None => Action::Create,
            Some(live) => decide(cluster, new, &manifest, &live).await?,
        };
        if !matches!(action, Action::Leave(_)) {
            cluster.dry_run(&manifest).await?;
        }
        statics.push(Static { manifest, action });
    }
    Ok(statics)
}

async fn decide(cluster: &Cluster, new: &Installation, manifest: &Value, live: &Value) -> Result<Action> {
    let id = ObjectId::of(manifest);
    if !live["metadata"]["deletionTimestamp"].is_null() {
        bail!("{id} is being deleted; install again once it is gone");
    }
    let owner = match live["metadata"]["labels"][INSTALLED_FOR_LABEL].as_str() {
        Some(owner) if owner == plugin_id(&new.name) => return Ok(Action::Update),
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

pub async fn apply(cluster: &Cluster, statics: &[Static]) -> Result<()> {
    let own = statics.iter().filter(|item| !matches!(item.action, Action::Leave(_))).map(|item| &item.manifest);
    let (own_crds, others): (Vec<&Value>, Vec<&Value>) = own.partition(|manifest| kinds::CRD.matches(manifest));
    crds::apply(cluster, &own_crds).await?;
    for manifest in others {
        cluster.apply(manifest).await?;
    }
    Ok(())
}

/// Deletes the plugin's ClusterRoles and policies that are not among `kept`. CRDs and Namespaces hold data, and stay.
pub async fn prune(cluster: &Cluster, console: Console, plugin: &str, kept: &[Value]) -> Result<()> {
    for kind in [kinds::POLICY_BINDING, kinds::POLICY, kinds::CLUSTER_ROLE] {
        for live in cluster.list(&kind, &owned_by(plugin)).await? {
            let id = ObjectId::of(&live);
            if id.name == role_name(plugin) || kept.iter().any(|manifest| ObjectId::of(manifest) == id) {
                continue;
            }
            match binder(cluster, plugin, &id).await? {
                Some(other) => console.say(format!("Kept {id}, which the Plugin {other} binds")),
                None => {
                    cluster.delete(&live).await?;
                    console.say(format!("Deleted {id}"));
                }
            }
        }
    }
    Ok(())
}

/// Another Plugin that was granted the right to bind this very role.
async fn binder(cluster: &Cluster, plugin: &str, role: &ObjectId) -> Result<Option<String>> {
    if role.kind != kinds::CLUSTER_ROLE.name {
        return Ok(None);
    }
    let binder = cluster.other_plugins(plugin).await?.into_iter().find(|other| {
        other
            .spec
            .all_grants()
            .rules
            .iter()
            .any(|rule| rule.has_verb("bind") && rule.resource_names.contains(&role.name))
    });
    Ok(binder.and_then(|other| other.metadata.name))
}
