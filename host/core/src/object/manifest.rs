//! Turns the text that a hook returned into the one form that is hashed and applied.
//!
//! No message here quotes a value, since it could be a Secret's.

use serde_json::{Map, Value};

use crate::{
    json, names,
    object::{ObjectRef, group_of, is_custom_group, labels, secret, text_at},
};

const SERVER_METADATA: [&str; 8] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// Parses a manifest and says what it names. An error says what is wrong with it.
pub fn parse(text: &str, keeps_nulls: bool) -> Result<(ObjectRef, Value), String> {
    let mut manifest: Value = serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?;
    // The server's record of its fields nests deeper still, and the host has to read that back.
    if json::depth(&manifest) > json::MAX_DEPTH {
        return Err(format!("it nests more than {} levels deep; flatten it", json::MAX_DEPTH));
    }
    match manifest.as_object_mut() {
        // Only a custom resource can store a null, and only inside its own fields.
        Some(top)
            if keeps_nulls
                && top.get("apiVersion").and_then(Value::as_str).map(group_of).is_some_and(is_custom_group) =>
        {
            top.retain(|_, value| !value.is_null());
            top.get_mut("metadata").into_iter().for_each(drop_nulls);
        }
        _ => drop_nulls(&mut manifest),
    }
    manifest.sort_all_objects();
    if !manifest.is_object() {
        return Err("it is not a JSON object".into());
    }
    let required = |field: &str| match text_at(&manifest, &format!("/{}", field.replace('.', "/"))) {
        "" if field == "metadata.name" && manifest["metadata"].get("generateName").is_some() => {
            Err("metadata.generateName would make a new object on every run; set metadata.name".to_owned())
        }
        "" => Err(format!("{field} is missing, or is not a string")),
        text => Ok(text.to_owned()),
    };
    let namespace = match manifest["metadata"].get("namespace") {
        Some(Value::String(namespace)) => Some(namespace.clone()),
        Some(_) => return Err("metadata.namespace is not a string".into()),
        None => None,
    };
    let target = ObjectRef {
        api_version: required("apiVersion")?,
        kind: required("kind")?,
        namespace,
        name: required("metadata.name")?,
    };
    Ok((target, manifest))
}

/// Checks that a reference is safe to put in a request.
pub fn check_reference(target: &ObjectRef) -> Result<(), String> {
    if !labels::is_api_version(&target.api_version) {
        return Err(format!("{:?} is not an apiVersion; write one such as v1 or apps/v1", target.api_version));
    }
    if !labels::is_object_name(&target.name) {
        return Err(format!("{:?} is not a name; use at most 253 characters, and no / or %", target.name));
    }
    match target.namespace.as_deref() {
        Some(namespace) if !namespace.is_empty() && !labels::is_dns_label(namespace) => {
            Err(format!("{namespace:?} is not a namespace; use at most 63 lowercase letters, digits and dashes"))
        }
        _ => Ok(()),
    }
}

/// Drops what is the server's or the host's to write, and sets the namespace (empty for none).
pub fn normalise(manifest: &mut Value, namespace: &str) -> Result<(), String> {
    if manifest["apiVersion"] == "v1" && manifest["kind"] == "Secret" {
        fold_string_data(manifest)?;
    }
    drop_blank_authorities(manifest);
    // The control plane fills in these rules, and an empty list would erase them.
    let is_aggregated =
        manifest["apiVersion"] == "rbac.authorization.k8s.io/v1" && manifest["aggregationRule"].is_object();
    let Some(top) = manifest.as_object_mut() else { return Ok(()) };
    if is_aggregated && top.get("rules").is_some_and(crate::object::fields::is_hollow) {
        top.remove("rules");
    }
    top.remove("status");
    let Some(metadata) = top.get_mut("metadata").and_then(Value::as_object_mut) else { return Ok(()) };
    if metadata.remove("ownerReferences").is_some_and(|owners| !crate::object::fields::is_hollow(&owners)) {
        return Err("metadata.ownerReferences is the host's to write; leave it out, and use `owned-by`, \
                    `also-owned-by` or `keep`"
            .into());
    }
    metadata.retain(|key, _| !SERVER_METADATA.contains(&key.as_str()) && key != "namespace" && key != "generateName");
    if !namespace.is_empty() {
        metadata.insert("namespace".into(), namespace.into());
    }
    for field in ["labels", "annotations"] {
        let Some(entries) = metadata.get_mut(field) else { continue };
        let entries = entries.as_object_mut().ok_or_else(|| format!("metadata.{field} is not a map"))?;
        // A hook may pass on its parent's labels, and that parent may be a child.
        entries.retain(|key, _| !names::is_reserved_key(key));
        for (key, value) in &*entries {
            let value = value.as_str().ok_or_else(|| format!("metadata.{field}[{key:?}] is not a string; quote it"))?;
            check_entry(field, key, value)?;
        }
        if entries.is_empty() {
            metadata.remove(field);
        }
    }
    Ok(())
}

