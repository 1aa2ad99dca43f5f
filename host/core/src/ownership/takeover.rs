//! How an operator gives a parent an object that something else made. `docs/taking-over.md` gives the rules.
//!
//! The objects here are as the server sent them, with `managedFields`.

use serde_json::{Value, json};

use super::adoption::written_claims;
use crate::{
    names,
    object::{
        ObjectId,
        claim::{Claim, Claimant, Role, seal},
        group_of, is_custom_group, list_at, text_at,
    },
};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const APPLY_SET: &str = "applyset.kubernetes.io/part-of";
const ARGO_OPTIONS: &str = "argocd.argoproj.io/sync-options";

/// Why the object is not the operator's to give away.
pub fn refusal(object: &Value, claimant: &Claimant) -> Option<String> {
    if object["metadata"]["deletionTimestamp"].is_string() {
        return Some("it is being deleted".into());
    }
    let is_former = |claim: &Claim| claimant.succeeds(claim) && claim.seal == seal(&ObjectId::of(object));
    if let Some(claim) =
        written_claims(object).iter().find(|claim| claim.role != Role::Contributor && !is_former(claim))
    {
        let holder = ObjectId::from_path(&claim.parent).map_or_else(|| claim.parent.clone(), |id| id.to_string());
        return Some(format!("it has a claim of {holder} under the Plugin {}; remove it there first", claim.plugin));
    }
    // Kubernetes' own controllers cannot be retired, and would make another.
    let is_built_in = |owner: &&Value| !is_custom_group(group_of(text_at(owner, "/apiVersion")));
    let controller = owners(object).filter(|owner| owner["controller"] == true).find(is_built_in)?;
    Some(format!("it is controlled by {} {}", text_at(controller, "/kind"), text_at(controller, "/name")))
}

fn owners(object: &Value) -> impl Iterator<Item = &Value> {
    list_at(object, "/metadata/ownerReferences").iter()
}

/// The owners that a takeover removes, since the garbage collector may take the object along with any of them.
pub fn former_owners<'a>(object: &'a Value, claimant: &'a Claimant) -> impl Iterator<Item = &'a Value> {
    owners(object).filter(|owner| owner["uid"] != claimant.uid)
}

/// The metadata, as a merge patch, that keeps a tool from pruning the object. Each comes with the tool's name.
pub fn shields(object: &Value) -> Vec<(&'static str, Value)> {
    let (labels, annotations) = (&object["metadata"]["labels"], &object["metadata"]["annotations"]);
    let is_argos = annotations.get("argocd.argoproj.io/tracking-id").is_some()
        || list_at(object, "/metadata/managedFields").iter().any(|it| text_at(it, "/manager").starts_with("argocd"));
    let options = annotations[ARGO_OPTIONS].as_str().into_iter().flat_map(|list| list.split(','));
    let others = options.map(str::trim).filter(|it| !it.starts_with("Prune=") && !it.starts_with("Delete="));
    let options = others.chain(["Prune=false", "Delete=false"]).collect::<Vec<_>>().join(",");
    let flux =
        json!({ "kustomize.toolkit.fluxcd.io/prune": "disabled", "kustomize.toolkit.fluxcd.io/reconcile": "disabled" });
    let all = [
        ("kubectl", true, json!({ "annotations": { LAST_APPLIED: null }, "labels": { APPLY_SET: null } })),
        ("Flux", labels.get("kustomize.toolkit.fluxcd.io/name").is_some(), json!({ "annotations": flux })),
        ("Argo CD", is_argos, json!({ "annotations": { ARGO_OPTIONS: options } })),
    ];
    let changes = |patch: &Value| {
        let differs = |field: &str| entries(patch, field).any(|(key, value)| object["metadata"][field][key] != *value);
        differs("labels") || differs("annotations")
    };
    all.into_iter().filter(|(_, applies, patch)| *applies && changes(patch)).map(|(tool, _, it)| (tool, it)).collect()
}

