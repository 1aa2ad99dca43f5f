//! Reads the body of a write, and applies it if it is a patch.

use http::StatusCode;
use serde_json::Value;

use super::reply::Refusal;

pub const APPLY: &str = "application/apply-patch+yaml";
const MERGE: &str = "application/merge-patch+json";
const STRATEGIC: &str = "application/strategic-merge-patch+json";
const JSON_PATCH: &str = "application/json-patch+json";

fn unsupported(why: &str) -> Refusal {
    Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "UnsupportedMediaType", why)
}

pub fn decode(media_type: &str, body: &[u8]) -> Result<Value, Refusal> {
    let decoded = match media_type {
        _ if body.is_empty() => Ok(Value::Null),
        "application/json" | MERGE | STRATEGIC | JSON_PATCH => {
            serde_json::from_slice(body).map_err(|it| it.to_string())
        }
        // Most clients apply JSON, which the YAML parser would hold to its budget.
        APPLY if body.starts_with(b"{\"") => serde_json::from_slice(body).map_err(|it| it.to_string()),
        APPLY | "application/yaml" => serde_saphyr::from_slice(body).map_err(|it| it.to_string()),
        _ => return Err(unsupported("send JSON or YAML")),
    };
    decoded.map_err(|why| Refusal::bad_request(format_args!("the body cannot be read: {why}")))
}

/// No field has an owner here, so an apply is a merge.
pub fn apply(media_type: &str, patch: &Value, mut object: Value) -> Result<Value, Refusal> {
    match media_type {
        JSON_PATCH => {
            let operations: json_patch::Patch = serde::Deserialize::deserialize(patch).map_err(Refusal::bad_request)?;
            let invalid = |why| Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, "Invalid", why);
            json_patch::patch(&mut object, &operations).map_err(invalid)?;
        }
        STRATEGIC if needs_strategy(patch) => return Err(unsupported("this needs a merge patch, or a JSON patch")),
        MERGE | STRATEGIC | APPLY => json_patch::merge(&mut object, patch),
        _ => return Err(unsupported("send a merge patch, or a JSON patch")),
    }
    Ok(object)
}

/// Whether a strategic merge patch means anything else than the same merge patch.
fn needs_strategy(patch: &Value) -> bool {
    fn has_directive(value: &Value) -> bool {
        match value {
            Value::Object(fields) => fields.iter().any(|(key, value)| key.starts_with('$') || has_directive(value)),
            Value::Array(items) => items.iter().any(has_directive),
            _ => false,
        }
    }
    has_directive(patch) || ["finalizers", "ownerReferences"].iter().any(|list| patch["metadata"][list].is_array())
}
