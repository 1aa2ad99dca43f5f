//! The parts of the host's status that a CRD has no room for. They are learnt from the server's refusals, since a plugin
//! may not read CRDs.

use std::collections::BTreeSet;

use serde_json::Value;

use super::report::Report;
use crate::object::fields::is_hollow;

const UNDECLARED: &str = ": field not declared in schema";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Omissions(BTreeSet<Part>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Generation,
    Conditions,
    /// Those that the hook did not set, as where the schema lists the types.
    DerivedConditions,
    /// A field of each condition.
    Detail(String),
}

impl Omissions {
    /// Whether `Synced` and `Ready` cannot be written.
    pub fn lacks_conditions(&self) -> bool {
        self.0.contains(&Part::Conditions) || self.0.contains(&Part::DerivedConditions)
    }

    /// Gives whether the refusal named anything new. `fields` are those that failed validation.
    pub fn learn(&mut self, message: &str, fields: &[String]) -> bool {
        let mut parts = Vec::new();
        for path in message.lines().filter_map(|line| Some(line[line.find(" .status")?..].trim())) {
            match path.split(": ").next().unwrap_or_default() {
                ".status" => parts.extend([Part::Generation, Part::Conditions]),
                ".status.observedGeneration" => parts.push(Part::Generation),
                ".status.conditions" => parts.push(Part::Conditions),
                field if field.starts_with(".status.conditions[") && path.ends_with(UNDECLARED) => {
                    parts.extend(field.rsplit_once("].").map(|(_, detail)| Part::Detail(detail.into())));
                }
                field if field.starts_with(".status.conditions[") => parts.push(Part::Conditions),
                _ => {}
            }
        }
        let is_in_condition = |field: &String| field.starts_with("status.conditions[") && !field.ends_with(".message");
        if fields.iter().any(is_in_condition)
            && fields.iter().all(|it| is_in_condition(it) || !it.starts_with("status"))
        {
            parts.push(Part::DerivedConditions);
        }
        let known = self.0.len();
        self.0.extend(parts);
        self.0.len() > known
    }

    /// A schema that lists no field at all refuses none, and the server drops them without a word.
    pub fn learn_from_reply(&mut self, sent: &Value, stored: &Value) {
        for (field, part) in [("observedGeneration", Part::Generation), ("conditions", Part::Conditions)] {
            if !is_hollow(&sent[field]) && stored[field].is_null() {
                self.0.insert(part);
            }
        }
    }

    pub fn leave_out(&self, status: &mut Value, report: &Report) {
        let Some(fields) = status.as_object_mut() else { return };
        for part in &self.0 {
            match (part, fields.get_mut("conditions").and_then(Value::as_array_mut)) {
                (Part::Generation, _) => drop(fields.remove("observedGeneration")),
                (Part::Conditions, _) => drop(fields.remove("conditions")),
                (Part::DerivedConditions, Some(conditions)) => conditions.retain(|it| {
                    let is_derived =
                        ["Synced", "Ready", "Reconciling", "Stalled"].iter().any(|type_| it["type"] == *type_);
                    !is_derived || report.conditions.iter().any(|set| it["type"] == set.type_)
                }),
                (Part::Detail(detail), Some(conditions)) => {
                    conditions.iter_mut().filter_map(Value::as_object_mut).for_each(|it| drop(it.remove(detail)));
                }
                (_, None) => {}
            }
        }
    }
}
