//! Puts the library's errors into words that name the field and what it must be.

use std::{
    collections::{BTreeSet, HashMap},
    fmt::Display,
};

use boon::{ErrorKind, InstanceToken, Type, ValidationError};
use serde_json::Value;

use super::formats;
use crate::problem::truncate;

/// The length of one fault.
pub const MAX_BYTES: usize = 400;
const SHOWN: usize = 5;

/// What was validated.
pub struct Subject<'a> {
    pub value: &'a Value,
    pub path: &'a str,
    /// What each pattern demands.
    pub patterns: &'a HashMap<String, String>,
}

/// Words the first few faults, and counts the rest.
#[derive(Default)]
pub struct Faults {
    shown: Vec<String>,
    more: usize,
    paths: BTreeSet<String>,
}

impl Faults {
    pub fn add(&mut self, path: &str, fault: impl Display) {
        self.add_with(path, || fault.to_string());
    }

    fn add_with(&mut self, path: &str, fault: impl FnOnce() -> String) {
        self.paths.insert(truncate(path, MAX_BYTES));
        if self.shown.len() < SHOWN {
            self.shown.push(truncate(format!("{path} {}", fault()).trim_start(), MAX_BYTES));
        } else {
            self.more += 1;
        }
    }

    pub fn add_all(&mut self, error: &ValidationError, subject: &Subject) {
        let (path, value) = subject.locate(error);
        match &error.kind {
            ErrorKind::Group | ErrorKind::Schema { .. } | ErrorKind::AllOf => {
                error.causes.iter().for_each(|cause| self.add_all(cause, subject));
            }
            ErrorKind::Required { want } => want.iter().for_each(|name| self.add(&below(&path, name), "is required")),
            ErrorKind::AdditionalProperties { got } => {
                for path in got.iter().map(|name| below(&path, name)) {
                    // Kubernetes' own rule has usually found it, and listed the known fields.
                    if !self.paths.contains(&path) {
                        self.add(&path, "is an unknown field");
                    }
                }
            }
            ErrorKind::UniqueItems { got: [first, second] } => {
                self.add(&format!("{path}[{second}]"), format!("is a duplicate of {path}[{first}]"));
            }
            _ => self.add_with(&path, || subject.demand(error, value)),
        }
    }

    pub fn into_result(self) -> Result<(), String> {
        match self.more {
            _ if self.shown.is_empty() => Ok(()),
            0 => Err(self.shown.join("; ")),
            more => Err(format!("{}; and {more} more", self.shown.join("; "))),
        }
    }
}

impl Subject<'_> {
    /// The path and the value that an error is about.
    fn locate(&self, error: &ValidationError) -> (String, &Value) {
        let start = (self.path.to_owned(), self.value);
        error.instance_location.tokens.iter().fold(start, |(path, value), token| match token {
            InstanceToken::Prop(name) => (below(&path, name), &value[name.as_ref()]),
            InstanceToken::Item(index) => (format!("{path}[{index}]"), &value[index]),
        })
    }

    fn demand(&self, error: &ValidationError, value: &Value) -> String {
        match &error.kind {
            ErrorKind::Type { want, .. } => {
                let wanted = want.iter().map(|it| it.to_string()).collect::<Vec<_>>().join(" or ");
                let needs_quotes = want.iter().eq([Type::String]) && (value.is_number() || value.is_boolean());
                let remedy = if needs_quotes { " (put it in quotes)" } else { "" };
                format!("must be of type {wanted}, not {}{remedy}", type_of(value))
            }
            ErrorKind::Enum { want } => {
                format!("must be one of {}", want.iter().map(Value::to_string).collect::<Vec<_>>().join(", "))
            }
            ErrorKind::Const { want } => format!("must be {want}"),
            ErrorKind::Format { want, .. } => formats::demand(want),
            ErrorKind::Pattern { want, .. } => {
                self.patterns.get(*want).cloned().unwrap_or_else(|| format!("must match the pattern {want}"))
            }
            ErrorKind::Minimum { want, .. } => format!("must be at least {}", plain(want)),
            ErrorKind::Maximum { want, .. } => format!("must be at most {}", plain(want)),
            ErrorKind::ExclusiveMinimum { want, .. } => format!("must be more than {}", plain(want)),
            ErrorKind::ExclusiveMaximum { want, .. } => format!("must be less than {}", plain(want)),
            ErrorKind::MultipleOf { want, .. } => format!("must be a multiple of {}", plain(want)),
            ErrorKind::MinLength { want, .. } => format!("must have at least {want} characters"),
            ErrorKind::MaxLength { want, .. } => format!("must have at most {want} characters"),
            ErrorKind::MinItems { want, .. } => format!("must have at least {want} items"),
            ErrorKind::MaxItems { want, .. } => format!("must have at most {want} items"),
            ErrorKind::MinProperties { want, .. } => format!("must have at least {want} entries"),
            ErrorKind::MaxProperties { want, .. } => format!("must have at most {want} entries"),
            ErrorKind::PropertyName { prop } => format!("must not have a key named {prop:?}"),
            ErrorKind::FalseSchema => "is not allowed".into(),
            ErrorKind::Not => "must not fit the schema under `not`".into(),
            ErrorKind::AnyOf => format!("must fit a schema of anyOf ({})", self.alternatives(error)),
            ErrorKind::OneOf(None) => {
                format!("must fit exactly one schema of oneOf, but fits none ({})", self.alternatives(error))
            }
            ErrorKind::OneOf(Some((first, second))) => {
                format!("must fit exactly one schema of oneOf, but fits oneOf[{first}] and oneOf[{second}]")
            }
            other => format!("is invalid: {other}"),
        }
    }

    /// The first fault of each branch of a junctor.
    fn alternatives(&self, error: &ValidationError) -> String {
        let first_fault = |branch| {
            let mut faults = Faults::default();
            faults.add_all(branch, self);
            faults.shown.into_iter().next()
        };
        error.causes.iter().take(SHOWN).filter_map(first_fault).collect::<Vec<_>>().join(", or ")
    }
}

/// Without the `.0` that some SDKs give a whole bound.
fn plain(number: &serde_json::Number) -> f64 {
    number.as_f64().unwrap_or_default()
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

pub fn below(path: &str, field: &str) -> String {
    if path.is_empty() { field.to_owned() } else { format!("{path}.{field}") }
}
