//! Makes a schema structural. Where v1 cannot say what the old schema said, the new one accepts more, not less.

use std::{borrow::Cow, collections::BTreeSet};

use rehook_sdk::prelude::*;

use super::{
    Node, junctors,
    keywords::{self, EMBEDDED, INT_OR_STRING, MAP_TYPE, PRESERVE_UNKNOWN},
};
use crate::resource::{items, text};

const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];
/// References can multiply a schema's size without bound. Past this many, the rest become free JSON.
const MOST_REFERENCES: usize = 1000;
/// Keeps inlined references within the nesting that JSON parsers take.
const DEEPEST_REFERENCE: usize = 12;

pub fn structural(source: &Value, keeps_unknown: bool, has_status: bool) -> Value {
    let mut source = Inliner { root: source, open: Vec::new(), budget: MOST_REFERENCES }.inline(source);
    source["type"] = json!("object");
    let mut root = convert(&source, keeps_unknown, true);
    for keyword in ["default", "nullable", EMBEDDED] {
        root.remove(keyword);
    }
    // The server validates a status on its own, which these would make unsound.
    if has_status {
        for keyword in ["allOf", "anyOf", "oneOf", "not", "enum", "maxProperties", "minProperties", MAP_TYPE] {
            root.remove(keyword);
        }
    }
    let mut root = Value::Object(root);
    if let Some(metadata) = root.pointer_mut("/properties/metadata") {
        let names = ["name", "generateName"].into_iter().filter(|name| metadata["properties"][name].is_object());
        let names: Node = names.map(|name| (name.into(), string(&metadata["properties"][name]))).collect();
        *metadata = if names.is_empty() {
            json!({ "type": "object" })
        } else {
            json!({ "type": "object", "properties": names })
        };
    }
    root
}

/// Any JSON at all.
pub fn free() -> Value {
    json!({ "nullable": true, PRESERVE_UNKNOWN: true })
}

/// Replaces each local `$ref` with its target. One that is recursive or leads elsewhere says nothing.
struct Inliner<'a> {
    root: &'a Value,
    open: Vec<&'a str>,
    budget: usize,
}

impl<'a> Inliner<'a> {
    fn inline(&mut self, source: &'a Value) -> Value {
        let reference = text(&source["$ref"]);
        let may_follow = self.budget > 0 && self.open.len() < DEEPEST_REFERENCE && !self.open.contains(&reference);
        let mut node = json!({});
        if let Some(target) =
            reference.strip_prefix('#').and_then(|path| self.root.pointer(path)).filter(|_| may_follow)
        {
            self.budget -= 1;
            self.open.push(reference);
            node = self.inline(target);
            self.open.pop();
        }
        for (keyword, value) in source.as_object().into_iter().flatten() {
            node[keyword] = match (keyword.as_str(), value) {
                ("definitions" | "$defs", _) | (_, Value::Null) => continue,
                ("properties", Value::Object(fields)) => {
                    fields.iter().map(|(name, field)| (name.clone(), self.inline(field))).collect()
                }
                ("items" | "additionalProperties" | "not", Value::Object(_)) => self.inline(value),
                ("allOf" | "anyOf" | "oneOf", Value::Array(all)) => all.iter().map(|it| self.inline(it)).collect(),
                _ => value.clone(),
            };
        }
        node
    }
}

fn convert(source: &Value, keeps_unknown: bool, is_root: bool) -> Node {
    let source = &*with_common_structure(source);
    let mut node = keywords::checks(source);
    node.extend(keywords::remarks(source));
    let is_embedded = source[EMBEDDED] == true;
    let mut types = if is_root || is_embedded { BTreeSet::from(["object"]) } else { types_of(source) };
    if types.remove("null") {
        node.insert("nullable".into(), true.into());
    }
    match types.into_iter().collect::<Vec<_>>()[..] {
        ["integer", "string"] => node.extend([(INT_OR_STRING.into(), true.into())]),
        ["integer", "number"] => node.extend([("type".into(), "number".into())]),
        [only] if TYPES.contains(&only) => node.extend([("type".into(), only.into())]),
        // A schema that was pruned had this marker already, and said for itself whether it took a null.
        _ if source[PRESERVE_UNKNOWN] == true => node.extend([(PRESERVE_UNKNOWN.into(), true.into())]),
        _ => node.extend([(PRESERVE_UNKNOWN.into(), true.into()), ("nullable".into(), true.into())]),
    }

    let (type_, is_untyped) = (node.get("type").cloned().unwrap_or_default(), node.contains_key(PRESERVE_UNKNOWN));
    if type_ == "object" || is_untyped {
        add_fields(&mut node, source, keeps_unknown, is_root || is_embedded);
    }
    if type_ == "array" || (is_untyped && source["items"].is_object()) {
        // A list of schemas, one for each position, reads as a schema that says nothing.
        let item = Value::Object(convert(&source["items"], keeps_unknown, false));
        if type_ == "array" {
            node.extend(keywords::list_topology(source, &item));
        }
        node.insert("items".into(), item);
    }
    if type_ == "object" && matches!(text(&source[MAP_TYPE]), "atomic" | "granular") {
        node.insert(MAP_TYPE.into(), source[MAP_TYPE].clone());
    }
    if is_embedded {
        node.insert(EMBEDDED.into(), true.into());
    }
    junctors::add(&mut node, source);
    if is_root || is_embedded {
        type_standard_fields(&mut node);
    }
    node
}

