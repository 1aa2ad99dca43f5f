//! Defaults and validation for structural OpenAPI v3 schemas, the kind that CRDs carry.
//!
//! `pattern`, `format`, CEL rules and the logical junctors are left to the API server.

pub mod crd;

use serde_json::{Map, Value};

use crate::{object::list_at, problem::truncate};

/// Whether a schema keeps fields that it does not list.
pub fn preserves_unknown(schema: &Value) -> bool {
    schema["x-kubernetes-preserve-unknown-fields"] == true || schema["additionalProperties"] == true
}

/// The schema of an object's field: its own, or the one for all values of a map.
pub fn field_schema<'a>(schema: &'a Value, field: &str) -> Option<&'a Value> {
    schema["properties"].get(field).or(schema.get("additionalProperties").filter(|values| values.is_object()))
}

/// Does what the API server does before it validates: drops nulls that are not nullable, and fills in defaults.
pub fn apply_defaults(schema: &Value, value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|name, field| !field.is_null() || field_schema(schema, name).is_none_or(is_nullable));
            for (name, property) in schema["properties"].as_object().into_iter().flatten() {
                if let Some(default) = property.get("default").filter(|default| !default.is_null()) {
                    fields.entry(name).or_insert_with(|| default.clone());
                }
            }
            for (name, field) in fields {
                if let Some(schema) = field_schema(schema, name) {
                    apply_defaults(schema, field);
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| apply_defaults(&schema["items"], item)),
        _ => {}
    }
}

/// Checks a value. The error names the first few faults, each by its path below `root`.
pub fn validate(schema: &Value, value: &Value, root: &str) -> Result<(), String> {
    let mut faults = Faults::default();
    faults.check(schema, value, root);
    faults.into_result()
}

/// Checks a whole Kubernetes object, whose `apiVersion`, `kind` and `metadata` need no schema.
pub fn validate_resource(schema: &Value, object: &Value) -> Result<(), String> {
    let mut faults = Faults::default();
    match object.as_object() {
        Some(fields) => faults.check_fields(schema, fields, "", true),
        None => faults.add("", "must be an object"),
    }
    faults.into_result()
}

fn types(schema: &Value) -> Vec<&str> {
    match &schema["type"] {
        _ if schema["x-kubernetes-int-or-string"] == true => vec!["integer", "string"],
        Value::String(name) => vec![name],
        _ => list_at(schema, "/type").iter().filter_map(Value::as_str).collect(),
    }
}

