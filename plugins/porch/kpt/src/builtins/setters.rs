//! `apply-setters`: sets the fields that have a `# kpt-set:` comment.

use std::collections::BTreeMap;

use crate::yaml::{Field, Node, Value, parse_one, tidy};

type Setters = BTreeMap<String, String>;

pub fn apply_setters(config: &Node, resources: &mut [&mut Node]) -> Result<(), String> {
    let setters = Field::root("config", config).get("data")?.strings()?;
    if setters.is_empty() {
        return Err("there are no setters; give them in a `configMap`, or in a ConfigMap at `configPath`".to_owned());
    }
    resources.iter_mut().try_for_each(|resource| {
        visit(resource, None, &setters).map_err(|error| format!("{}: {error}", resource.title()))
    })
}

/// A block list has its comment beside its key.
fn visit(node: &mut Node, key_comment: Option<&str>, setters: &Setters) -> Result<(), String> {
    let comment = node.beside.as_deref().or(key_comment).unwrap_or_default();
    if let Some(pattern) = comment.trim_start_matches(['#', ' ']).strip_prefix("kpt-set:") {
        let text = pattern.trim().to_owned();
        let pattern = Pattern::parse(&text);
        if pattern.slots.iter().any(|(_, name)| setters.contains_key(*name)) {
            return pattern.set(node, setters).map_err(|error| format!("`kpt-set: {text}` {error}"));
        }
    }
    match &mut node.value {
        Value::Scalar(..) => Ok(()),
        Value::List(items) => items.iter_mut().try_for_each(|item| visit(item, None, setters)),
        Value::Map(entries) => {
            entries.iter_mut().try_for_each(|(key, value)| visit(value, key.beside.as_deref(), setters))
        }
    }
}

struct Pattern<'a> {
    /// The text before each `${name}`, and the name.
    slots: Vec<(&'a str, &'a str)>,
    end: &'a str,
}

impl<'a> Pattern<'a> {
    fn parse(mut end: &'a str) -> Self {
        let mut slots = Vec::new();
        while let Some((before, (name, rest))) = end.split_once("${").and_then(|(a, b)| Some((a, b.split_once('}')?))) {
            slots.push((before, name));
            end = rest;
        }
        Self { slots, end }
    }

    /// What each slot holds in `text`. Where that is ambiguous, earlier slots take more.
    fn read<'t>(&self, text: &'t str) -> Option<Vec<&'t str>> {
        let ((start, _), later) = self.slots.split_first()?;
        let mut rest = text.strip_prefix(start)?.strip_suffix(self.end)?;
        let mut values = Vec::new();
        for (separator, _) in later.iter().rev() {
            let (earlier, value) = rest.rsplit_once(separator)?;
            values.push(value);
            rest = earlier;
        }
        Some([rest].into_iter().chain(values.into_iter().rev()).collect())
    }

    fn set(&self, node: &mut Node, setters: &Setters) -> Result<(), String> {
        if node.is_list() {
            return self.set_list(node, setters);
        }
        let current = self.read(node.text().ok_or("is on a map; move it to a scalar or a list")?).unwrap_or_default();
        let mut text = String::new();
        for (at, (before, name)) in self.slots.iter().enumerate() {
            let value = setters.get(*name).map(String::as_str).or(current.get(at).copied());
            let missing = || format!("needs the setter `{name}`, which the field's value does not reveal; set it");
            text.extend([before, value.ok_or_else(missing)?]);
        }
        node.set_untyped(&(text + self.end));
        Ok(())
    }

    fn set_list(&self, node: &mut Node, setters: &Setters) -> Result<(), String> {
        let ([("", name)], "") = (&self.slots[..], self.end) else {
            return Err("is on a list, so it must be one setter and nothing else".to_owned());
        };
        let mut list = match setters.get(*name).map_or("", |value| value.as_str()) {
            value if value.trim().is_empty() => Value::List(Vec::new()).into(),
            value => (parse_one(value).ok().filter(Node::is_list))
                .ok_or(format!("is on a list, so `{name}` must be a YAML list such as `[a, b]`"))?,
        };
        tidy(&mut list);
        node.replace(list.without_comments());
        Ok(())
    }
}
