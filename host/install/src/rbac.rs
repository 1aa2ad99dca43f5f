//! A plugin's ServiceAccount, and the RBAC that matches its grants.
//!
//! Roles are named after their content. So the file for a new module adds to the rights of the one that still serves.

use std::collections::BTreeMap;

use rehook_api::RoleSet;
use rehook_core::{
    digest::fingerprint,
    names::{self, ACCOUNTS_NAMESPACE},
    object::{ObjectId, text_at},
    policy::{
        grants::{Grants, Rule},
        served,
    },
    schema::crd,
};
use serde_json::{Value, json};

use crate::{
    kinds::{self, Kind},
    marks::{mark_owner, never_prune},
    webhooks::Endpoint,
};

const GROUP: &str = "rbac.authorization.k8s.io";

/// How the names of a plugin's roles begin. In release 0.1.0 that was their whole name.
pub fn role_prefix(plugin: &str) -> String {
    format!("rehook:plugin:{plugin}")
}

/// Whether a role or binding is one that `install` makes, and no static manifest.
pub fn holds_rights(plugin: &str, name: &str) -> bool {
    name.strip_prefix(&role_prefix(plugin)).is_some_and(|rest| rest.is_empty() || rest.starts_with(':'))
}

fn policy_rule(rule: &Rule) -> Value {
    let mut policy = json!({"apiGroups": rule.api_groups, "resources": rule.resources, "verbs": rule.verbs});
    if !rule.resource_names.is_empty() {
        policy["resourceNames"] = json!(rule.resource_names);
    }
    policy
}

/// An empty namespace stands for the cluster.
fn rules_by_namespace(grants: &Grants) -> BTreeMap<String, Vec<Value>> {
    let mut by_namespace: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for rule in grants.rules.iter().chain(&served::rules(&grants.apis)) {
        let cluster_wide = rule.namespaces.is_empty().then_some("");
        for namespace in rule.namespaces.iter().map(String::as_str).chain(cluster_wide) {
            by_namespace.entry(namespace.into()).or_default().push(policy_rule(rule));
        }
    }
    by_namespace
}

pub fn role_set(plugin: &str, grants: &Grants) -> RoleSet {
    let rules = rules_by_namespace(grants);
    let name = format!("{}:{}", role_prefix(plugin), &fingerprint(json!(rules).to_string())[..10]);
    RoleSet { name, namespaces: rules.into_keys().collect() }
}

fn kinds_in(namespace: &str) -> (Kind, Kind) {
    match namespace {
        "" => (kinds::CLUSTER_ROLE, kinds::CLUSTER_ROLE_BINDING),
        _ => (kinds::ROLE, kinds::ROLE_BINDING),
    }
}

fn on_named(group: &str, resources: &[&str], name: &str, verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": resources, "resourceNames": [name], "verbs": verbs})
}

fn bound(plugin: &str, account: &str, namespace: &str, name: &str, rules: Vec<Value>) -> [Value; 2] {
    let (role_kind, binding_kind) = kinds_in(namespace);
    let (mut role, mut binding) = (role_kind.object(namespace, name), binding_kind.object(namespace, name));
    role["rules"] = rules.into();
    binding["roleRef"] = json!({"apiGroup": GROUP, "kind": role_kind.name, "name": name});
    binding["subjects"] = json!([{"kind": "ServiceAccount", "namespace": ACCOUNTS_NAMESPACE, "name": account}]);
    [role, binding].map(|object| never_prune(mark_owner(object, plugin)))
}

/// The account, then a role and its binding for the cluster and for each namespace that a rule names.
pub fn objects(plugin: &str, grants: &Grants) -> Vec<Value> {
    let mut account = kinds::SERVICE_ACCOUNT.object(ACCOUNTS_NAMESPACE, plugin);
    account["automountServiceAccountToken"] = false.into();
    let mut objects = vec![never_prune(mark_owner(account, plugin))];
    let name = role_set(plugin, grants).name;
    for (namespace, mut rules) in rules_by_namespace(grants) {
        // So that the host can retire it. These are not among the grants, so no hook can use them.
        let (role, binding) = kinds_in(&namespace);
        rules.push(on_named(GROUP, &[role.plural], &name, &["patch", "delete"]));
        rules.push(on_named(GROUP, &[binding.plural], &name, &["get", "delete"]));
        objects.extend(bound(plugin, plugin, &namespace, &name, rules));
    }
    objects
}

