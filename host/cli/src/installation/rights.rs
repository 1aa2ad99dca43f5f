//! A plugin's ServiceAccount, and the RBAC that matches its grants.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Result, bail};
use rehook_api::{Plugin, PluginSpec};
use rehook_core::{
    names::ACCOUNTS_NAMESPACE,
    object::ObjectId,
    policy::grants::{Grants, Rule},
};
use serde_json::{Value, json};

use super::{Installation, mark_owner, never_prune, outcome, owned_by};
use crate::cluster::{Cluster, kinds};

pub fn role_name(plugin: &str) -> String {
    format!("rehook:plugin:{plugin}")
}

fn policy_rule(rule: &Rule) -> Value {
    let mut policy = json!({"apiGroups": rule.api_groups, "resources": rule.resources, "verbs": rule.verbs});
    if !rule.resource_names.is_empty() {
        policy["resourceNames"] = json!(rule.resource_names);
    }
    policy
}

/// The account, then a role and its binding for the cluster and for each namespace that a rule names.
pub fn objects(plugin: &str, grants: &Grants) -> Vec<Value> {
    let mut by_namespace: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
    for rule in &grants.rules {
        let cluster_wide = rule.namespaces.is_empty().then_some("");
        for namespace in rule.namespaces.iter().map(String::as_str).chain(cluster_wide) {
            by_namespace.entry(namespace).or_default().push(policy_rule(rule));
        }
    }

    let mut account = kinds::SERVICE_ACCOUNT.object(ACCOUNTS_NAMESPACE, plugin);
    account["automountServiceAccountToken"] = false.into();
    let mut objects = vec![account];
    let name = role_name(plugin);
    for (namespace, rules) in by_namespace {
        let (role_kind, binding_kind) = match namespace {
            "" => (kinds::CLUSTER_ROLE, kinds::CLUSTER_ROLE_BINDING),
            _ => (kinds::ROLE, kinds::ROLE_BINDING),
        };
        let (mut role, mut binding) = (role_kind.object(namespace, &name), binding_kind.object(namespace, &name));
        role["rules"] = rules.into();
        binding["roleRef"] = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": role_kind.name, "name": name});
        binding["subjects"] = json!([{"kind": "ServiceAccount", "namespace": ACCOUNTS_NAMESPACE, "name": plugin}]);
        objects.extend([role, binding]);
    }
    objects.into_iter().map(|object| never_prune(mark_owner(object, plugin))).collect()
}

/// Checks, without a write, that the new rights can be granted.
pub async fn check(cluster: &Cluster, new: &Installation, live: Option<&Plugin>) -> Result<()> {
    let grants = new.spec.all_grants();
    let added = grants.beyond(&live.map(|live| live.spec.extra_grants.clone()).unwrap_or_default());
    for rule in &added.rules {
        for namespace in &rule.namespaces {
            let is_it =
                |manifest: &Value| kinds::NAMESPACE.matches(manifest) && manifest["metadata"]["name"] == *namespace;
            if !new.description.manifests.iter().any(is_it)
                && cluster.get(&kinds::NAMESPACE, "", namespace).await?.is_none()
            {
                bail!(
                    "cannot grant {rule}, as that namespace does not exist; run `kubectl create namespace {namespace}`"
                );
            }
        }
    }
    for role in objects(&new.name, &grants).iter().filter(|object| kinds::CLUSTER_ROLE.matches(object)) {
        cluster.dry_run(role).await?;
    }
    Ok(())
}

/// Makes the RBAC say exactly what `grants` say.
pub async fn grant(cluster: &Cluster, plugin: &str, grants: &Grants) -> Result<()> {
    let objects = objects(plugin, grants);
    for object in &objects {
        // An earlier grant may name a namespace that has since been deleted.
        let namespace = ObjectId::of(object).namespace;
        if namespace.is_empty() || cluster.get(&kinds::NAMESPACE, "", &namespace).await?.is_some() {
            cluster.apply(object).await?;
        }
    }
    delete_except(cluster, plugin, &objects).await
}

/// Deletes the roles and bindings, but not the account.
pub async fn revoke(cluster: &Cluster, plugin: &str) -> Result<()> {
    delete_except(cluster, plugin, &[]).await
}

async fn delete_except(cluster: &Cluster, plugin: &str, kept: &[Value]) -> Result<()> {
    for kind in [kinds::ROLE_BINDING, kinds::ROLE, kinds::CLUSTER_ROLE_BINDING, kinds::CLUSTER_ROLE] {
        for live in cluster.list(&kind, &owned_by(plugin)).await? {
            let id = ObjectId::of(&live);
            if id.name == role_name(plugin) && !kept.iter().any(|object| ObjectId::of(object) == id) {
                cluster.delete(&live).await?;
            }
        }
    }
    Ok(())
}

/// Once the rollout of `tried` has ended, narrows the rights to those of `winner`, the spec whose module serves.
pub async fn settle(cluster: &Cluster, name: &str, tried: &PluginSpec, winner: &PluginSpec) -> Result<()> {
    /// The host may take a minute to finish a rollback that needs those rights.
    const HOST_PATIENCE: Duration = Duration::from_secs(70);
    let edit = cluster.edit_plugin(name, |plugin| {
        if plugin.spec.revision().key() != tried.revision().key() {
            bail!("someone else has changed the Plugin {name}, so its rights were not narrowed");
        }
        plugin.spec.grants = winner.grants.clone();
        if plugin.spec.extra_grants == tried.extra_grants {
            plugin.spec.extra_grants = winner.extra_grants.clone();
        }
        if plugin.spec.parents == tried.parents {
            plugin.spec.parents = winner.parents.clone();
        }
        Ok(())
    });
    let plugin = edit.await?;
    // The host first gets a chance to close the watches that it may no longer hold.
    outcome::let_host_observe(cluster, name, HOST_PATIENCE).await?;
    grant(cluster, name, &plugin.spec.all_grants()).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_namespaced_rule_stays_out_of_the_cluster_role() {
        let local = Rule {
            namespaces: vec!["a".into(), "b".into()],
            resource_names: vec!["token".into()],
            ..Rule::on("", "secrets", &["get"])
        };
        let grants = Grants { rules: vec![Rule::on("", "pods", &["list"]), local], ..Grants::default() };
        let objects = objects("web", &grants);
        let ids: Vec<String> = objects.iter().map(|object| ObjectId::of(object).to_string()).collect();
        assert_eq!(ids[..2], ["ServiceAccount rehook-plugins/web", "ClusterRole rehook:plugin:web"]);
        assert_eq!(ids[5..], ["Role b/rehook:plugin:web", "RoleBinding b/rehook:plugin:web"]);
        assert_eq!(objects[1]["rules"], json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}]));
        assert_eq!(objects[5]["rules"][0]["resourceNames"], json!(["token"]));
    }
}
