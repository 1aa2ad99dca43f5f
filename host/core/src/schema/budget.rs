//! Bounds the work of one validation. A module chooses the schema, and no hook's time limit covers it.

use serde_json::Value;

/// A step is about as much work as comparing two small values.
const MAX_STEPS: usize = 10_000_000;
/// The library takes quadratic time to compile them.
const MAX_SUBSCHEMAS: usize = 4000;
/// Keeps the recursion within a thread's stack, and ends a cycle of `$ref`s.
const MAX_DEPTH: usize = 128;
const TOO_COMPLEX: &str = "the schema is too complex for a value of this size; simplify it";

/// The steps for holding one value against one subschema, which may allocate a fault.
pub const VISIT: usize = 50;

#[derive(Default)]
pub struct Budget {
    steps: usize,
    subschemas: usize,
}

impl Budget {
    /// Pays for doing something `times`, at `steps` each.
    pub fn spend(&mut self, times: usize, steps: usize) -> Result<(), String> {
        self.steps = self.steps.saturating_add(times.saturating_mul(steps));
        if self.steps > MAX_STEPS { Err(TOO_COMPLEX.into()) } else { Ok(()) }
    }

    pub fn add_subschema(&mut self) -> Result<(), String> {
        self.subschemas += 1;
        if self.subschemas > MAX_SUBSCHEMAS { Err(TOO_COMPLEX.into()) } else { Ok(()) }
    }
}

/// The next level of a recursion.
pub fn deeper(depth: usize) -> Result<usize, String> {
    if depth < MAX_DEPTH { Ok(depth + 1) } else { Err(format!("the schema is over {MAX_DEPTH} levels deep")) }
}

/// The steps for reading a text once.
pub fn text_steps(text: &str) -> usize {
    1 + text.len() / 16
}

/// The steps for reading a value, but not the values within it.
pub fn shallow_steps(value: &Value) -> usize {
    match value {
        Value::String(text) => text_steps(text),
        Value::Array(items) => 1 + items.len(),
        Value::Object(fields) => 1 + fields.keys().map(|name| text_steps(name)).sum::<usize>(),
        _ => 1,
    }
}

/// The steps for comparing or copying a whole value.
pub fn deep_steps(value: &Value) -> usize {
    let within = match value {
        Value::Array(items) => items.iter().map(deep_steps).sum(),
        Value::Object(fields) => fields.values().map(deep_steps).sum(),
        _ => 0,
    };
    shallow_steps(value) + within
}
