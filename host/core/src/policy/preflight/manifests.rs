//! Static manifests are applied with the operator's credentials, so only those that give a plugin no power pass.

use serde_json::Value;

use super::{HOST_GROUP, is_dns_label, is_dns_name, is_object_name};
use crate::{
    Problem, names,
    object::{ObjectId, group_of, list_at, text_at},
    reason,
};

const ADMISSION: &str = "admissionregistration.k8s.io/v1";

pub(super) fn check(manifests: &[Value]) -> Result<(), Problem> {
    for (index, manifest) in manifests.iter().enumerate() {
        let id = ObjectId::of(manifest);
        let verdict = if manifests[..index].iter().any(|other| ObjectId::of(other) == id) {
            Err("it is given twice".into())
        } else {
            check_one(manifest, manifests)
        };
        verdict.map_err(|fault| {
            let subject = if id.kind.is_empty() { format!("number {}", index + 1) } else { id.to_string() };
            let message = format!(
                "the static manifest {} is not allowed: {fault}; correct the module's `describe`",
                subject.escape_debug()
            );
            Problem::new(reason::MANIFEST_REFUSED, message)
        })?;
    }
    Ok(())
}

fn check_one(manifest: &Value, all: &[Value]) -> Result<(), String> {
    let name = text_at(manifest, "/metadata/name");
    match (text_at(manifest, "/apiVersion"), text_at(manifest, "/kind")) {
        ("apiextensions.k8s.io/v1", "CustomResourceDefinition") => check_crd(manifest, name)?,
        ("v1", "Namespace") if names::is_host_namespace(name) => return Err("that namespace is the host's".into()),
        ("v1", "Namespace") if !is_dns_label(name) => return Err("its name is no DNS label".into()),
        ("v1", "Namespace") => {}
        ("rbac.authorization.k8s.io/v1", "ClusterRole") => check_role(manifest, name)?,
        (ADMISSION, "ValidatingAdmissionPolicy") => check_policy(manifest, all)?,
        (ADMISSION, "ValidatingAdmissionPolicyBinding") => {
            let policy = text_at(manifest, "/spec/policyName");
            if !of_kind(all, "ValidatingAdmissionPolicy").any(|own| text_at(own, "/metadata/name") == policy) {
                return Err(format!("it binds {policy:?}, which is not one of the module's policies"));
            }
        }
        _ => {
            return Err("only CRDs, Namespaces, ClusterRoles, and ValidatingAdmissionPolicies with their bindings \
                        are, each in version v1"
                .into());
        }
    }
    check_metadata(&manifest["metadata"], name)
}

fn of_kind<'a>(manifests: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    manifests.iter().filter(move |manifest| manifest["kind"] == kind)
}

fn check_metadata(metadata: &Value, name: &str) -> Result<(), String> {
    if !is_object_name(name) {
        return Err("metadata.name is missing or malformed".into());
    }
    for (field, value) in metadata.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        match field.as_str() {
            "name" => {}
            "labels" | "annotations" if value.as_object().is_some_and(|map| map.values().all(Value::is_string)) => {}
            "labels" | "annotations" => return Err(format!("metadata.{field} is not a map of strings")),
            _ => return Err(format!("it sets {field:?}, but its metadata may hold only name, labels and annotations")),
        }
    }
    Ok(())
}

fn check_crd(crd: &Value, name: &str) -> Result<(), String> {
    let (group, plural) = (text_at(crd, "/spec/group"), text_at(crd, "/spec/names/plural"));
    if group == HOST_GROUP {
        Err(format!("the group {HOST_GROUP} is the host's"))
    } else if !is_dns_name(group) || !group.contains('.') || !is_dns_label(plural) {
        Err("it needs a spec.group with a dot in it, and a spec.names.plural".into())
    } else if name != format!("{plural}.{group}") {
        Err(format!("its name must be {plural}.{group}"))
    } else if list_at(crd, "/spec/versions").is_empty() {
        Err("it has no versions".into())
    } else if !crd["spec"]["conversion"]["webhook"]["clientConfig"].is_null() {
        Err("its conversion webhook would have the API server send objects elsewhere; leave out its clientConfig"
            .into())
    } else {
        Ok(())
    }
}

fn check_role(role: &Value, name: &str) -> Result<(), String> {
    let mut labels = role["metadata"]["labels"].as_object().into_iter().flat_map(|labels| labels.keys());
    if !role["aggregationRule"].is_null() {
        Err("its aggregationRule would gather rights that are not shown".into())
    } else if let Some(label) = labels.find(|label| label.contains("aggregate-to")) {
        Err(format!("the label {label:?} would add its rules to a role that is already bound"))
    } else if ["system:", "kubeadm:", "rehook"].iter().any(|prefix| name.starts_with(prefix))
        || matches!(name, "cluster-admin" | "admin" | "edit" | "view")
    {
        Err("roles of that name are bound by convention".into())
    } else {
        Ok(())
    }
}

fn check_policy(policy: &Value, all: &[Value]) -> Result<(), String> {
    let is_own = |group: &str, pointer: &str, name: &str| {
        of_kind(all, "CustomResourceDefinition")
            .any(|crd| text_at(crd, "/spec/group") == group && text_at(crd, pointer) == name)
    };
    let rules = list_at(policy, "/spec/matchConstraints/resourceRules");
    if rules.is_empty() {
        return Err("it has no spec.matchConstraints.resourceRules".into());
    }
    for rule in rules {
        let texts = |pointer| list_at(rule, pointer).iter().map(|entry| entry.as_str().unwrap_or_default());
        for (group, resource) in texts("/apiGroups").flat_map(|g| texts("/resources").map(move |r| (g, r))) {
            let plural = resource.split_once('/').map_or(resource, |(plural, _)| plural);
            if !is_own(group, "/spec/names/plural", plural) {
                return Err(format!("it matches {resource:?} in {group:?}, which none of the module's CRDs defines"));
            }
        }
    }
    // A policy can quote its parameters in a message, so they are a way to read any object.
    let param = &policy["spec"]["paramKind"];
    if !param.is_null() && !is_own(group_of(text_at(param, "/apiVersion")), "/spec/names/kind", text_at(param, "/kind"))
    {
        return Err("its paramKind is not defined by one of the module's CRDs".into());
    }
    Ok(())
}
