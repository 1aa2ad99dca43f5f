//! A plugin's ServiceAccount, and the RBAC that matches its grants.

use std::collections::BTreeMap;

use rehook_core::{
    names::ACCOUNTS_NAMESPACE,
    object::ObjectId,
    policy::grants::{Grants, Rule},
};
use serde_json::{Value, json};

use crate::{
    kinds,
    marks::{mark_owner, never_prune},
};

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

/// Whether a live role or binding holds the plugin's rights, and is not among `kept`.
pub fn is_stale(plugin: &str, live: &Value, kept: &[Value]) -> bool {
    let id = ObjectId::of(live);
    id.name == role_name(plugin) && !kept.iter().any(|object| ObjectId::of(object) == id)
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

    #[test]
    fn only_the_roles_that_the_grants_no_longer_need_are_stale() {
        let kept = objects("web", &Grants { rules: vec![Rule::on("", "pods", &["list"])], ..Grants::default() });
        assert!(is_stale("web", &kinds::ROLE.object("a", "rehook:plugin:web"), &kept));
        assert!(!is_stale("web", &kinds::CLUSTER_ROLE.object("", "rehook:plugin:web"), &kept));
        assert!(!is_stale("web", &kinds::CLUSTER_ROLE.object("", "a-static-manifest"), &kept));
    }
}
