//! Turns what schemars derives into a structural schema, the subset of OpenAPI that Kubernetes takes: every node has
//! one type, and there are no references or alternatives. Where a type says more than that subset can, the schema
//! accepts more than the type does, and deserialising names the field at fault.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Map, Value, json};

type Node = Map<String, Value>;

pub(crate) const PRESERVE_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
const PLAIN_KEYWORDS: &str = "default description enum format maximum maxItems maxLength maxProperties minimum \
    minItems minLength minProperties multipleOf nullable pattern required";
const STRING_FORMATS: &str = "byte cidr date date-time duration email hostname ipv4 ipv6 mac password uri uuid";

pub(crate) fn structural<T: JsonSchema>() -> Value {
    let generator = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true).into_generator();
    convert(generator.into_root_schema_for::<T>().as_value()).into()
}

/// The marker covers only the level that it is on, so each level with known fields needs its own.
pub(crate) fn preserve_unknown_throughout(schema: &mut Value) {
    let Some(node) = schema.as_object_mut() else { return };
    if node.get("type") == Some(&json!("object")) && !node.contains_key("additionalProperties") {
        node.insert(PRESERVE_UNKNOWN.into(), true.into());
    }
    for (keyword, inner) in node {
        match (keyword.as_str(), inner) {
            ("properties", Value::Object(fields)) => fields.values_mut().for_each(preserve_unknown_throughout),
            ("items" | "additionalProperties", inner) => preserve_unknown_throughout(inner),
            _ => {}
        }
    }
}

fn convert(source: &Value) -> Node {
    let is_plain = |key: &str| key.starts_with("x-kubernetes-") || PLAIN_KEYWORDS.split(' ').any(|plain| plain == key);
    let keywords = source.as_object().into_iter().flatten().filter(|(key, value)| is_plain(key) && !value.is_null());
    let mut node: Node = keywords.map(|(key, value)| (key.clone(), value.clone())).collect();
    node.get_mut("default").into_iter().for_each(drop_nulls);
    if let Some(only) = source.get("const") {
        node.insert("enum".into(), json!([only]));
    }
    let types: Vec<_> = list(&source["type"]).filter_map(Value::as_str).chain(source["type"].as_str()).collect();
    if !types.is_empty() {
        let variants = types.into_iter().map(|name| Node::from_iter([("type".into(), name.into())]));
        absorb(&mut node, union(variants.collect()));
    }
    convert_members(source, &mut node);
    for part in list(&source["allOf"]) {
        absorb(&mut node, convert(part));
    }
    for keyword in ["anyOf", "oneOf"] {
        if let Some(variants) = source[keyword].as_array() {
            absorb(&mut node, convert_variants(variants));
        }
    }
    known_format(&mut node);
    complete(node, source["additionalProperties"] == false)
}

/// The server checks a default against the schema, in which not every `Option` can be marked as nullable.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

fn convert_variants(variants: &[Value]) -> Node {
    // Converted, a null variant would look like free JSON.
    let null = || Node::from_iter([("type".into(), "null".into())]);
    union(variants.iter().map(|variant| if variant["type"] == "null" { null() } else { convert(variant) }).collect())
}

fn convert_members(source: &Value, node: &mut Node) {
    if let Some(fields) = source["properties"].as_object() {
        let fields = fields.iter().map(|(name, field)| (name.clone(), Value::from(convert(field))));
        node.insert("properties".into(), fields.collect());
    }
    let by_pattern = source["patternProperties"].as_object().into_iter().flat_map(Map::values);
    let values: Vec<_> = by_pattern.chain(source.get("additionalProperties")).collect();
    let items = list(&source["prefixItems"]).chain(source.get("items")).collect();
    for (keyword, mut members) in [("additionalProperties", values), ("items", items)] {
        members.retain(|member| **member != false);
        if !members.is_empty() {
            node.insert(keyword.into(), union(members.into_iter().map(convert).collect()).into());
        }
    }
}

/// Marks what is left open as free JSON, which the server would otherwise refuse or prune.
fn complete(mut node: Node, closed: bool) -> Node {
    let free = match type_of(&node) {
        None => !node.contains_key(INT_OR_STRING),
        // The server takes known fields or a map, never both.
        Some("object") if node.contains_key("properties") => node.remove("additionalProperties").is_some(),
        Some("object") => !closed && !node.contains_key("additionalProperties"),
        Some("array") => {
            node.entry("items").or_insert_with(|| json!({ PRESERVE_UNKNOWN: true }));
            false
        }
        Some(_) => false,
    };
    if free {
        node.insert(PRESERVE_UNKNOWN.into(), true.into());
    }
    // A nullable enum would have to list null, which kubectl refuses. Unmarked, a null field is dropped as absent.
    if let Some(Value::Array(values)) = node.get_mut("enum") {
        values.retain(|value| !value.is_null());
        node.remove("nullable");
    }
    node
}

