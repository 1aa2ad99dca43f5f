//! Translates a schema from Kubernetes' dialect, or from JSON Schema, to draft 2020-12 with no `$ref`.
//!
//! The translation follows the value, and leaves out each subschema that no part of it reaches. So a recursive schema
//! unrolls to a finite one, and all that the library will have to do is paid from the [`Budget`] before it starts.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Map, Value, json};

use super::{
    budget::{self, Budget, deep_steps, shallow_steps, text_steps},
    formats::{self, Check},
    pattern, referent,
};
use crate::object::list_at;

/// The keywords that hold no subschema, and mean the same in both dialects.
const PLAIN: &[&str] = &[
    "const",
    "dependentRequired",
    "enum",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "maxContains",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minContains",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "required",
    "type",
];

pub struct Translated {
    pub schema: Value,
    /// What each translated pattern demands, in the terms of the original schema.
    pub patterns: HashMap<String, String>,
}

pub fn translate(schema: &Value, value: &Value, budget: &mut Budget) -> Result<Translated, String> {
    let mut translator = Translator { document: schema, budget, patterns: HashMap::new() };
    let schema = translator.subschema(schema, &[value], 0)?;
    Ok(Translated { schema, patterns: translator.patterns })
}

/// A translated subschema in the making.
#[derive(Default)]
struct Node {
    keywords: Map<String, Value>,
    all_of: Vec<Value>,
}

impl Node {
    fn set(&mut self, keyword: &str, value: impl Into<Value>) {
        self.keywords.insert(keyword.into(), value.into());
    }
}

struct Translator<'a> {
    document: &'a Value,
    budget: &'a mut Budget,
    patterns: HashMap<String, String>,
}

