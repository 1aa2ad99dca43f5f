//! Keeps Secrets' values from those who may not see them.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use super::{ObjectId, text_at};
use crate::{
    names::is_reserved_key,
    object::mask::Mask,
    problem::{Problem, reason},
};

/// Holds a whole copy of the manifest, data included.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Starts what a hook sees in place of a value. To leave the key out would say that the Secret lacks it.
const HIDDEN: &str = "<hidden: needs secrets: read> ";
const HIDDEN_IN_BASE64: &str = "PGhpZGRlbjogbmVlZHMgc2VjcmV0czogcmVhZD4g";

/// Hides every value that is not public, and each label and annotation that may hold a copy of one.
pub fn redact(secret: &mut Value) {
    // With the UID, a password that some hook makes of it is at least not known to everyone.
    let placeholder = format!("{HIDDEN}{}", text_at(secret, "/metadata/uid"));
    let mask = Mask::of([&*secret]);
    if let Some(data) = secret.get_mut("data").and_then(Value::as_object_mut) {
        let private = data.values_mut().filter(|value| !decode(value).is_some_and(|bytes| is_public(&bytes)));
        private.for_each(|value| *value = encode(&placeholder));
    }
    let is_copy = |text: &str| may_be_a_manifest(text) || mask.hide_in(text) != text;
    for part in ["/metadata/labels", "/metadata/annotations"] {
        let Some(entries) = secret.pointer_mut(part).and_then(Value::as_object_mut) else { continue };
        entries.remove(LAST_APPLIED);
        let copies = entries.iter_mut().filter(|(key, it)| !is_reserved_key(key) && it.as_str().is_some_and(is_copy));
        copies.for_each(|(_, value)| *value = placeholder.as_str().into());
    }
}

/// Deployment tools keep the manifest that they applied, plain or packed, and it may have earlier values.
fn may_be_a_manifest(text: &str) -> bool {
    const SHORTEST_PACKED: usize = 80;
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/-_=\n".contains(&byte);
    let is_packed = text.len() >= SHORTEST_PACKED && text.bytes().all(is_base64);
    is_packed || ["data\"", "Data\"", "data:", "Data:"].iter().any(|field| text.contains(field))
}

pub(crate) fn is_hidden(text: &str) -> bool {
    text.starts_with(HIDDEN.trim_end())
}

/// Whether a string anywhere in `value` was made from one that [`redact`] hid.
pub fn has_hidden(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(HIDDEN.trim_end()) || text.contains(HIDDEN_IN_BASE64),
        Value::Array(items) => items.iter().any(has_hidden),
        Value::Object(fields) => fields.iter().any(|(key, field)| {
            let encoded = field.as_object().filter(|_| key == "data" || key == "binaryData").into_iter().flatten();
            let mut decoded = encoded.filter_map(|(_, value)| decode(value));
            has_hidden(field) || decoded.any(|bytes| String::from_utf8_lossy(&bytes).contains(HIDDEN))
        }),
        _ => false,
    }
}

pub fn decode(value: &Value) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(value.as_str()?).ok()
}

pub fn encode(bytes: impl AsRef<[u8]>) -> Value {
    Value::String(BASE64_STANDARD.encode(bytes))
}

/// The docker config in a pull secret. `secret` is absent if none has that name.
pub fn docker_config(id: &ObjectId, secret: Option<&Value>) -> Result<Vec<u8>, Problem> {
    let refused = |why: &str| {
        let remedy = "create it with `kubectl create secret docker-registry`";
        Problem::new(reason::LOGIN_REFUSED, format!("the pull secret {}/{} {why}; {remedy}", id.namespace, id.name))
    };
    let data = &secret.ok_or_else(|| refused("does not exist"))?["data"];
    let config = [".dockerconfigjson", ".dockercfg"].iter().find_map(|key| decode(&data[key]));
    config.ok_or_else(|| refused("has no .dockerconfigjson"))
}

/// Whether the text is PEM certificates or public keys, and nothing else.
pub fn is_public(bytes: &[u8]) -> bool {
    let Ok(text) = std::str::from_utf8(bytes) else { return false };
    let mut inside = false;
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        match (inside, line) {
            (false, "-----BEGIN CERTIFICATE-----" | "-----BEGIN PUBLIC KEY-----") => inside = true,
            (true, "-----END CERTIFICATE-----" | "-----END PUBLIC KEY-----") => inside = false,
            (true, _) if !line.starts_with('-') => {}
            _ => return false,
        }
    }
    !inside && !text.trim().is_empty()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_label_or_annotation_keeps_a_copy() {
        let annotations = json!({
            "plain": "db://app:hunter2@db",
            "encoded": encode("hunter2"),
            "earlier": r#"{"kind":"Secret","stringData":{"password":"hunter1"}}"#,
            "packed": format!("H4sIAAAAAAAA{}", "x7/+".repeat(30)),
            "note": "for the shop",
        });
        let labels = json!({ "login": "app.hunter2", "app": "shop" });
        let mut secret = json!({
            "metadata": { "annotations": annotations, "labels": labels },
            "data": { "password": encode("hunter2") },
        });
        redact(&mut secret);
        let entries = ["annotations", "labels"].iter().flat_map(|part| secret["metadata"][part].as_object().unwrap());
        let shown: Vec<_> = entries.filter(|(_, value)| !has_hidden(value)).map(|(key, _)| key).collect();
        assert_eq!(shown, ["note", "app"]);
    }

    #[test]
    fn only_values_that_are_wholly_public_survive() {
        let certificate = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
        let bundle = format!("{certificate}-----BEGIN PRIVATE KEY-----\nBBBB\n-----END PRIVATE KEY-----\n");
        let mut secret = json!({
            "metadata": {"annotations": {LAST_APPLIED: "hunter2", "note": "kept"}},
            "data": {"tls.crt": encode(certificate), "bundle": encode(bundle), "password": encode("hunter2")},
        });
        redact(&mut secret);
        assert_eq!(
            secret,
            json!({
                "metadata": {"annotations": {"note": "kept"}},
                "data": {"tls.crt": encode(certificate), "bundle": encode(HIDDEN), "password": encode(HIDDEN)},
            })
        );
        for copy in [secret["data"].clone(), json!([HIDDEN]), json!({"data": {"url": encode(format!("a:{HIDDEN}@b"))}})]
        {
            assert!(has_hidden(&copy), "{copy}");
        }
        assert!(!has_hidden(&json!({"data": {"tls.crt": encode(certificate)}})));
    }
}
