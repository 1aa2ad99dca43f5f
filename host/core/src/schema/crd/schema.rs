//! Compares two structural schemas, and builds the one that accepts and keeps what either does.

use serde_json::{Map, Value, json};

use super::Changes;
use crate::{
    object::{list_at, readiness::is_unobserved, text_at},
    problem::truncate,
    schema::{field_schema, preserves_unknown},
};

const PRESERVES: &str = "x-kubernetes-preserve-unknown-fields";

/// Which values of a keyword accept more than others.
#[derive(Clone, Copy)]
enum Wider {
    Lower,
    Higher,
    WhenSet,
    WhenUnset,
    MoreEntries,
    FewerEntries,
    /// It says how values merge, so every change alters what an apply does. This value is the same as none.
    Never(&'static str),
}

const KEYWORDS: &[(&str, Wider)] = &[
    ("minimum", Wider::Lower),
    ("minLength", Wider::Lower),
    ("minItems", Wider::Lower),
    ("minProperties", Wider::Lower),
    ("maximum", Wider::Higher),
    ("maxLength", Wider::Higher),
    ("maxItems", Wider::Higher),
    ("maxProperties", Wider::Higher),
    ("nullable", Wider::WhenSet),
    ("exclusiveMinimum", Wider::WhenUnset),
    ("exclusiveMaximum", Wider::WhenUnset),
    ("multipleOf", Wider::WhenUnset),
    ("pattern", Wider::WhenUnset),
    ("format", Wider::WhenUnset),
    ("allOf", Wider::WhenUnset),
    ("anyOf", Wider::WhenUnset),
    ("oneOf", Wider::WhenUnset),
    ("not", Wider::WhenUnset),
    ("enum", Wider::MoreEntries),
    ("x-kubernetes-validations", Wider::FewerEntries),
    ("x-kubernetes-list-type", Wider::Never("atomic")),
    ("x-kubernetes-list-map-keys", Wider::Never("")),
    ("x-kubernetes-map-type", Wider::Never("granular")),
    ("x-kubernetes-embedded-resource", Wider::Never("")),
];

pub(super) fn merge(old: &Value, new: &Value, subject: &str, changes: &mut Changes) -> Value {
    Walk { subject, changes }.node(old, new, "")
}

struct Walk<'a> {
    subject: &'a str,
    changes: &'a mut Changes,
}

