//! The schema keywords that v1 takes, and what it demands of each.

use rehook_sdk::prelude::*;

use super::Node;
use crate::resource::{items, text};

pub const PRESERVE_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
pub const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
pub const EMBEDDED: &str = "x-kubernetes-embedded-resource";
pub const MAP_TYPE: &str = "x-kubernetes-map-type";
const LIST_TYPE: &str = "x-kubernetes-list-type";
const LIST_KEYS: &str = "x-kubernetes-list-map-keys";

/// The keywords that check a value, which may also appear inside a junctor.
pub fn checks(source: &Value) -> Node {
    let mut node = Node::new();
    for (keyword, value) in source.as_object().into_iter().flatten() {
        let fits = match keyword.as_str() {
            "maximum" | "minimum" | "multipleOf" => value.is_number(),
            "maxLength" | "minLength" | "maxItems" | "minItems" | "maxProperties" | "minProperties" => value.is_u64(),
            "exclusiveMaximum" | "exclusiveMinimum" => value == true,
            "format" => value.is_string() && value != "int-or-string",
            "pattern" => value.as_str().is_some_and(is_re2),
            "enum" => !items(value).is_empty(),
            "required" => !items(value).is_empty() && items(value).iter().all(Value::is_string),
            _ => false,
        };
        if fits {
            node.insert(keyword.clone(), value.clone());
        }
    }
    // Later drafts of JSON Schema spell these differently.
    for (exclusive, bound) in [("exclusiveMaximum", "maximum"), ("exclusiveMinimum", "minimum")] {
        if source[exclusive].is_number() {
            node.extend([(bound.into(), source[exclusive].clone()), (exclusive.into(), true.into())]);
        }
    }
    if !source["const"].is_null() {
        node.insert("enum".into(), json!([source["const"]]));
    }
    node
}

/// The keywords that stand on their own, but may not appear inside a junctor.
pub fn remarks(source: &Value) -> Node {
    let fits = |keyword: &str, value: &Value| match keyword {
        "description" | "title" => value.is_string(),
        "default" | "example" => !value.is_null(),
        "nullable" => value == true,
        "x-kubernetes-validations" => value.is_array(),
        _ => false,
    };
    let entries = source.as_object().into_iter().flatten().filter(|(keyword, value)| fits(keyword, value));
    let mut node: Node = entries.map(|(keyword, value)| (keyword.clone(), value.clone())).collect();
    if source["externalDocs"].is_object() {
        node.insert("externalDocs".into(), super::pick(&source["externalDocs"], &["description", "url"]));
    }
    node
}

/// How a list with these items merges, if the server would accept what the source says of that.
pub fn list_topology(source: &Value, item: &Value) -> Node {
    let is_scalar = |node: &Value| !matches!(text(&node["type"]), "object" | "array") && node["nullable"] != true;
    let is_key = |key: &Value| {
        let field = &item["properties"][text(key)];
        field.is_object() && is_scalar(field) && (items(&item["required"]).contains(key) || !field["default"].is_null())
    };
    let keys = items(&source[LIST_KEYS]);
    let kept: &[&str] = match text(&source[LIST_TYPE]) {
        "atomic" => &[LIST_TYPE],
        _ if item["nullable"] == true => &[],
        "set" if is_scalar(item) || item[MAP_TYPE] == "atomic" => &[LIST_TYPE],
        "map" if item["type"] == "object" && !keys.is_empty() && keys.iter().all(is_key) => &[LIST_TYPE, LIST_KEYS],
        _ => &[],
    };
    kept.iter().map(|keyword| ((*keyword).into(), source[keyword].clone())).collect()
}

/// False for the constructs of other dialects that the server's regular expressions lack.
fn is_re2(pattern: &str) -> bool {
    let mut rest = pattern.chars();
    while let Some(character) = rest.next() {
        let is_foreign = match character {
            '\\' => rest.next().is_some_and(|escaped| "123456789ceGhHkKRuXZ".contains(escaped)),
            '(' => ["?=", "?!", "?<=", "?<!", "?>", "?#"].iter().any(|start| rest.as_str().starts_with(start)),
            _ => false,
        };
        if is_foreign {
            return false;
        }
    }
    true
}
