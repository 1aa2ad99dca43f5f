use serde_json::{Value, json};

use super::Vetting;
use crate::{
    object::ApiKind,
    policy::{
        description::{Description, ParentKind, Request, Subject},
        grants::RemoteGrants,
    },
    reason,
};

fn crd(group: &str) -> Value {
    json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("apps.{group}")},
        "spec": {"group": group, "names": {"kind": "App", "plural": "apps"}, "versions": [{"name": "v1"}]}})
}

fn role(metadata: Value) -> Value {
    json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": metadata})
}

fn admission(kind: &str, spec: Value) -> Value {
    json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "p"}, "spec": spec})
}

fn policy(group: &str, resource: &str) -> Value {
    let rules = json!([{"apiGroups": [group], "resources": [resource]}]);
    admission("ValidatingAdmissionPolicy", json!({"matchConstraints": {"resourceRules": rules}}))
}

fn with(mut object: Value, change: impl FnOnce(&mut Value)) -> Value {
    change(&mut object);
    object
}

fn description() -> Description {
    let kind = ApiKind::new("example.test/v1", "App", "apps");
    Description {
        name: "app".into(),
        version: "1".into(),
        parents: vec![ParentKind::new(kind)],
        requests: vec![Request::new(Subject::Manages(ApiKind::new("v1", "ConfigMap", "configmaps")))],
        manifests: vec![crd("example.test")],
        ..Description::default()
    }
}

#[test]
fn every_allowed_kind_of_manifest_passes() {
    let mut good = description();
    good.manifests.extend([
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "apps"}}),
        role(json!({"name": "apps:viewer", "labels": {"a": "b"}})),
        policy("example.test", "apps/status"),
        admission("ValidatingAdmissionPolicyBinding", json!({"policyName": "p"})),
    ]);
    assert_eq!(good.check(&json!({}), Vetting::Candidate), Ok(()));
}

#[test]
fn manifests_that_would_give_power_are_refused() {
    let binding = with(role(json!({"name": "a"})), |role| role["kind"] = json!("ClusterRoleBinding"));
    let label = json!({"rbac.authorization.k8s.io/aggregate-to-view": "true"});
    let secrets = json!({"apiVersion": "v1", "kind": "Secret"});
    let elsewhere = json!({"strategy": "Webhook", "webhook": {"clientConfig": {"url": "https://a.test"}}});
    for (manifest, cause) in [
        (json!([]), "number 2"),
        (binding, "only CRDs"),
        (crd("example.test"), "twice"),
        (crd("rehook.dev"), "the host's"),
        (with(crd("b.test"), |crd| crd["spec"]["conversion"] = elsewhere), "clientConfig"),
        (json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "rehook-plugins"}}), "the host's"),
        (role(json!({"name": "system:discovery"})), "by convention"),
        (role(json!({"name": "rehook:plugin:app"})), "by convention"),
        (role(json!({"name": "a/../b"})), "malformed"),
        (role(json!({"name": "a", "labels": label})), "aggregate-to-view"),
        (role(json!({"name": "a", "labels": []})), "map of strings"),
        (role(json!({"name": "a", "ownerReferences": []})), "ownerReferences"),
        (with(role(json!({"name": "a"})), |role| role["aggregationRule"] = json!({})), "aggregationRule"),
        (policy("", "pods"), "pods"),
        (policy("example.test", "*"), "none of the module's CRDs"),
        (with(policy("example.test", "apps"), |policy| policy["spec"]["paramKind"] = secrets), "paramKind"),
        (admission("ValidatingAdmissionPolicyBinding", json!({"policyName": "other"})), "other"),
    ] {
        let mut bad = description();
        bad.manifests.push(manifest);
        let problem = bad.check(&json!({}), Vetting::Candidate).unwrap_err();
        assert_eq!(problem.reason, reason::MANIFEST_REFUSED);
        assert!(problem.message.contains(cause), "{problem} should say {cause}");
    }
}

#[test]
fn malformed_declarations_are_refused() {
    type Spoil = fn(&mut Description);
    let cases: [(Spoil, &str); 9] = [
        (|d| d.name = "My App".into(), "name"),
        (|d| d.parents.clear(), "serves no kind"),
        (|d| d.parents.push(d.parents[0].clone()), "twice"),
        (|d| d.parents[0].kind.api_version = "rehook.dev/v1alpha1".into(), "the host's"),
        (|d| d.parents[0].kind.api_version = "a/b/c".into(), "apiVersion"),
        (|d| d.parents[0].kind.plural = "../secrets".into(), "plural"),
        (|d| d.requests[0].namespaces = vec!["rehook-system".into()], "host's own"),
        (|d| d.requests[0].names = vec!["a?b".into()], "name"),
        (|d| d.remote.registries = vec!["https://a.test".into()], "must be host, host:port"),
    ];
    for (spoil, cause) in cases {
        let mut bad = description();
        spoil(&mut bad);
        let problem = bad.check(&json!({}), Vetting::Candidate).unwrap_err();
        assert_eq!(problem.reason, reason::INVALID_DESCRIPTION);
        assert!(problem.message.contains(cause), "{problem} should say {cause}");
    }
}

#[test]
fn config_needs_a_schema_and_must_fit_it() {
    let mut module = description();
    assert_eq!(module.check(&json!({"size": 1}), Vetting::Candidate).unwrap_err().reason, reason::INVALID_CONFIG);
    module.config_schema = Some(json!({"type": "object", "properties": {"size": {"type": "integer"}}}));
    assert_eq!(module.check(&json!({"size": 1}), Vetting::Candidate), Ok(()));
    assert!(
        module
            .check(&json!({"size": "1"}), Vetting::Candidate)
            .unwrap_err()
            .message
            .contains("config.size must be of type integer")
    );
}

#[test]
fn a_description_too_large_to_check_quickly_is_refused_by_its_limit() {
    let many = |count: usize| (0..count).map(|n| format!("n{n}")).collect::<Vec<_>>();
    let rule = crate::policy::description::Subject::Rule { api_groups: many(30), resources: many(30), verbs: many(30) };
    let requests = vec![crate::policy::description::Request::new(rule)];
    for (description, limit) in [
        (
            Description {
                remote: RemoteGrants { registries: many(1001), ..Default::default() },
                ..Description::default()
            },
            "over 1000 kinds",
        ),
        (Description { requests, ..Description::default() }, "over 10000 rights"),
    ] {
        let problem = description.check(&Value::Null, Vetting::Candidate).unwrap_err();
        assert!(problem.reason == reason::LIMIT_EXCEEDED && problem.message.contains(limit), "{problem:?}");
    }
}