impl Walk<'_> {
    fn line(&self, path: &str, what: &str) -> String {
        let field = path.strip_prefix('.').unwrap_or("the object");
        truncate(&format!("{}: {field} {what}", self.subject), 400)
    }

    fn adds(&mut self, path: &str, what: &str) {
        self.changes.additive.push(self.line(path, what));
    }

    fn destroys(&mut self, path: &str, what: &str) {
        self.changes.destructive.push(self.line(path, what));
    }

    fn prunes(&mut self, path: &str, what: &str) {
        self.destroys(path, what);
        self.changes.pruning.push(self.line(path, what));
    }

    fn node(&mut self, old: &Value, new: &Value, path: &str) -> Value {
        let harms = self.changes.harms();
        let (before, after) = (type_of(old), type_of(new));
        let retyped = format!("changes its type from {before} to {after}");
        match (before, after) {
            _ if before == after => {}
            (_, "any") | ("integer", "number") | ("integer" | "string", "int-or-string") => self.adds(path, &retyped),
            ("any", _) => {
                self.destroys(path, &format!("held any value, and now must be of type {after}"));
                return old.clone();
            }
            _ => {
                self.changes.stranding.push(self.line(path, &retyped));
                return old.clone();
            }
        }
        let is_only_unobserved = |schema: &Value| schema["default"].is_null() || is_unobserved(&schema["default"]);
        let is_harmless = path == ".status" && is_only_unobserved(old) && is_only_unobserved(new);
        if !same(&old["default"], &new["default"]) && !is_harmless {
            self.destroys(
                path,
                &format!("changes its default from {} to {}", shown(&old["default"]), shown(&new["default"])),
            );
        }
        let mut merged = old.as_object().cloned().unwrap_or_default();
        self.keywords(old, new, path, &mut merged);
        self.required(old, new, path, &mut merged);
        self.fields(old, new, path, &mut merged);
        if old["items"].is_object() && new["items"].is_object() {
            merged.insert("items".into(), self.node(&old["items"], &new["items"], &format!("{path}[]")));
        }
        match self.changes.harms() == harms {
            true => new.clone(),
            false if before == after => merged.into(),
            false => old.clone(),
        }
    }

    fn keywords(&mut self, old: &Value, new: &Value, path: &str, merged: &mut Map<String, Value>) {
        for &(keyword, wider) in KEYWORDS {
            let (before, after) = (wider.meaning(&old[keyword]), wider.meaning(&new[keyword]));
            let (widens, narrows) = (!wider.covers(before, after), !wider.covers(after, before));
            let what = format!("changes its {keyword} from {} to {}", shown(before), shown(after));
            if narrows {
                self.destroys(path, &what);
                if let (Wider::MoreEntries, Some(Value::Array(entries))) = (wider, merged.get_mut(keyword)) {
                    entries.extend(list_at(after, "").iter().filter(|entry| !has(before, entry)).cloned());
                }
            } else if widens {
                self.adds(path, &what);
                set(merged, keyword, after.clone());
            }
        }
    }

    fn required(&mut self, old: &Value, new: &Value, path: &str, merged: &mut Map<String, Value>) {
        let field = |name: &Value| format!("{path}.{}", name.as_str().unwrap_or_default());
        for name in list_at(new, "/required").iter().filter(|name| !has(&old["required"], name)) {
            self.destroys(&field(name), "is newly required");
        }
        let mut kept = Vec::new();
        for name in list_at(old, "/required") {
            if has(&new["required"], name) {
                kept.push(name.clone());
            } else if field_schema(new, name.as_str().unwrap_or_default()).is_some() {
                self.adds(&field(name), "is no longer required");
            }
        }
        set(merged, "required", if kept.is_empty() { Value::Null } else { kept.into() });
    }

    fn fields(&mut self, old: &Value, new: &Value, path: &str, merged: &mut Map<String, Value>) {
        let anything = json!({ PRESERVES: true });
        let properties = |schema: &Value| schema["properties"].as_object().cloned().unwrap_or_default();
        let (old_values, new_values) = (&old["additionalProperties"], &new["additionalProperties"]);
        // The server keeps these whether or not a schema lists them.
        let is_implied = |name: &str| path.is_empty() && matches!(name, "apiVersion" | "kind" | "metadata");
        let mut kept = properties(old);
        for (name, before) in &mut kept {
            let path = format!("{path}.{name}");
            match field_schema(new, name) {
                Some(after) => *before = self.node(before, after, &path),
                None if is_implied(name) => {}
                None if preserves_unknown(new) => drop(self.node(before, &anything, &path)),
                None => self.prunes(&path, "is removed"),
            }
        }
        for (name, after) in properties(new).into_iter().filter(|(name, _)| old["properties"].get(name).is_none()) {
            let path = format!("{path}.{name}");
            if is_implied(&name) {
            } else if let Some(before) = field_schema(old, &name).or(preserves_unknown(old).then_some(&anything)) {
                self.node(before, &after, &path);
            } else {
                self.adds(&path, "is new");
                kept.insert(name, after);
            }
        }
        if !kept.is_empty() {
            merged.insert("properties".into(), kept.into());
        }

        let values = format!("{path}.*");
        if old_values.is_object() && new_values.is_object() {
            merged.insert("additionalProperties".into(), self.node(old_values, new_values, &values));
        } else if preserves_unknown(old) && new_values.is_object() {
            self.node(&anything, new_values, &values);
        } else if (old_values.is_object() || preserves_unknown(old)) && !preserves_unknown(new) {
            self.prunes(path, "loses the fields that the schema does not list");
        } else if !old_values.is_object() && !preserves_unknown(old) && preserves_unknown(new) {
            self.adds(path, "keeps the fields that the schema does not list");
            merged.insert(PRESERVES.into(), true.into());
        }
    }
}

impl Wider {
    /// Null for each way to say that a keyword is not set.
    fn meaning(self, value: &Value) -> &Value {
        let is_default = matches!(self, Self::Never(default) if value == default);
        let is_unset = is_default || value == false || value == "" || value.as_array().is_some_and(Vec::is_empty);
        if is_unset { &Value::Null } else { value }
    }

    /// Whether `a` accepts all that `b` does.
    fn covers(self, a: &Value, b: &Value) -> bool {
        let bounds = a.as_f64().zip(b.as_f64());
        let has_rule = |entry: &Value| list_at(b, "").iter().any(|other| other["rule"] == entry["rule"]);
        match self {
            _ if same(a, b) => true,
            Self::Never(_) => false,
            Self::WhenSet => !a.is_null(),
            _ if a.is_null() => true,
            Self::Lower => bounds.is_some_and(|(a, b)| a <= b),
            Self::Higher => bounds.is_some_and(|(a, b)| a >= b),
            Self::WhenUnset => a == "int64" && b == "int32",
            Self::MoreEntries => !b.is_null() && list_at(b, "").iter().all(|entry| has(a, entry)),
            Self::FewerEntries => list_at(a, "").iter().all(has_rule),
        }
    }
}

fn type_of(schema: &Value) -> &str {
    match text_at(schema, "/type") {
        _ if schema["x-kubernetes-int-or-string"] == true => "int-or-string",
        "" => "any",
        name => name,
    }
}

/// The server answers `1` where a module wrote `1.0`.
fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(x), Value::Number(y)) if x.is_f64() || y.is_f64() => x.as_f64() == y.as_f64(),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}

fn has(list: &Value, entry: &Value) -> bool {
    list_at(list, "").iter().any(|other| same(other, entry))
}

fn set(schema: &mut Map<String, Value>, keyword: &str, value: Value) {
    if value.is_null() {
        schema.remove(keyword);
    } else {
        schema.insert(keyword.into(), value);
    }
}

fn shown(value: &Value) -> String {
    if value.is_null() { "none".into() } else { truncate(&value.to_string(), 100) }
}
