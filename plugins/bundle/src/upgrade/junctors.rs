//! `allOf`, `anyOf`, `oneOf` and `not`. In v1 they may only check values, of fields that are declared outside them.

use rehook_sdk::prelude::*;

use super::{
    Node,
    keywords::{self, PRESERVE_UNKNOWN},
    schema::free,
};
use crate::resource::items;

/// Keywords that reject no value.
const HARMLESS: [&str; 7] = ["description", "title", "default", "example", "externalDocs", "id", "$schema"];

/// A branch in the form that v1 takes.
struct Branch {
    checks: Node,
    /// If not, it accepts more than its source did.
    is_exact: bool,
}

/// Adds the source's junctors to its converted node.
pub fn add(node: &mut Node, source: &Value) {
    let junctors = junctors(source, node).checks;
    node.extend(junctors);
}

fn junctors(source: &Value, outer: &mut Node) -> Branch {
    let (mut checks, mut is_exact) = (Node::new(), true);
    for keyword in ["allOf", "anyOf", "oneOf"] {
        let branches: Vec<_> = items(&source[keyword]).iter().map(|it| branch(it, outer)).collect();
        let all_exact = branches.iter().all(|branch| branch.is_exact);
        is_exact &= all_exact;
        // Looser branches may overlap, and `oneOf` would then refuse a value that it took before.
        let keyword = if keyword == "oneOf" && !all_exact { "anyOf" } else { keyword };
        let mut branches: Vec<_> = branches.into_iter().map(|branch| branch.checks).collect();
        if keyword == "allOf" {
            branches.retain(|branch| !branch.is_empty());
        }
        let takes_anything = branches.is_empty() || (keyword == "anyOf" && branches.iter().any(Node::is_empty));
        if !takes_anything {
            checks.entry(keyword).or_insert(json!(branches));
        }
    }
    if source["not"].is_object() {
        let negated = branch(&source["not"], outer);
        is_exact &= negated.is_exact;
        if negated.is_exact {
            checks.insert("not".into(), negated.checks.into());
        }
    }
    Branch { checks, is_exact }
}

/// Converts a branch, and declares on `outer` the fields and items that only the branch names.
fn branch(source: &Value, outer: &mut Node) -> Branch {
    let Branch { mut checks, mut is_exact } = junctors(source, outer);
    checks.extend(keywords::checks(source));
    let is_untyped = !outer.contains_key("type") && outer.contains_key(PRESERVE_UNKNOWN);
    let may_be = |type_: &str| is_untyped || outer.get("type").is_some_and(|own| own == type_);
    let (has_fields, has_items) = (may_be("object") && !outer.contains_key("additionalProperties"), may_be("array"));
    let mut descend = |source: &Value, declared: &mut Value| {
        let inner = declared.as_object_mut().map(|declared| branch(source, declared));
        is_exact &= inner.as_ref().is_some_and(|inner| inner.is_exact);
        inner.map(|inner| inner.checks).filter(|checks| !checks.is_empty())
    };

    let mut lost = false;
    for (keyword, value) in source.as_object().into_iter().flatten() {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(fields)) if has_fields => {
                lost |= fields.contains_key("metadata");
                for (name, field) in fields.iter().filter(|(name, _)| *name != "metadata") {
                    let declared = &mut outer.entry("properties").or_insert(json!({}))[name];
                    if declared.is_null() {
                        *declared = free();
                    }
                    if let Some(inner) = descend(field, declared) {
                        checks.entry("properties").or_insert(json!({}))[name] = inner.into();
                    }
                }
            }
            ("items", Value::Object(_)) if has_items => {
                let inner = descend(value, outer.entry("items").or_insert_with(free));
                checks.extend(inner.map(|inner| ("items".into(), inner.into())));
            }
            ("type", _) => lost |= outer.get("type") != Some(value),
            ("allOf" | "anyOf" | "oneOf" | "not" | "const", _) => {}
            (other, _) => lost |= !checks.contains_key(other) && !HARMLESS.contains(&other),
        }
    }
    Branch { checks, is_exact: is_exact && !lost }
}
