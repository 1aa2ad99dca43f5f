//! Where two JSON values differ.

use std::fmt;

use serde_json::{Value, json};

use crate::json::same;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step<'a> {
    Field(&'a str),
    Item(usize),
}

/// One place, with what each side has there.
#[derive(Debug)]
pub struct Difference<'a> {
    pub path: Vec<Step<'a>>,
    pub before: Option<&'a Value>,
    pub after: Option<&'a Value>,
}

/// The outermost places where a value is added, removed or replaced. A list that changes its length is replaced.
pub fn differences<'a>(before: &'a Value, after: &'a Value) -> Vec<Difference<'a>> {
    let mut found = Vec::new();
    compare(Some(before), Some(after), &mut Vec::new(), &mut found);
    found
}

fn compare<'a>(
    before: Option<&'a Value>,
    after: Option<&'a Value>,
    path: &mut Vec<Step<'a>>,
    found: &mut Vec<Difference<'a>>,
) {
    let mut below = |step, before, after| {
        path.push(step);
        compare(before, after, path, found);
        path.pop();
    };
    match (before, after) {
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for name in old.keys().chain(new.keys().filter(|name| !old.contains_key(*name))) {
                below(Step::Field(name), old.get(name), new.get(name));
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) if old.len() == new.len() => {
            (0..old.len()).for_each(|index| below(Step::Item(index), old.get(index), new.get(index)));
        }
        (Some(old), Some(new)) if same(old, new) => {}
        _ => found.push(Difference { path: path.clone(), before, after }),
    }
}

impl Difference<'_> {
    pub fn pointer(&self) -> String {
        let step = |step: &Step<'_>| match step {
            Step::Field(name) => format!("/{}", name.replace('~', "~0").replace('/', "~1")),
            Step::Item(index) => format!("/{index}"),
        };
        self.path.iter().map(step).collect()
    }

    /// As an operation of a JSON patch.
    pub fn operation(&self) -> Value {
        match (self.before, self.after) {
            (_, None) => json!({ "op": "remove", "path": self.pointer() }),
            (None, value) => json!({ "op": "add", "path": self.pointer(), "value": value }),
            (_, value) => json!({ "op": "replace", "path": self.pointer(), "value": value }),
        }
    }

    pub fn is_in(&self, field: &str) -> bool {
        self.path.first() == Some(&Step::Field(field))
    }
}

/// Such as `spec.ports[0].name`. The alternate form leaves out the indexes.
impl fmt::Display for Difference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.iter().enumerate().try_for_each(|(depth, step)| match step {
            Step::Field(name) => write!(f, "{}{name}", if depth == 0 { "" } else { "." }),
            Step::Item(_) if f.alternate() => f.write_str("[]"),
            Step::Item(index) => write!(f, "[{index}]"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_names_only_what_differs() {
        let before = json!({ "a/b": 1, "gone": 1, "same": 1.0, "list": [{ "x": 1 }], "grows": [1] });
        let after = json!({ "a/b": 2, "new": null, "same": 1, "list": [{ "x": 2 }], "grows": [1, 2] });
        let mut patch: Vec<Value> = differences(&before, &after).iter().map(Difference::operation).collect();
        patch.sort_by_key(|operation| operation["path"].to_string());
        let expected = json!([
            { "op": "replace", "path": "/a~1b", "value": 2 },
            { "op": "remove", "path": "/gone" },
            { "op": "replace", "path": "/grows", "value": [1, 2] },
            { "op": "replace", "path": "/list/0/x", "value": 2 },
            { "op": "add", "path": "/new", "value": null },
        ]);
        assert_eq!(json!(patch), expected);
    }
}
