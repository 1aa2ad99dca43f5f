//! Does to an object what the API server does before any hook sees it.

use rehook_core::{
    digest::fingerprint,
    object::{
        labels::{DNS_NAME, is_dns_name, is_key, is_label_value},
        patch::differences,
        text_at,
    },
    schema::{self, pruning},
};
use serde_json::{Value, json};

use super::{reply::Refusal, request::Request};

const ANNOTATION_BYTES: usize = 256 << 10;
/// The metadata that only the server sets.
const FIXED: [&str; 4] = ["uid", "resourceVersion", "creationTimestamp", "deletionTimestamp"];

/// Gives the object with its defaults, and warnings about the fields that were dropped.
pub fn receive(request: &Request, mut object: Value, old: Option<&Value>) -> Result<(Value, Vec<String>), Refusal> {
    let (kind, schema) = (&request.api.kind, request.api.schema());
    if !object.is_object() || !(object["metadata"].is_object() || object["metadata"].is_null()) {
        return Err(Refusal::bad_request("the body is no object with metadata"));
    }
    for (pointer, wanted) in [
        ("/apiVersion", &kind.api_version),
        ("/kind", &kind.kind),
        ("/metadata/namespace", &request.namespace),
        ("/metadata/name", &request.name),
    ] {
        if !wanted.is_empty() && ![wanted, ""].contains(&text_at(&object, pointer)) {
            return Err(Refusal::bad_request(format_args!(
                "{} must be {wanted}, as in the URL",
                pointer[1..].replace('/', ".")
            )));
        }
    }
    (object["apiVersion"], object["kind"]) = (json!(kind.api_version), json!(kind.kind));
    let name = name_of(request, &object);
    let invalid = |fault: String| Refusal::invalid(kind, &name, &fault);
    if let Some(old) = old {
        check_preconditions(request, &object["metadata"], old)?;
    } else if !name.is_empty() && !is_dns_name(&name) {
        return Err(invalid(format!("metadata.name must have {DNS_NAME}")));
    }
    let metadata = &mut object["metadata"];
    (metadata["name"], metadata["namespace"], metadata["managedFields"]) =
        (json!(name), json!(request.namespace), Value::Null);
    for field in FIXED {
        metadata[field] = old.map_or(Value::Null, |old| old["metadata"][field].clone());
    }
    metadata.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null() && value != ""));
    check_metadata(metadata).map_err(invalid)?;

    schema::apply_defaults(schema, &mut object);
    let given = object.clone();
    pruning::prune(schema, &mut object).map_err(invalid)?;
    let dropped = differences(&given, &object).into_iter().filter(|it| it.before.is_some_and(|value| !value.is_null()));
    let warnings: Vec<String> = dropped.map(|field| format!("unknown field \"{field}\"")).collect();
    schema::validate_resource(schema, &object).map_err(invalid)?;
    match request.option("fieldValidation") {
        "Strict" if !warnings.is_empty() => {
            Err(Refusal::bad_request(format_args!("strict decoding error: {}", warnings.join(", "))))
        }
        "Ignore" => Ok((object, Vec::new())),
        _ => Ok((object, warnings)),
    }
}

/// Empty if it is left to the hook.
fn name_of(request: &Request, object: &Value) -> String {
    match [&request.name, text_at(object, "/metadata/name"), text_at(object, "/metadata/generateName")] {
        ["", "", ""] => String::new(),
        ["", "", prefix] => format!("{prefix}{}", &fingerprint(jiff::Timestamp::now().to_string())[..5]),
        ["", name, _] | [name, ..] => name.into(),
    }
}

/// `wanted` may have a `uid` and a `resourceVersion`.
pub fn check_preconditions(request: &Request, wanted: &Value, old: &Value) -> Result<(), Refusal> {
    let (kind, name) = (&request.api.kind, &request.name);
    if request.verb == "update" && text_at(wanted, "/resourceVersion").is_empty() {
        return Err(Refusal::invalid(kind, name, "metadata.resourceVersion must be specified for an update"));
    }
    let differs =
        |field: &&str| wanted[field].as_str().is_some_and(|it| !it.is_empty() && old["metadata"][field] != it);
    if ["uid", "resourceVersion"].iter().any(differs) { Err(Refusal::conflict(kind, name)) } else { Ok(()) }
}

fn check_metadata(metadata: &Value) -> Result<(), String> {
    let (text, preserve) = (json!({ "type": "string" }), "x-kubernetes-preserve-unknown-fields");
    let texts = json!({ "type": "object", "additionalProperties": text });
    let owner = json!({ "type": "object", "required": ["apiVersion", "kind", "name", "uid"], preserve: true });
    let shape = json!({ "type": "object", preserve: true, "properties": {
        "labels": texts, "annotations": texts,
        "finalizers": { "type": "array", "items": text }, "ownerReferences": { "type": "array", "items": owner },
    }});
    schema::validate(&shape, metadata, "metadata")?;
    let entries = |field: &str| {
        metadata[field].as_object().into_iter().flatten().map(|(key, it)| (key, it.as_str().unwrap_or_default()))
    };
    if let Some((key, _)) = entries("labels").find(|(key, value)| !is_key(key) || !is_label_value(value)) {
        return Err(format!("metadata.labels has the malformed entry {key:?}"));
    }
    if let Some((key, _)) = entries("annotations").find(|(key, _)| !is_key(&key.to_lowercase())) {
        return Err(format!("metadata.annotations has the malformed key {key:?}"));
    }
    if entries("annotations").map(|(key, value)| key.len() + value.len()).sum::<usize>() > ANNOTATION_BYTES {
        return Err(format!(
            "metadata.annotations may have at most {ANNOTATION_BYTES} bytes; use `kubectl replace`, or --server-side"
        ));
    }
    Ok(())
}
