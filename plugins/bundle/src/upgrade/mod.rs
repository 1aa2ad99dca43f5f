//! Rewrites a v1beta1 CRD as v1.

mod junctors;
mod keywords;
mod schema;
#[cfg(test)]
mod tests;

use rehook_sdk::prelude::*;

use crate::{
    definition,
    resource::{items, text},
};

type Node = serde_json::Map<String, Value>;

const APPROVAL: &str = "api-approved.kubernetes.io";
/// What generators write where a CA is to be injected later: a newline, and its escape. The server now refuses both.
const PLACEHOLDER_CAS: [&str; 3] = ["", "Cg==", "XG4="];

/// Whether it says so, or has a field that only v1beta1 has.
pub fn is_v1beta1(crd: &Value) -> bool {
    let has_any = |object: &Value, fields: &[&str]| fields.iter().any(|field| !object[field].is_null());
    let spec = &crd["spec"];
    let mut columns = items(&spec["versions"]).iter().flat_map(|version| items(&version["additionalPrinterColumns"]));
    crd["apiVersion"] == "apiextensions.k8s.io/v1beta1"
        || spec["preserveUnknownFields"] == true
        || has_any(spec, &["version", "validation", "subresources", "additionalPrinterColumns"])
        || has_any(&spec["conversion"], &["webhookClientConfig", "conversionReviewVersions"])
        || columns.any(|column| has_any(column, &["JSONPath"]))
}

/// Fields that v1beta1 did not know are dropped, as its server dropped them. The metadata must be well-formed.
pub fn to_v1(old: &Value) -> Value {
    let spec = &old["spec"];
    let lone = [json!({ "name": spec["version"], "served": true, "storage": true })];
    let versions = match items(&spec["versions"]) {
        [] if !text(&spec["version"]).is_empty() => &lone,
        listed => listed,
    };
    let mut new = pick(spec, &["group", "scope"]);
    if text(&new["scope"]).is_empty() {
        new["scope"] = json!("Namespaced");
    }
    new["names"] = pick(&spec["names"], &["plural", "singular", "kind", "listKind", "shortNames", "categories"]);
    new["versions"] = versions.iter().map(|old| version(old, spec)).collect();
    if spec["conversion"].is_object() {
        new["conversion"] = conversion(&spec["conversion"]);
    }

    let mut metadata = old["metadata"].clone();
    if is_protected(text(&spec["group"])) && !is_approval(text(&metadata["annotations"][APPROVAL])) {
        metadata["annotations"][APPROVAL] = json!("unapproved, upgraded from v1beta1");
    }
    json!({ "apiVersion": definition::API_VERSION, "kind": definition::KIND, "metadata": metadata, "spec": new })
}

fn version(old: &Value, spec: &Value) -> Value {
    let mut new = pick(old, &["name", "deprecated", "deprecationWarning", "selectableFields"]);
    for flag in ["served", "storage"] {
        new[flag] = or(&old[flag], &json!(false)).clone();
    }
    let subresources = or(&old["subresources"], &spec["subresources"]);
    let has_status = subresources["status"].is_object();
    if has_status {
        new["subresources"]["status"] = json!({});
    }
    if subresources["scale"].is_object() {
        let paths = ["specReplicasPath", "statusReplicasPath", "labelSelectorPath"];
        new["subresources"]["scale"] = pick(&subresources["scale"], &paths);
    }
    let columns = [old, spec].map(|level| items(&level["additionalPrinterColumns"]));
    if let Some(columns) = columns.into_iter().find(|columns| !columns.is_empty()) {
        new["additionalPrinterColumns"] = columns.iter().map(column).collect();
    }
    let source = or(&old["schema"]["openAPIV3Schema"], &spec["validation"]["openAPIV3Schema"]);
    // Unlike v1, v1beta1 keeps unknown fields unless it is told not to.
    let keeps_unknown = spec["preserveUnknownFields"] != false || source.is_null();
    new["schema"]["openAPIV3Schema"] = schema::structural(source, keeps_unknown, has_status);
    new
}

fn column(old: &Value) -> Value {
    let mut new = pick(old, &["name", "type", "format", "description", "priority"]);
    new["jsonPath"] = or(&old["JSONPath"], &old["jsonPath"]).clone();
    new
}

fn conversion(old: &Value) -> Value {
    if old["strategy"] != "Webhook" {
        return json!({ "strategy": or(&old["strategy"], &json!("None")) });
    }
    let old_client = or(&old["webhookClientConfig"], &old["webhook"]["clientConfig"]);
    let mut client = pick(old_client, &["url"]);
    if !PLACEHOLDER_CAS.contains(&text(&old_client["caBundle"]).trim()) {
        client["caBundle"] = old_client["caBundle"].clone();
    }
    if old_client["service"].is_object() {
        client["service"] = pick(&old_client["service"], &["namespace", "name", "path", "port"]);
    }
    let reviews = match items(or(&old["conversionReviewVersions"], &old["webhook"]["conversionReviewVersions"])) {
        [] => json!(["v1beta1"]),
        given => json!(given),
    };
    json!({ "strategy": "Webhook", "webhook": { "clientConfig": client, "conversionReviewVersions": reviews } })
}

fn is_protected(group: &str) -> bool {
    ["k8s.io", "kubernetes.io"].iter().any(|domain| group == *domain || group.ends_with(&format!(".{domain}")))
}

fn is_approval(annotation: &str) -> bool {
    annotation.starts_with("unapproved") || annotation.contains("://")
}

fn or<'a>(first: &'a Value, second: &'a Value) -> &'a Value {
    if first.is_null() { second } else { first }
}

/// An object with those of the fields that are set.
fn pick(from: &Value, fields: &[&str]) -> Value {
    fields.iter().filter(|field| !from[field].is_null()).map(|field| (*field, from[field].clone())).collect()
}
