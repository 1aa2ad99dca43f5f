//! What a structural schema has a place for, and what it cannot do without.

use serde_json::{Value, json};

use super::{field_schema, preserves_unknown, types};
use crate::object::list_at;

/// Drops from a custom resource what the API server would. Fails with the first field that has the wrong type.
pub fn prune(schema: &Value, object: &mut Value) -> Result<(), String> {
    prune_value(schema, object, true).map_err(|fault| fault.trim_start_matches('.').to_owned())
}

fn prune_value(schema: &Value, value: &mut Value, is_resource: bool) -> Result<(), String> {
    let allowed = types(schema);
    if !value.is_null() && !allowed.is_empty() && !allowed.iter().any(|name| has_type(value, name)) {
        return Err(format!(" must be of type {}", allowed.join(" or ")));
    }
    match value {
        Value::Object(fields) => {
            let is_resource = is_resource || schema["x-kubernetes-embedded-resource"] == true;
            let is_implied = |name: &str| is_resource && matches!(name, "apiVersion" | "kind" | "metadata");
            fields.retain(|name, field| match field_schema(schema, name) {
                _ if is_implied(name) => true,
                // A typed hook writes null for what is absent, and the server would take that for a value.
                Some(own) => !field.is_null() || (own["nullable"] == true && !own["default"].is_null()),
                None => preserves_unknown(schema),
            });
            for (name, field) in fields.iter_mut().filter(|(name, _)| !is_implied(name)) {
                if let Some(own) = field_schema(schema, name) {
                    prune_value(own, field, false).map_err(|fault| format!(".{name}{fault}"))?;
                }
            }
        }
        Value::Array(items) if schema["items"].is_object() => {
            for (index, item) in items.iter_mut().enumerate() {
                prune_value(&schema["items"], item, false).map_err(|fault| format!("[{index}]{fault}"))?;
            }
        }
        _ => {}
    }
    Ok(())
}

fn has_type(value: &Value, name: &str) -> bool {
    match name {
        "object" => value.is_object(),
        "array" => value.is_array(),
        "string" => value.is_string(),
        "boolean" => value.is_boolean(),
        "integer" => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        _ => value.is_number(),
    }
}

/// Which value a missing field is given.
#[derive(Clone, Copy, PartialEq)]
pub enum Filling {
    Usual,
    /// Another one, to find out what a hook makes of that field.
    Other,
}

/// Gives a value to each missing field that is required, or has a plain default. A server-side apply has objects
/// converted that it has taken fields out of, and a typed hook could not read those.
pub fn fill_missing(schema: &Value, value: &mut Value, filling: Filling) {
    match value {
        Value::Object(fields) => {
            let required = list_at(schema, "/required").iter().filter_map(Value::as_str);
            let is_plain = |default: &Value| default.is_string() || default.is_number() || default.is_boolean();
            let properties = schema["properties"].as_object().into_iter().flatten();
            let defaulted = properties.filter(|(name, own)| is_plain(&own["default"]) && !fields.contains_key(*name));
            for name in Vec::from_iter(required.chain(defaulted.map(|(name, _)| &**name))) {
                if let Some(own) = field_schema(schema, name).filter(|_| fields.get(name).is_none_or(Value::is_null)) {
                    let usual = placeholder(own);
                    fields.insert(name.into(), if filling == Filling::Usual { usual } else { other_than(usual, own) });
                }
            }
            for (name, field) in fields {
                field_schema(schema, name).into_iter().for_each(|own| fill_missing(own, field, filling));
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| fill_missing(&schema["items"], item, filling)),
        _ => {}
    }
}

fn other_than(usual: Value, schema: &Value) -> Value {
    match usual {
        _ if schema["enum"].is_array() => {
            list_at(schema, "/enum").iter().find(|it| **it != usual).cloned().unwrap_or(usual)
        }
        Value::String(_) if schema["format"] == "date-time" => json!("1971-01-01T00:00:00Z"),
        Value::String(text) => json!(text + "1"),
        Value::Bool(flag) => json!(!flag),
        Value::Number(number) => json!(number.as_f64().map(|it| (it as i64).saturating_add(1))),
        other => other,
    }
}

fn placeholder(schema: &Value) -> Value {
    let given = [&schema["default"], &schema["enum"][0], &schema["minimum"]].into_iter().find(|it| !it.is_null());
    match (given, types(schema).first().copied()) {
        (Some(Value::Number(minimum)), Some("integer")) => json!(minimum.as_f64().map(|it| it.ceil() as i64)),
        (Some(given), _) => given.clone(),
        (_, Some("string")) if schema["format"] == "date-time" => json!("1970-01-01T00:00:00Z"),
        (_, Some("string")) => json!(""),
        (_, Some("integer" | "number")) => json!(0),
        (_, Some("boolean")) => json!(false),
        (_, Some("array")) => json!([]),
        _ => json!({}),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schema() -> Value {
        let port =
            json!({ "type": "object", "required": ["number"], "properties": { "number": { "type": "integer" } } });
        let spec = json!({ "type": "object", "required": ["mode"], "properties": {
            "mode": { "type": "string", "enum": ["Fast", "Safe"] },
            "ports": { "type": "array", "items": port },
            "extra": { "type": "object", "x-kubernetes-preserve-unknown-fields": true },
        } });
        json!({ "type": "object", "required": ["spec"], "properties": { "spec": spec } })
    }

    #[test]
    fn what_has_no_place_is_pruned_and_a_wrong_type_is_named() {
        let spec = json!({ "old": 1, "mode": null, "ports": [{ "number": 1, "old": 1 }], "extra": { "any": 1 } });
        let mut object = json!({ "kind": "App", "metadata": { "name": "a" }, "spec": spec });
        prune(&schema(), &mut object).unwrap();
        let spec = json!({ "ports": [{ "number": 1 }], "extra": { "any": 1 } });
        assert_eq!(object, json!({ "kind": "App", "metadata": { "name": "a" }, "spec": spec }));
        let refusal = prune(&schema(), &mut json!({ "spec": { "ports": [{ "number": "80" }] } }));
        assert_eq!(refusal, Err("spec.ports[0].number must be of type integer".into()));
    }

    #[test]
    fn required_fields_are_filled_in_at_any_depth() {
        let (mut bare, mut partial) = (json!({}), json!({ "spec": { "mode": "Safe", "ports": [{}] } }));
        [&mut bare, &mut partial].into_iter().for_each(|object| fill_missing(&schema(), object, Filling::Usual));
        assert_eq!(bare, json!({ "spec": { "mode": "Fast" } }));
        assert_eq!(partial, json!({ "spec": { "mode": "Safe", "ports": [{ "number": 0 }] } }));
    }
}