fn is_nullable(schema: &Value) -> bool {
    schema["nullable"] == true || types(schema).contains(&"null")
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.as_f64().is_some_and(|number| number.fract() == 0.0) => "integer",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

fn below(path: &str, field: &str) -> String {
    if path.is_empty() { field.to_owned() } else { format!("{path}.{field}") }
}

#[derive(Default)]
struct Faults(Vec<String>);

impl Faults {
    fn add(&mut self, path: &str, fault: impl std::fmt::Display) {
        self.0.push(truncate(format!("{path} {fault}").trim_start(), 400));
    }

    fn into_result(self) -> Result<(), String> {
        const SHOWN: usize = 5;
        match self.0.len() {
            0 => Ok(()),
            1..=SHOWN => Err(self.0.join("; ")),
            all => Err(format!("{}; and {} more", self.0[..SHOWN].join("; "), all - SHOWN)),
        }
    }

    fn check(&mut self, schema: &Value, value: &Value, path: &str) {
        if value.is_null() && is_nullable(schema) {
            return;
        }
        let (wanted, actual) = (types(schema), type_of(value));
        if !(wanted.is_empty() || wanted.contains(&actual) || actual == "integer" && wanted.contains(&"number")) {
            let needs_quotes = wanted == ["string"] && (value.is_number() || value.is_boolean());
            let remedy = if needs_quotes { " (put it in quotes)" } else { "" };
            return self.add(path, format!("must be of type {}, not {actual}{remedy}", wanted.join(" or ")));
        }
        if let Some(allowed) = schema["enum"].as_array().filter(|allowed| !allowed.contains(value)) {
            let allowed: Vec<String> = allowed.iter().map(Value::to_string).collect();
            self.add(path, format!("must be one of {}", allowed.join(", ")));
        }
        match value {
            Value::Number(number) => self.check_range(schema, number.as_f64().unwrap_or_default(), path),
            Value::String(text) => self.check_size(schema, "Length", text.chars().count(), "characters", path),
            Value::Array(items) => {
                self.check_size(schema, "Items", items.len(), "items", path);
                for (index, item) in items.iter().enumerate() {
                    self.check(&schema["items"], item, &format!("{path}[{index}]"));
                }
            }
            Value::Object(fields) => {
                self.check_fields(schema, fields, path, schema["x-kubernetes-embedded-resource"] == true);
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    fn check_fields(&mut self, schema: &Value, fields: &Map<String, Value>, path: &str, is_resource: bool) {
        self.check_size(schema, "Properties", fields.len(), "entries", path);
        for name in list_at(schema, "/required").iter().filter_map(Value::as_str) {
            if !fields.contains_key(name) {
                self.add(&below(path, name), "is required");
            }
        }
        let is_open = preserves_unknown(schema) || (types(schema).is_empty() && schema.get("properties").is_none());
        for (name, field) in fields {
            if is_resource && matches!(name.as_str(), "apiVersion" | "kind" | "metadata") {
                continue;
            }
            match field_schema(schema, name) {
                Some(schema) => self.check(schema, field, &below(path, name)),
                None if is_open => {}
                None => {
                    let known = schema["properties"].as_object().into_iter().flat_map(Map::keys);
                    let known = known.map(String::as_str).collect::<Vec<_>>().join(", ");
                    let known = if known.is_empty() { "none" } else { &known };
                    self.add(&below(path, name), format!("is an unknown field (known: {known})"));
                }
            }
        }
    }

    fn check_range(&mut self, schema: &Value, number: f64, path: &str) {
        for (bound, exclusive, sign, inclusive_words, exclusive_words) in [
            ("minimum", "exclusiveMinimum", -1.0, "at least", "more than"),
            ("maximum", "exclusiveMaximum", 1.0, "at most", "less than"),
        ] {
            let Some(limit) = schema[bound].as_f64() else { continue };
            let excess = (number - limit) * sign;
            if schema[exclusive] == true && excess >= 0.0 {
                self.add(path, format!("must be {exclusive_words} {limit}"));
            } else if excess > 0.0 {
                self.add(path, format!("must be {inclusive_words} {limit}"));
            }
        }
    }

    fn check_size(&mut self, schema: &Value, keyword: &str, size: usize, unit: &str, path: &str) {
        let limit = |end: &str| schema[format!("{end}{keyword}")].as_u64();
        if let Some(least) = limit("min").filter(|&least| (size as u64) < least) {
            self.add(path, format!("must have at least {least} {unit}"));
        }
        if let Some(most) = limit("max").filter(|&most| size as u64 > most) {
            self.add(path, format!("must have at most {most} {unit}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn schema() -> Value {
        json!({"type": "object", "required": ["image"], "properties": {
            "image": {"type": "string", "minLength": 1},
            "replicas": {"type": "integer", "default": 1, "minimum": 0, "maximum": 10, "exclusiveMaximum": true},
            "port": {"x-kubernetes-int-or-string": true},
            "note": {"type": "string", "nullable": true},
            "env": {"type": "object", "additionalProperties": {"type": "string"}},
            "extra": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
            "steps": {"type": "array", "maxItems": 1, "items": {"type": "object", "properties": {
                "mode": {"type": "string", "enum": ["a", "b"], "default": "a"}}}},
        }})
    }

    #[test]
    fn defaults_replace_absent_and_null_fields_at_any_depth() {
        let mut value = json!({"replicas": null, "note": null, "env": null, "steps": [{}]});
        apply_defaults(&schema(), &mut value);
        assert_eq!(value, json!({"replicas": 1, "note": null, "steps": [{"mode": "a"}]}));
    }

    #[test]
    fn a_fitting_value_passes() {
        let value = json!({"image": "x", "replicas": 0, "port": "http", "note": null, "extra": {"any": [1]}});
        assert_eq!(validate(&schema(), &value, "spec"), Ok(()));
        let object = json!({"apiVersion": "a/v1", "kind": "A", "metadata": {"name": "a"}, "image": "x", "port": 80});
        assert_eq!(validate_resource(&schema(), &object), Ok(()));
    }

    #[test]
    fn each_fault_is_named_by_its_path() {
        assert_eq!(validate(&schema(), &json!({}), "spec").unwrap_err(), "spec.image is required");
        for (field, bad, fault) in [
            ("image", json!(""), "spec.image must have at least 1 characters"),
            ("image", json!(null), "spec.image must be of type string, not null"),
            ("replicas", json!(1.5), "spec.replicas must be of type integer, not number"),
            ("replicas", json!(-1), "spec.replicas must be at least 0"),
            ("replicas", json!(10), "spec.replicas must be less than 10"),
            ("port", json!(true), "spec.port must be of type integer or string, not boolean"),
            ("env", json!({"A": 1}), "spec.env.A must be of type string, not integer (put it in quotes)"),
            ("steps", json!([{"mode": "c"}]), r#"spec.steps[0].mode must be one of "a", "b""#),
            ("steps", json!([{"mod": "a"}]), "spec.steps[0].mod is an unknown field (known: mode)"),
            ("steps", json!([{}, {}]), "spec.steps must have at most 1 items"),
        ] {
            let mut value = json!({"image": "x"});
            value[field] = bad;
            assert_eq!(validate(&schema(), &value, "spec").unwrap_err(), fault);
        }
    }
}
