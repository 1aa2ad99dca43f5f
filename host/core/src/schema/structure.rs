//! The rules of Kubernetes that JSON Schema cannot express: no unknown fields, and unique keys in a list of type `map`.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Map, Value};

use super::{
    budget::{self, Budget, deep_steps, shallow_steps, text_steps},
    faults::{Faults, below},
    field_schema, preserves_unknown, referent, types,
};
use crate::object::list_at;

#[derive(Clone, Copy, PartialEq)]
pub enum Root {
    Value,
    /// Its `apiVersion`, `kind` and `metadata` are known, whatever the schema lists.
    Resource,
}

pub fn check(schema: &Value, value: &Value, path: &str, root: Root, budget: &mut Budget) -> Result<Faults, String> {
    let mut walk = Walk { document: schema, budget, faults: Faults::default() };
    walk.value(vec![schema], value, path, root)?;
    Ok(walk.faults)
}

struct Walk<'a> {
    document: &'a Value,
    budget: &'a mut Budget,
    faults: Faults,
}

impl<'a> Walk<'a> {
    fn value(&mut self, schemas: Vec<&'a Value>, value: &Value, path: &str, root: Root) -> Result<(), String> {
        match value {
            _ if schemas.is_empty() => Ok(()),
            Value::Object(fields) => {
                let schemas = self.with_branches(schemas, value)?;
                self.fields(&schemas, fields, path, root)
            }
            Value::Array(items) => {
                let schemas = self.with_branches(schemas, value)?;
                self.items(&schemas, items, path)
            }
            _ => Ok(()),
        }
    }

    /// Adds every schema that these refer to or branch into. A field is known if any of them lists it.
    fn with_branches(&mut self, mut schemas: Vec<&'a Value>, value: &Value) -> Result<Vec<&'a Value>, String> {
        let mut next = 0;
        while let Some(&schema) = schemas.get(next) {
            next += 1;
            let before = schemas.len();
            schemas.extend(referent(self.document, schema)?);
            schemas.extend(["/allOf", "/anyOf", "/oneOf"].into_iter().flat_map(|junctor| list_at(schema, junctor)));
            schemas.extend(["then", "else"].into_iter().filter_map(|branch| schema.get(branch)));
            self.budget.spend(schemas.len() - before, budget::VISIT)?;
            self.budget
                .spend(1, shallow_steps(value) + shallow_steps(&schema["$ref"]) + shallow_steps(&schema["type"]))?;
        }
        Ok(schemas)
    }

    fn fields(
        &mut self,
        schemas: &[&'a Value],
        fields: &Map<String, Value>,
        path: &str,
        root: Root,
    ) -> Result<(), String> {
        let any = |test: fn(&Value) -> bool| schemas.iter().any(|schema| test(schema));
        let is_resource = root == Root::Resource || any(|schema| schema["x-kubernetes-embedded-resource"] == true);
        let is_closed = any(|schema| types(schema).contains(&"object") || schema.get("properties").is_some())
            && !any(|schema| preserves_unknown(schema) || schema.get("patternProperties").is_some());
        for (name, field) in fields {
            if is_resource && matches!(name.as_str(), "apiVersion" | "kind" | "metadata") {
                continue;
            }
            let own: Vec<&Value> = schemas.iter().filter_map(|schema| field_schema(schema, name)).collect();
            if own.is_empty() && is_closed {
                let known = self.known_fields(schemas)?;
                self.faults.add(&below(path, name), format!("is an unknown field (known: {known})"));
            }
            self.value(own, field, &below(path, name), Root::Value)?;
        }
        Ok(())
    }

    fn known_fields(&mut self, schemas: &[&Value]) -> Result<String, String> {
        let mut known = BTreeSet::new();
        for name in schemas.iter().filter_map(|schema| schema["properties"].as_object()).flat_map(Map::keys) {
            self.budget.spend(1, text_steps(name))?;
            known.insert(name.as_str());
        }
        Ok(if known.is_empty() { "none".into() } else { Vec::from_iter(known).join(", ") })
    }

    fn items(&mut self, schemas: &[&'a Value], items: &[Value], path: &str) -> Result<(), String> {
        for schema in schemas.iter().filter(|schema| schema["x-kubernetes-list-type"] == "map") {
            self.unique_keys(&schema["x-kubernetes-list-map-keys"], items, path)?;
        }
        for (index, item) in items.iter().enumerate() {
            let own = schemas.iter().filter_map(|schema| schema["prefixItems"].get(index).or(schema.get("items")));
            self.value(own.collect(), item, &format!("{path}[{index}]"), Root::Value)?;
        }
        Ok(())
    }

    fn unique_keys(&mut self, keys: &Value, items: &[Value], path: &str) -> Result<(), String> {
        self.budget.spend(1 + items.len(), deep_steps(keys))?;
        let keys: Vec<&str> = keys.as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        let mut seen = HashMap::new();
        for (index, item) in items.iter().enumerate().filter(|_| !keys.is_empty()) {
            let key: Vec<&Value> = keys.iter().map(|key| &item[key]).collect();
            key.iter().try_for_each(|part| self.budget.spend(1, budget::VISIT + deep_steps(part)))?;
            let first = *seen.entry(key).or_insert(index);
            if first != index {
                let fault = format!("has the same {} as {path}[{first}]", keys.join(" and "));
                self.faults.add(&format!("{path}[{index}]"), fault);
            }
        }
        Ok(())
    }
}