/// What every branch of an `allOf` says of structure holds for the node itself.
fn with_common_structure(source: &Value) -> Cow<'_, Value> {
    let mut merged = Cow::Borrowed(source);
    for branch in items(&source["allOf"]).iter().map(with_common_structure) {
        for keyword in ["type", "items", "additionalProperties", "nullable", INT_OR_STRING] {
            if merged[keyword].is_null() && !branch[keyword].is_null() {
                merged.to_mut()[keyword] = branch[keyword].clone();
            }
        }
        for (name, field) in branch["properties"].as_object().into_iter().flatten() {
            let fields = &mut merged.to_mut()["properties"];
            if (fields.is_object() || fields.is_null()) && fields[name].is_null() {
                fields[name] = field.clone();
            }
        }
    }
    merged
}

/// The types that a value may have. Empty if it may have any.
fn types_of(source: &Value) -> BTreeSet<&str> {
    if source[INT_OR_STRING] == true || source["format"] == "int-or-string" {
        return ["integer", "string"].into();
    }
    let stated = items(&source["type"]).iter().chain([&source["type"]]).map(text).filter(|name| !name.is_empty());
    let stated: BTreeSet<_> = stated.collect();
    if !stated.is_empty() || source[PRESERVE_UNKNOWN] == true {
        return stated;
    }
    let branches: Vec<_> = items(&source["anyOf"]).iter().chain(items(&source["oneOf"])).map(types_of).collect();
    if !branches.is_empty() {
        let is_open = branches.iter().any(BTreeSet::is_empty);
        return if is_open { BTreeSet::new() } else { branches.into_iter().flatten().collect() };
    }
    let hints = [("properties", "object"), ("additionalProperties", "object"), ("items", "array")];
    hints.into_iter().filter(|(keyword, _)| !source[keyword].is_null()).map(|(_, type_)| type_).collect()
}

fn add_fields(node: &mut Node, source: &Value, keeps_unknown: bool, is_resource: bool) {
    let inner = |source| Value::Object(convert(source, keeps_unknown, false));
    let fields = source["properties"].as_object().into_iter().flatten();
    let fields: Node = fields.map(|(name, field)| (name.clone(), inner(field))).collect();
    let (others, has_patterns) = (&source["additionalProperties"], source["patternProperties"].is_object());

    let is_map = others.is_object() && fields.is_empty() && !has_patterns && !is_resource;
    let takes_others = others.is_object() || others == true || has_patterns || (keeps_unknown && others != false);
    if is_map {
        node.insert("additionalProperties".into(), inner(others));
    }
    // The marker covers only its own level, so each level needs one.
    if (takes_others && !is_map) || source[PRESERVE_UNKNOWN] == true || (is_resource && fields.is_empty()) {
        node.insert(PRESERVE_UNKNOWN.into(), true.into());
    }
    if !fields.is_empty() {
        node.insert("properties".into(), fields.into());
    }
}

/// The fields that every resource has must be of their real types.
fn type_standard_fields(resource: &mut Node) {
    for (name, field) in resource.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten() {
        match name.as_str() {
            "apiVersion" | "kind" if field["type"] != "string" => *field = string(field),
            "metadata" if field["type"] != "object" => *field = json!({ "type": "object", PRESERVE_UNKNOWN: true }),
            _ => {}
        }
    }
}

fn string(field: &Value) -> Value {
    let mut node = Value::Object(keywords::checks(field));
    node["type"] = json!("string");
    node
}