fn entries<'a>(metadata: &'a Value, field: &str) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    metadata[field].as_object().into_iter().flatten()
}

/// The merge patch that applies all of [`shields`].
pub fn shield(object: &Value) -> Value {
    let mut metadata = json!({ "resourceVersion": object["metadata"]["resourceVersion"] });
    for (_, patch) in shields(object) {
        for field in ["labels", "annotations"] {
            entries(&patch, field).for_each(|(key, value)| metadata[field][key] = value.clone());
        }
    }
    json!({ "metadata": metadata })
}

/// The merge patch that leaves the object as a restored child is, so that an [`super::adoption::Adoption`] does the rest.
/// `kept` are the keys of a Secret whose values are to stay.
pub fn hand_over(object: &Value, claim: &Claim, claimant: &Claimant, kept: &[String]) -> Value {
    let mut patch = shield(object);
    let metadata = &mut patch["metadata"];
    // No manifest has this hash, so the host applies the child once.
    let claim = claimant.sign(Claim { hash: Default::default(), ..claim.clone() });
    for earlier in written_claims(object).iter().filter(|earlier| claimant.succeeds(earlier)) {
        metadata["annotations"][earlier.key()] = Value::Null;
    }
    metadata["annotations"][claim.key()] = claim.to_annotation().into();
    metadata["labels"][names::child_label(&claim.plugin)] = "".into();
    metadata["annotations"][names::KEEP_VALUES_ANNOTATION] = (!kept.is_empty()).then(|| kept.join(",")).into();
    let former: Vec<&Value> = former_owners(object, claimant).collect();
    if !former.is_empty() {
        metadata["annotations"][names::FORMER_OWNERS_ANNOTATION] = json!(former).to_string().into();
        metadata["ownerReferences"] = owners(object).filter(|owner| !former.contains(owner)).cloned().collect();
    }
    // The host frees a field that the hook drops only from a manager that does not apply.
    let mut managers = list_at(object, "/metadata/managedFields").to_vec();
    let is_foreign = |entry: &Value| !text_at(entry, "/manager").starts_with(names::FIELD_MANAGER);
    let main = managers.iter_mut().filter(|entry| is_foreign(entry) && text_at(entry, "/subresource").is_empty());
    let maker = main.max_by_key(|entry| entry["fieldsV1"].to_string().len());
    if let Some(maker) = maker.filter(|entry| entry["operation"] == "Apply") {
        (maker["manager"], maker["operation"]) = (super::adoption::RESTORED_MANAGER.into(), "Update".into());
        metadata["managedFields"] = managers.into();
    }
    patch
}

/// The keys that [`names::KEEP_VALUES_ANNOTATION`] lists, and that the Secret has.
pub fn kept_keys(secret: &Value) -> impl Iterator<Item = &str> {
    let listed = secret["metadata"]["annotations"][names::KEEP_VALUES_ANNOTATION].as_str().unwrap_or_default();
    listed.split(',').map(str::trim).filter(|key| secret["data"][*key].is_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tool_is_told_once_and_keeps_its_other_options() {
        let annotations = json!({ LAST_APPLIED: "{}", "argocd.argoproj.io/tracking-id": "a", ARGO_OPTIONS: "Replace=true, Prune=confirm" });
        let labels = json!({ "kustomize.toolkit.fluxcd.io/name": "a", APPLY_SET: "b" });
        let mut object = json!({ "metadata": { "annotations": annotations, "labels": labels } });
        assert_eq!(shields(&object).iter().map(|(tool, _)| *tool).collect::<Vec<_>>(), ["kubectl", "Flux", "Argo CD"]);
        let change = shield(&object);
        for field in ["labels", "annotations"] {
            entries(&change["metadata"], field).for_each(|(key, value)| object["metadata"][field][key] = value.clone());
        }
        assert_eq!(object["metadata"]["annotations"][ARGO_OPTIONS], "Replace=true,Prune=false,Delete=false");
        assert_eq!(shields(&object), []);
    }
}