impl Translator<'_> {
    /// `values` are all those that this subschema applies to.
    fn subschema(&mut self, schema: &Value, values: &[&Value], depth: usize) -> Result<Value, String> {
        let depth = budget::deeper(depth)?;
        self.budget.add_subschema()?;
        values.iter().try_for_each(|value| self.budget.spend(1, budget::VISIT + shallow_steps(value)))?;
        if values.is_empty() || !schema.is_object() {
            return Ok((*schema != false).into());
        }
        if schema["nullable"] == true && values.iter().any(|value| value.is_null()) {
            let others: Vec<&Value> = values.iter().copied().filter(|value| !value.is_null()).collect();
            return Ok(json!({"if": {"type": "null"}, "else": self.subschema(schema, &others, depth)?}));
        }
        let mut node = Node::default();
        self.plain_keywords(schema, values, &mut node)?;
        self.multiple_of(schema, values, &mut node)?;
        self.strings(schema, values, &mut node)?;
        self.items(schema, values, depth, &mut node)?;
        self.fields(schema, values, depth, &mut node)?;
        self.junctors(schema, values, depth, &mut node)?;
        if !node.all_of.is_empty() {
            node.keywords.insert("allOf".into(), node.all_of.into());
        }
        Ok(node.keywords.into())
    }

    fn plain_keywords(&mut self, schema: &Value, values: &[&Value], node: &mut Node) -> Result<(), String> {
        const COPYING: usize = 10;
        for (keyword, given) in PLAIN.iter().filter_map(|keyword| Some((keyword, schema.get(keyword)?))) {
            self.budget.spend(COPYING + values.len(), deep_steps(given))?;
            node.set(keyword, given.clone());
        }
        if schema["x-kubernetes-int-or-string"] == true {
            node.set("type", json!(["integer", "string"]));
        }
        // In OpenAPI these are flags on the bound. In JSON Schema they are bounds themselves.
        for (bound, exclusive) in [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")] {
            if schema[exclusive].is_boolean() {
                node.keywords.remove(exclusive);
            }
            if schema[exclusive] == true
                && let Some(limit) = node.keywords.remove(bound)
            {
                node.set(exclusive, limit);
            }
        }
        Ok(())
    }

    /// The library divides exactly, so 0.3 would be no multiple of 0.1. The API server allows for rounding.
    fn multiple_of(&mut self, schema: &Value, values: &[&Value], node: &mut Node) -> Result<(), String> {
        let Some(factor) = schema["multipleOf"].as_f64().filter(|factor| *factor > 0.0) else { return Ok(()) };
        let is_off_by_rounding = |value: &&Value| {
            let quotient = value.as_f64().unwrap_or_default() / factor;
            let error = (quotient - quotient.round()).abs();
            factor.fract() != 0.0 && error > 0.0 && error < 1e-9 * quotient.abs()
        };
        let excused: Vec<&Value> = values.iter().copied().filter(is_off_by_rounding).collect();
        self.budget.spend(values.len(), excused.len())?;
        node.all_of.push(json!({"if": {"enum": excused}, "else": {"multipleOf": schema["multipleOf"]}}));
        Ok(())
    }

    fn strings(&mut self, schema: &Value, values: &[&Value], node: &mut Node) -> Result<(), String> {
        let texts: Vec<&str> = values.iter().filter_map(|value| value.as_str()).collect();
        if texts.is_empty() {
            return Ok(());
        }
        let mut patterns = Vec::new();
        if let Some(pattern) = schema["pattern"].as_str() {
            patterns.push((pattern, format!("must match the pattern {pattern}")));
        }
        if let Some(name) = schema["format"].as_str() {
            self.budget.spend(1, text_steps(name))?;
            match formats::find(name) {
                Some(Check::Pattern(pattern)) => patterns.push((pattern, formats::demand(name))),
                Some(Check::Function(format)) => node.set("format", format.name),
                None => {}
            }
        }
        for (source, demand) in patterns {
            let pattern = pattern::translate(source, &texts, self.budget)?;
            node.all_of.push(json!({"pattern": pattern}));
            self.patterns.insert(pattern, demand);
        }
        Ok(())
    }

    fn items(&mut self, schema: &Value, values: &[&Value], depth: usize, node: &mut Node) -> Result<(), String> {
        /// The library compares each pair in a list of up to this length, and hashes a longer one.
        const COMPARISONS: usize = 20;
        let lists: Vec<&Vec<Value>> = values.iter().filter_map(|value| value.as_array()).collect();
        if lists.is_empty() {
            return Ok(());
        }
        if schema["uniqueItems"] == true || schema["x-kubernetes-list-type"] == "set" {
            lists.iter().copied().flatten().try_for_each(|item| self.budget.spend(COMPARISONS, deep_steps(item)))?;
            node.set("uniqueItems", true);
        }
        let items: Vec<&Value> = lists.iter().copied().flatten().collect();
        if let Some(schema) = schema.get("contains") {
            node.set("contains", self.subschema(schema, &items, depth)?);
        }
        let Some(prefix) = schema["prefixItems"].as_array() else {
            node.set("items", self.subschema(&schema["items"], &items, depth)?);
            return Ok(());
        };
        // The library misnumbers the items after a prefix, so the prefix is extended to cover them all.
        let mut by_index = Vec::new();
        for index in 0..lists.iter().map(|list| list.len()).max().unwrap_or_default() {
            self.budget.spend(lists.len(), 1)?;
            let items: Vec<&Value> = lists.iter().filter_map(|list| list.get(index)).collect();
            by_index.push(self.subschema(prefix.get(index).unwrap_or(&schema["items"]), &items, depth)?);
        }
        node.set("prefixItems", by_index);
        Ok(())
    }

    fn fields(&mut self, schema: &Value, values: &[&Value], depth: usize, node: &mut Node) -> Result<(), String> {
        let mut present = BTreeMap::<&str, Vec<&Value>>::new();
        for (name, field) in values.iter().filter_map(|value| value.as_object()).flatten() {
            self.budget.spend(1, budget::VISIT)?;
            present.entry(name).or_default().push(field);
        }
        if present.is_empty() {
            return Ok(());
        }
        let (mut properties, mut unlisted) = (Map::new(), Vec::new());
        for (name, fields) in &present {
            match schema["properties"].get(name) {
                Some(property) => drop(properties.insert((*name).into(), self.subschema(property, fields, depth)?)),
                None => unlisted.extend(fields),
            }
        }
        node.set("properties", properties);
        if let Some(additional) = schema.get("additionalProperties") {
            node.set("additionalProperties", self.subschema(additional, &unlisted, depth)?);
        }

        let names: Vec<&str> = present.iter().flat_map(|(name, fields)| fields.iter().map(move |_| *name)).collect();
        if let Some(by_pattern) = schema["patternProperties"].as_object() {
            // Which names match is the library's to find out, so each subschema is made ready for every field.
            let (fields, mut translated) = (present.into_values().flatten().collect::<Vec<_>>(), Map::new());
            for (source, schema) in by_pattern {
                let pattern = pattern::translate(source, &names, self.budget)?;
                translated.insert(pattern, self.subschema(schema, &fields, depth)?);
            }
            node.set("patternProperties", translated);
        }
        if let Some(schema) = schema.get("propertyNames") {
            let names: Vec<Value> = names.into_iter().map(Value::from).collect();
            node.set("propertyNames", self.subschema(schema, &names.iter().collect::<Vec<_>>(), depth)?);
        }
        Ok(())
    }

    fn junctors(&mut self, schema: &Value, values: &[&Value], depth: usize, node: &mut Node) -> Result<(), String> {
        self.budget.spend(1, shallow_steps(&schema["$ref"]))?;
        for part in referent(self.document, schema)?.into_iter().chain(list_at(schema, "/allOf")) {
            node.all_of.push(self.subschema(part, values, depth)?);
        }
        for keyword in ["anyOf", "oneOf"] {
            if let Some(branches) = schema[keyword].as_array() {
                let branches = branches.iter().map(|branch| self.subschema(branch, values, depth));
                node.set(keyword, branches.collect::<Result<Vec<_>, _>>()?);
            }
        }
        for keyword in ["not", "if", "then", "else"] {
            if let Some(schema) = schema.get(keyword).filter(|schema| !schema.is_null()) {
                node.set(keyword, self.subschema(schema, values, depth)?);
            }
        }
        Ok(())
    }
}