/// Kubernetes warns of formats that it does not know, so those go, and Rust's other integer types become bounds.
fn known_format(node: &mut Node) {
    let is_known = |format: &Value| STRING_FORMATS.split(' ').any(|known| format == known);
    if type_of(node) == Some("string") && !node.get("format").is_some_and(is_known) {
        node.remove("format");
    }
    if type_of(node) != Some("integer") {
        return;
    }
    let format = node.remove("format").unwrap_or_default();
    if format == "uint32" {
        node.entry("maximum").or_insert(u32::MAX.into());
    }
    let small = matches!(format.as_str(), Some("int8" | "uint8" | "int16" | "uint16" | "int32"));
    node.insert("format".into(), json!(if small { "int32" } else { "int64" }));
}

/// Adds what another schema says of the same value. What the node already says wins.
fn absorb(node: &mut Node, other: Node) {
    for (keyword, value) in other {
        match (keyword.as_str(), node.get_mut(&keyword), value) {
            ("properties", Some(Value::Object(fields)), Value::Object(more)) => fields.extend(more),
            ("required", Some(Value::Array(names)), Value::Array(more)) => extend_distinct(names, &more),
            (_, None, value) => drop(node.insert(keyword, value)),
            _ => {}
        }
    }
}

/// One node that accepts whatever any of the variants does.
fn union(mut variants: Vec<Node>) -> Node {
    let is_null = |variant: &Node| type_of(variant) == Some("null");
    let nullable = variants.iter().any(|variant| is_null(variant) || variant.contains_key("nullable"));
    variants.retain(|variant| !is_null(variant));
    let mut node = variants.into_iter().reduce(either).unwrap_or_else(|| complete(Node::new(), false));
    if nullable {
        node.insert("nullable".into(), true.into());
    }
    node
}

fn either(a: Node, mut b: Node) -> Node {
    if type_of(&a) != type_of(&b) || a.contains_key(INT_OR_STRING) != b.contains_key(INT_OR_STRING) {
        let fits =
            |node: &Node| matches!(type_of(node), Some("integer" | "string")) || node.contains_key(INT_OR_STRING);
        let marker = if fits(&a) && fits(&b) { INT_OR_STRING } else { PRESERVE_UNKNOWN };
        return Node::from_iter([(marker.into(), true.into())]);
    }
    let open = |node: &Node| node.contains_key(PRESERVE_UNKNOWN) || node.contains_key("additionalProperties");
    let any_open = open(&a) || open(&b);
    let mut node = Node::new();
    for (keyword, ours) in a {
        let merged = match (keyword.as_str(), ours, b.remove(&keyword)) {
            (_, ours, Some(theirs)) if ours == theirs => ours,
            ("properties", Value::Object(ours), Some(Value::Object(theirs))) => either_fields(ours, theirs).into(),
            ("properties", ours, None) => ours,
            ("items" | "additionalProperties", Value::Object(ours), Some(Value::Object(theirs))) => {
                union(vec![ours, theirs]).into()
            }
            ("enum", Value::Array(mut ours), Some(Value::Array(theirs))) => {
                extend_distinct(&mut ours, &theirs);
                ours.into()
            }
            ("required", Value::Array(mut ours), Some(Value::Array(theirs))) => {
                ours.retain(|name| theirs.contains(name));
                if ours.is_empty() {
                    continue;
                }
                ours.into()
            }
            _ => continue,
        };
        node.insert(keyword, merged);
    }
    node.extend(b.remove_entry("properties"));
    if any_open && !open(&node) {
        node.insert(PRESERVE_UNKNOWN.into(), true.into());
    }
    node
}

/// A default would put one variant's field into the others' objects, so defaults are left to serde.
fn either_fields(mut ours: Node, theirs: Node) -> Node {
    for (name, field) in theirs {
        let field = match (ours.remove(&name), field) {
            (Some(Value::Object(a)), Value::Object(b)) => union(vec![a, b]).into(),
            (_, field) => field,
        };
        ours.insert(name, field);
    }
    for field in ours.values_mut().filter_map(Value::as_object_mut) {
        field.remove("default");
    }
    ours
}

fn extend_distinct(values: &mut Vec<Value>, more: &[Value]) {
    for value in more {
        if !values.contains(value) {
            values.push(value.clone());
        }
    }
}

fn type_of(node: &Node) -> Option<&str> {
    node.get("type")?.as_str()
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
