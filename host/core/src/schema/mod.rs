//! Defaults and validation for OpenAPI v3 schemas, the kind that CRDs carry. CEL rules are left to the API server.
//!
//! A JSON Schema library does the validation. [`dialect`] translates a schema for it, and [`structure`] adds the rules
//! of Kubernetes that JSON Schema cannot express.

mod budget;
pub mod crd;
mod dialect;
mod faults;
mod formats;
mod pattern;
pub mod pruning;
mod structure;
#[cfg(test)]
mod tests;

use boon::{Compiler, Draft, Schemas, SchemeUrlLoader};
use budget::Budget;
use faults::Faults;
use serde_json::Value;
use structure::Root;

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
    check(schema, value, root, Root::Value)
}

/// Checks a whole Kubernetes object, whose `apiVersion`, `kind` and `metadata` need no schema.
pub fn validate_resource(schema: &Value, object: &Value) -> Result<(), String> {
    if !object.is_object() {
        return Err("must be an object".into());
    }
    check(schema, object, "", Root::Resource)
}

fn check(schema: &Value, value: &Value, path: &str, root: Root) -> Result<(), String> {
    match find_faults(schema, value, path, root) {
        Ok(faults) => faults.into_result(),
        Err(cause) => {
            let subject = if path.is_empty() { "the object" } else { path };
            Err(truncate(&format!("{subject} cannot be checked: {cause}"), faults::MAX_BYTES))
        }
    }
}

/// Fails if the schema itself is at fault.
fn find_faults(schema: &Value, value: &Value, path: &str, root: Root) -> Result<Faults, String> {
    // Under this host name the library skips the metaschema check, for which it would compile five drafts and keep
    // them in memory for good. Nothing is fetched: the loader is empty, and a translated schema has no `$ref`.
    const LOCATION: &str = "https://json-schema.org/rehook";
    let mut budget = Budget::default();
    let translated = dialect::translate(schema, value, &mut budget)?;

    let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
    compiler.use_loader(Box::new(SchemeUrlLoader::new()));
    compiler.set_default_draft(Draft::V2020_12);
    compiler.enable_format_assertions();
    formats::register(&mut compiler);
    compiler.add_resource(LOCATION, translated.schema).map_err(|error| format!("{error:#}"))?;
    let compiled = compiler.compile(LOCATION, &mut schemas).map_err(|error| format!("{error:#}"))?;

    let mut faults = structure::check(schema, value, path, root, &mut budget)?;
    if let Err(error) = schemas.validate(value, compiled) {
        faults.add_all(&error, &faults::Subject { value, path, patterns: &translated.patterns });
    }
    Ok(faults)
}

/// The part of `document` that a schema's `$ref` names, if it has one.
fn referent<'a>(document: &'a Value, schema: &Value) -> Result<Option<&'a Value>, String> {
    let Some(reference) = schema["$ref"].as_str() else { return Ok(None) };
    let found = reference.strip_prefix('#').and_then(|pointer| document.pointer(pointer));
    found.map(Some).ok_or_else(|| format!("the $ref {reference} names no part of this schema"))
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