/// The role that lets the host stage and migrate the CRDs among `manifests`, put approved webhooks in force, and retire
/// the roles of release 0.1.0.
pub fn installer_objects(plugin: &str, manifests: &[Value], endpoint: &Endpoint) -> Vec<Value> {
    let all = ["clusterroles", "clusterrolebindings", "roles", "rolebindings"];
    let mut rules = vec![on_named(GROUP, &all, &role_prefix(plugin), &["get", "delete"])];
    let configurations = [kinds::MUTATING.plural, kinds::VALIDATING.plural];
    let (name, verbs) = (names::webhook_configuration(plugin), ["get", "list", "watch", "patch"]);
    rules.push(on_named(kinds::MUTATING.api_kind().group(), &configurations, &name, &verbs));
    for manifest in manifests.iter().filter(crd::is_crd) {
        let (name, kind, group) =
            (text_at(manifest, "/metadata/name"), crd::stored_kind(manifest), "apiextensions.k8s.io");
        rules.push(on_named(group, &[kinds::CRD.plural], name, &["get", "list", "watch", "create", "patch"]));
        rules.push(on_named(group, &["customresourcedefinitions/status"], name, &["patch"]));
        rules.push(policy_rule(&Rule::on(kind.group(), &kind.plural, &["list", "patch"])));
    }
    if manifests.iter().filter(crd::is_crd).any(crd::is_converted) {
        // No such resource exists. The chart's admission policy asks for this right.
        rules.push(on_named(names::HOST_GROUP, &["conversionendpoints"], &endpoint.origin(), &["use"]));
    }
    bound(plugin, &names::installer(plugin), "", &format!("{}:installer", role_prefix(plugin)), rules).into()
}

/// Whether a live role or binding holds the plugin's rights, and is not among `kept`.
pub fn is_stale(plugin: &str, live: &Value, kept: &[Value]) -> bool {
    let id = ObjectId::of(live);
    holds_rights(plugin, &id.name) && !kept.iter().any(|object| ObjectId::of(object) == id)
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
        let name = role_set("web", &grants).name;
        assert_eq!(ids[..2], ["ServiceAccount rehook-plugins/web".into(), format!("ClusterRole {name}")]);
        assert_eq!(ids[5..], [format!("Role b/{name}"), format!("RoleBinding b/{name}")]);
        assert_eq!(objects[1]["rules"][0], json!({"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}));
        assert_eq!(objects[5]["rules"][0]["resourceNames"], json!(["token"]));
    }

    #[test]
    fn only_the_roles_that_the_grants_no_longer_need_are_stale() {
        let listing = |resource| Grants { rules: vec![Rule::on("", resource, &["list"])], ..Grants::default() };
        let kept = objects("web", &listing("pods"));
        assert!(is_stale("web", &objects("web", &listing("services"))[1], &kept));
        assert!(is_stale("web", &kinds::ROLE.object("a", "rehook:plugin:web"), &kept));
        assert!(!is_stale("web", &kept[1], &kept));
        assert!(!is_stale("web", &kinds::CLUSTER_ROLE.object("", "a-static-manifest"), &kept));
    }

    #[test]
    fn every_right_of_the_installer_is_by_name_or_on_the_modules_own_kinds() {
        for manifests in [vec![], vec![crate::fixtures::crd(&[])]] {
            let rules =
                installer_objects("web", &manifests, &Endpoint::of_shard(None))[0]["rules"].as_array().unwrap().clone();
            let unnamed = rules.iter().filter(|rule| rule["resourceNames"].as_array().is_none_or(Vec::is_empty));
            let own = manifests.iter().map(|crd| json!({ "apiGroups": [crd["spec"]["group"]], "resources": [crd["spec"]["names"]["plural"]], "verbs": ["list", "patch"] }));
            assert_eq!(Vec::from_iter(unnamed.cloned()), Vec::from_iter(own));
        }
    }
}