/// A blank `caBundle` only holds the place of the one that an injector writes.
fn drop_blank_authorities(manifest: &mut Value) {
    let holders: Vec<&mut Value> = match group_of(text_at(manifest, "/apiVersion")) {
        "admissionregistration.k8s.io" => {
            let webhooks = manifest.get_mut("webhooks").and_then(Value::as_array_mut).into_iter().flatten();
            webhooks.filter_map(|webhook| webhook.get_mut("clientConfig")).collect()
        }
        "apiextensions.k8s.io" => Vec::from_iter(manifest.pointer_mut("/spec/conversion/webhook/clientConfig")),
        "apiregistration.k8s.io" => Vec::from_iter(manifest.get_mut("spec")),
        _ => return,
    };
    let is_blank = |bundle: &Value| secret::decode(bundle).is_some_and(|bytes| bytes.trim_ascii().is_empty());
    for holder in holders.into_iter().filter_map(Value::as_object_mut) {
        holder.retain(|key, value| key != "caBundle" || !is_blank(value));
    }
}

/// Checks one of `labels` or `annotations`.
pub fn check_entry(field: &str, key: &str, value: &str) -> Result<(), String> {
    if !labels::is_key(&if field == "labels" { key.to_owned() } else { key.to_lowercase() }) {
        return Err(format!("metadata.{field} has the invalid key {key:?}; write [prefix/]name, in 63 characters"));
    }
    if field == "labels" && !labels::is_label_value(value) {
        return Err(format!("metadata.labels[{key:?}] is invalid; use at most 63 letters, digits and inner - _ ."));
    }
    Ok(())
}

/// The server stores only `data`, so a key that was applied through `stringData` could never be removed.
pub fn fold_string_data(manifest: &mut Value) -> Result<(), String> {
    let mut take = |field: &str| match manifest.as_object_mut().and_then(|top| top.remove(field)) {
        Some(Value::Object(entries)) => Ok(entries),
        Some(_) => Err(format!("{field} is not a map")),
        None => Ok(Map::new()),
    };
    let (mut data, plain) = (take("data")?, take("stringData")?);
    if let Some((key, _)) = data.iter().find(|(_, value)| secret::decode(value).is_none()) {
        return Err(format!("data[{key:?}] is not base64; encode it, or use stringData"));
    }
    for (key, value) in plain {
        let text = value.as_str().ok_or_else(|| format!("stringData[{key:?}] is not a string; quote it"))?;
        data.insert(key, secret::encode(text));
    }
    if !data.is_empty() {
        manifest["data"] = Value::Object(data);
    }
    Ok(())
}

/// Drops the nulls at these paths, as the server spells them. Gives whether there were any.
pub fn drop_nulls_at(value: &mut Value, path: &str, refused: &[String]) -> bool {
    let mut has_dropped = false;
    match value {
        Value::Object(fields) => fields.retain(|key, field| {
            let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
            let is_refused = field.is_null() && refused.contains(&path);
            has_dropped |= is_refused || drop_nulls_at(field, &path, refused);
            !is_refused
        }),
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                has_dropped |= drop_nulls_at(item, &format!("{path}[{index}]"), refused);
            }
        }
        _ => {}
    }
    has_dropped
}

/// A null means "not set".
pub fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn normalised(manifest: Value) -> Result<Value, String> {
        let (_, mut manifest) = parse(&manifest.to_string(), false)?;
        normalise(&mut manifest, "n").map(|()| manifest)
    }

    #[test]
    fn what_the_server_sets_is_dropped_and_meaningful_emptiness_stays() {
        let echoed = json!({
            "apiVersion": "v1", "kind": "Pod", "status": {"phase": "Running"},
            "metadata": {"name": "a", "uid": "1", "labels": {"plugin.rehook.dev/p": ""}},
            "spec": {"nodeName": null, "volumes": [{"emptyDir": {}}]},
        });
        let expected = json!({
            "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "namespace": "n"},
            "spec": {"volumes": [{"emptyDir": {}}]},
        });
        assert_eq!(normalised(echoed), Ok(expected));
    }

    #[test]
    fn string_data_is_folded_and_wins() {
        let secret = |data, plain| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "data": data, "stringData": plain});
        let folded = normalised(secret(json!({"a": "eA==", "b": "eA=="}), json!({"b": "y"}))).unwrap();
        assert_eq!((&folded["data"], &folded["stringData"]), (&json!({"a": "eA==", "b": "eQ=="}), &Value::Null));
        let error = normalised(secret(json!({"a": "hunter2!"}), json!({}))).unwrap_err();
        assert!(error.contains("not base64") && !error.contains("hunter2"), "{error}");
    }

    #[test]
    fn a_blank_ca_bundle_is_no_claim() {
        for (bundle, is_kept) in [("", false), ("Cg==", false), ("Q0E=", true)] {
            let config = json!({"caBundle": bundle});
            for (group, field, body) in [
                ("admissionregistration", "webhooks", json!([{"clientConfig": config}])),
                ("apiextensions", "spec", json!({"conversion": {"webhook": {"clientConfig": config}}})),
                ("apiregistration", "spec", config.clone()),
            ] {
                let manifest = json!({"apiVersion": format!("{group}.k8s.io/v1"), "kind": "K", "metadata": {"name": "a"}, field: body});
                assert_eq!(normalised(manifest).unwrap().to_string().contains("caBundle"), is_kept, "{group}");
            }
        }
    }

    #[test]
    fn faults_are_named() {
        let with = |metadata| normalised(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata})).unwrap_err();
        assert!(with(json!({"generateName": "a-"})).contains("generateName"));
        assert!(with(json!("a")).contains("metadata.name is missing"));
        assert!(with(json!({"name": "a", "labels": {"n": 1}})).contains("not a string"));
        assert!(with(json!({"name": "a", "ownerReferences": [{"uid": "1"}]})).contains("host's to write"));
    }
}
