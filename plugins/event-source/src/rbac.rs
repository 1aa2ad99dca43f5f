//! The adapters' identity: a ClusterRole for each kind, and a ServiceAccount and RoleBinding in each namespace.

use rehook_sdk::{ChildOptions, WriteOutcome, prelude::*};

use crate::{
    adapter::labels,
    kinds::{Adapter, GROUP, KINDS, Kind},
    source::Source,
};

const RBAC_GROUP: &str = "rbac.authorization.k8s.io";
const RBAC_VERSION: &str = "rbac.authorization.k8s.io/v1";

pub fn describe(plugin: &mut Descriptor) {
    for kind in &KINDS {
        plugin.add_manifest(json!({
            "apiVersion": RBAC_VERSION, "kind": "ClusterRole",
            "metadata": { "name": kind.shared_name() },
            "rules": rules(kind),
        }));
    }
    plugin.manages(ApiKind::new("v1", "ServiceAccount", "serviceaccounts"));
    plugin.manages(ApiKind::new(RBAC_VERSION, "RoleBinding", "rolebindings"));
    plugin.request_rule(&[RBAC_GROUP], &["clusterroles"], &["bind"]).named(KINDS.iter().map(Kind::shared_name));
}

/// A single-tenant adapter finds all that it needs in its environment.
fn rules(kind: &Kind) -> Vec<Value> {
    if kind.adapter != Adapter::MultiTenant {
        return Vec::new();
    }
    let rule = |group, resource: &str, verbs: &[&str]| json!({ "apiGroups": [group], "resources": [resource], "verbs": verbs });
    vec![
        rule(GROUP, &kind.plural(), &["list", "watch"]),
        rule(GROUP, &format!("{}/status", kind.plural()), &["patch"]),
        rule("", "secrets", &["get"]),
        rule("", "events", &["create", "patch", "update"]),
        rule("coordination.k8s.io", "leases", &["create", "get", "update"]),
    ]
}

pub fn account(kind: &Kind) -> ObjectRef {
    ObjectRef::new("v1", "ServiceAccount", kind.shared_name())
}

pub fn missing(seen: &Observed, kind: &Kind) -> Option<ObjectRef> {
    let binding = ObjectRef::new(RBAC_VERSION, "RoleBinding", kind.shared_name());
    [account(kind), binding].into_iter().find(|object| seen.child(object).is_none())
}

pub fn apply(wanted: &mut Desired, source: &Source) {
    let name = source.kind.shared_name();
    let metadata = json!({ "name": name, "labels": labels(source.kind) });

    let options = wanted.apply(json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata }));
    announce(options.share(), "ServiceAccount", source);

    let options = wanted.apply(json!({
        "apiVersion": RBAC_VERSION, "kind": "RoleBinding", "metadata": metadata,
        "roleRef": { "apiGroup": RBAC_GROUP, "kind": "ClusterRole", "name": name },
        "subjects": [{ "kind": "ServiceAccount", "name": name, "namespace": source.namespace }],
    }));
    announce(options.in_stage(1).owned_by(account(source.kind)), "RoleBinding", source);
}

/// Successes concern all sources of the kind, so they go to the Namespace.
fn announce(options: &mut ChildOptions, kind: &str, source: &Source) {
    let object = format!("{kind} {}", source.kind.shared_name());
    let shared = |reason, message: String| {
        Event::normal(reason, message).about(ObjectRef::new("v1", "Namespace", &source.namespace))
    };
    options
        .emit_on(WriteOutcome::Created, shared("CreateRBAC", format!("created {object}")))
        .emit_on(WriteOutcome::Updated, shared("UpdateRBAC", format!("updated {object} for {}", source.name)))
        .emit_on(WriteOutcome::CreateFailed, Event::warning("FailedRBACCreate", format!("cannot create {object}")))
        .emit_on(WriteOutcome::UpdateFailed, Event::warning("FailedRBACUpdate", format!("cannot update {object}")));
}
