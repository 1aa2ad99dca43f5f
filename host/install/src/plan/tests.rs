use rehook_core::{object::ObjectId, policy::grants::Rule};
use serde_json::{Value, json};

use super::{Action, Live, needs_dry_run, plan, pruning};
use crate::{fixtures::*, installation::Installation, kinds, marks::mark_owner, rollout::Approval};

fn own(object: Value) -> Value {
    mark_owner(object, "web")
}

/// A cluster that has `objects`, and whose dry runs accept each manifest as it is.
fn cluster(objects: &[Value], wanted: &Installation) -> Live {
    let owned = || objects.iter().filter(|object| own((*object).clone()) == **object).cloned();
    let mut live = Live {
        own_crds: owned().filter(|object| kinds::CRD.matches(object)).collect(),
        existing: objects.iter().map(|object| (ObjectId::of(object), object.clone())).collect(),
        ..Live::default()
    };
    live.prunable.objects = owned().filter(|object| pruning::KINDS.iter().any(|kind| kind.matches(object))).collect();
    for manifest in wanted.static_manifests() {
        let id = ObjectId::of(&manifest);
        if needs_dry_run("web", &manifest, live.existing.get(&id)) {
            live.dry_runs.insert(id, Ok(manifest));
        }
    }
    live
}

fn fields(crd: &Value) -> Vec<&str> {
    let fields = crd.pointer("/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties").unwrap();
    fields.as_object().unwrap().keys().map(String::as_str).collect()
}

fn policy(failure_policy: &str) -> Value {
    let mut policy = kinds::POLICY.object("", "guard");
    policy["spec"] = json!({"failurePolicy": failure_policy});
    policy
}

#[test]
fn a_first_install_creates_everything_before_the_rollout() {
    let wanted = wanted(vec![role("viewer", &["pods"]), crd(&["a"])]);
    let plan = plan(&cluster(&[], &wanted), &wanted).unwrap();
    let created: Vec<&Value> = plan.before.manifests.iter().map(|manifest| &manifest["kind"]).collect();
    assert_eq!(created, ["CustomResourceDefinition", "ClusterRole"]);
}

#[test]
fn a_crd_loses_a_field_only_after_the_rollout_and_with_approval() {
    let wanted = wanted(vec![crd(&["added", "kept"])]);
    let plan = plan(&cluster(&[own(crd(&["kept", "removed"]))], &wanted), &wanted).unwrap();
    assert_eq!(fields(&plan.before.manifests[0]), ["added", "kept", "removed"]);
    let (due, withheld) = plan.after.split(Approval::Missing);
    assert_eq!((due.len(), withheld.len()), (0, 1));
    let (due, withheld) = plan.after.split(Approval::Given);
    assert_eq!((fields(&due[0]), withheld.len()), (vec!["added", "kept"], 0));
}

#[test]
fn a_role_is_widened_before_the_rollout_and_a_policy_changes_only_after_it() {
    let wanted = wanted(vec![role("viewer", &["services"]), policy("Fail")]);
    let plan = plan(&cluster(&[own(role("viewer", &["pods"])), own(policy("Ignore"))], &wanted), &wanted).unwrap();
    let [interim] = &plan.before.manifests[..] else { panic!("{:?}", plan.before.manifests) };
    assert_eq!(interim["rules"], role("viewer", &["pods", "services"])["rules"]);
    assert_eq!(plan.after.split(Approval::Missing).0, wanted.static_manifests());
}

#[test]
fn stranded_objects_are_reported_ahead_of_the_servers_refusal() {
    let wanted = wanted(vec![crd(&["a"])]);
    let refused = |objects: &[Value]| {
        let mut live = cluster(objects, &wanted);
        live.dry_runs.values_mut().for_each(|answer| *answer = Err("the server refuses".into()));
        plan(&live, &wanted)
    };
    let mut cluster_scoped = own(crd(&["a"]));
    cluster_scoped["spec"]["scope"] = "Cluster".into();
    assert_refused(refused(&[cluster_scoped]), "StrandsObjects: ");
    assert_refused(refused(&[own(crd(&["a"]))]), "the server refuses");
    assert_refused(refused(&[]), "the server refuses");
}

#[test]
fn someone_elses_object_is_never_written() {
    let wanted = wanted(vec![role("viewer", &["pods", "services"]), policy("Fail")]);
    let with = |objects: &[Value]| plan(&cluster(objects, &wanted), &wanted);
    let plan = with(&[mark_owner(role("viewer", &["services", "pods"]), "other"), policy("Fail")]).unwrap();
    assert_eq!(plan.static_manifests[0].action, Action::Leave { owner: "the plugin other".into() });
    assert!(plan.before.manifests.is_empty() && plan.after.split(Approval::Given).0.is_empty());

    assert_refused(with(&[role("viewer", &["pods"])]), "belongs to no plugin, and does not serve: its rules differ");
    assert_refused(with(&[policy("Ignore")]), "its spec differs");
    for cause in ["its rules differ", "its spec differs"] {
        assert_refused(with(&[role("viewer", &["pods"]), policy("Ignore")]), cause);
    }
    let mut terminating = own(policy("Fail"));
    terminating["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
    assert_refused(with(&[terminating]), "is being deleted");
}

#[test]
fn dropped_manifests_are_deleted_unless_they_hold_data_or_another_plugin_binds_them() {
    let wanted = wanted(vec![role("kept", &[])]);
    let roles = ["kept", "dropped", "bound", "rehook:plugin:web"].map(|name| own(role(name, &[])));
    let mut live = cluster(&[&roles[..], &[own(crd(&[]))]].concat(), &wanted);
    let mut other = plugin("other", "x", Value::Null);
    let bind = Rule::on("rbac.authorization.k8s.io", "clusterroles", &["bind"]);
    other.spec.extra_grants.rules.push(Rule { resource_names: vec!["bound".into()], ..bind });
    live.prunable.other_plugins.push(other);

    let delete = plan(&live, &wanted).unwrap().delete;
    let found: Vec<_> =
        delete.iter().map(|it| (it.live["metadata"]["name"].as_str(), it.bound_by.as_deref())).collect();
    assert_eq!(found, [(Some("dropped"), None), (Some("bound"), Some("other"))]);
}
