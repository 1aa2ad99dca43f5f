//! The roles of a provider, as Crossplane's RBAC manager makes them.

use std::collections::{BTreeMap, BTreeSet};

use rehook_sdk::prelude::*;
use rehook_sdk_packages::{Content, Revision, Step};

use crate::{Provider, permissions};

const GROUP: &str = "rbac.authorization.k8s.io";
pub const API: &str = "rbac.authorization.k8s.io/v1";
pub const ROLE: &str = "ClusterRole";
pub const BINDING: &str = "ClusterRoleBinding";
const FAMILY_LABEL: &str = "pkg.crossplane.io/provider-family";

/// Plurals by API group.
type Kinds = BTreeMap<String, BTreeSet<String>>;

pub fn describe(plugin: &mut Descriptor) {
    plugin.manages(ApiKind::new(API, ROLE, "clusterroles"));
    plugin.manages(ApiKind::new(API, BINDING, "clusterrolebindings"));
    // A provider's kinds are not known before its package is read, so the plugin cannot hold the rights that it hands out.
    plugin.request_rule(&[GROUP], &["clusterroles"], &["bind", "escalate"]);
}

pub fn apply(revision: &Revision<Provider>, account: &str, step: &mut Step) -> Result {
    let kinds = kinds_of(revision)?;
    let rules = |verbs: &[&str]| -> Vec<Value> {
        let with_status = |plurals: &BTreeSet<String>| {
            Vec::from_iter(plurals.iter().flat_map(|it| [it.clone(), format!("{it}/status")]))
        };
        kinds
            .iter()
            .map(|(group, plurals)| json!({ "apiGroups": [group], "resources": with_status(plurals), "verbs": verbs }))
            .collect()
    };
    let mut system = rules(&["get", "list", "watch", "update", "patch", "create"]);
    if !kinds.is_empty() {
        system.push(
            json!({ "apiGroups": Vec::from_iter(kinds.keys()), "resources": ["*/finalizers"], "verbs": ["update"] }),
        );
    }
    system.push(json!({ "apiGroups": ["", "coordination.k8s.io"], "resources": ["secrets", "configmaps", "events", "leases"], "verbs": ["*"] }));
    system.extend(
        permissions::judge(revision.seen, &revision.meta.controller.permission_requests)?
            .0
            .iter()
            .map(|rule| json!(rule)),
    );

    let name = |role: &str| format!("crossplane:provider:{}:{role}", revision.name);
    let aggregated = |roles: &[&str]| {
        Value::from_iter(roles.iter().map(|role| (format!("rbac.crossplane.io/aggregate-to-{role}"), "true")))
    };
    for (role, labels, rules) in [
        ("aggregate-to-edit", aggregated(&["crossplane", "admin", "edit"]), rules(&["*"])),
        ("aggregate-to-view", aggregated(&["view"]), rules(&["get", "list", "watch"])),
        ("system", json!({ "rbac.crossplane.io/system": revision.package }), system),
    ] {
        if !rules.is_empty() {
            step.apply(json!({ "apiVersion": API, "kind": ROLE, "metadata": { "name": name(role), "labels": labels }, "rules": rules }));
        }
    }
    step.apply(json!({
        "apiVersion": API, "kind": BINDING, "metadata": { "name": name("system") },
        "roleRef": { "apiGroup": GROUP, "kind": ROLE, "name": name("system") },
        "subjects": [{ "kind": "ServiceAccount", "name": account, "namespace": revision.settings.namespace }],
    }));
    Ok(())
}

/// Its own, and those of its family, whose members share a ProviderConfig.
fn kinds_of(revision: &Revision<Provider>) -> Result<Kinds> {
    let mut crds: Vec<String> =
        revision.objects.iter().filter(|it| it.kind == Content::CRD.kind).map(|it| it.name.clone()).collect();
    if let Some(family) = revision.meta_labels.get(FAMILY_LABEL) {
        // Any package can claim a family, so it must also come from the same registry and organisation.
        let owner =
            |image: &str| Vec::from_iter(revision.settings.repository_of(image).split('/').take(2).map(String::from));
        let selector = format!("{FAMILY_LABEL}={family}");
        for member in
            revision.seen.list_objects::<Value>("pkg.crossplane.io/v1", "ProviderRevision", None, &selector)?
        {
            let (spec, objects) = (&member["spec"], member["status"]["objectRefs"].as_array().into_iter().flatten());
            if spec["desiredState"] == "Active"
                && spec["image"].as_str().map(owner) == Some(owner(&revision.spec.image))
            {
                crds.extend(
                    objects
                        .filter(|it| it["kind"] == Content::CRD.kind)
                        .filter_map(|it| it["name"].as_str().map(String::from)),
                );
            }
        }
    }
    let mut kinds = Kinds::new();
    for (plural, group) in crds.iter().filter_map(|name| name.split_once('.')) {
        kinds.entry(group.into()).or_default().insert(plural.into());
    }
    Ok(kinds)
}
