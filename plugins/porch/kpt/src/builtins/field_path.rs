//! The dotted field paths of `apply-replacements`.

use crate::yaml::{MAX_DEPTH, Node, Value};

#[derive(PartialEq)]
enum Step {
    /// A map's key, or a list's index.
    Key(String),
    /// `[key=value]` picks the items of a list that have this field, and `[=value]` the scalars.
    Match(String, String),
    /// `*` picks every item of a list.
    Every,
}

pub struct FieldPath {
    pub text: String,
    steps: Vec<Step>,
}

impl FieldPath {
    /// A dot inside brackets, or after a backslash, is part of a key.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (mut parts, mut part, mut in_brackets) = (Vec::new(), String::new(), false);
        let mut chars = text.chars().peekable();
        while let Some(c) = chars.next() {
            in_brackets = (in_brackets || c == '[') && c != ']';
            match c {
                '\\' if chars.next_if_eq(&'.').is_some() => part.push('.'),
                '.' if !in_brackets => parts.push(std::mem::take(&mut part)),
                '[' if !part.is_empty() => parts.push(std::mem::replace(&mut part, "[".to_owned())),
                _ => part.push(c),
            }
        }
        parts.push(part);
        if in_brackets || parts.len() > MAX_DEPTH || parts.iter().any(String::is_empty) {
            return Err(format!("`{text}` is not a field path such as `spec.containers.[name=app].image`"));
        }
        let step = |part: String| match part.strip_prefix('[').and_then(|part| part.strip_suffix(']')) {
            Some(inner) => match inner.split_once('=') {
                Some((key, value)) => Step::Match(key.to_owned(), value.to_owned()),
                None => Step::Key(inner.to_owned()),
            },
            None if part == "*" => Step::Every,
            None => Step::Key(part),
        };
        Ok(Self { text: text.to_owned(), steps: parts.into_iter().map(step).collect() })
    }

    pub fn depth(&self) -> usize {
        self.steps.len()
    }

    /// The fields at this path. With `create`, missing ones are made, and are null.
    pub fn find<'a>(&self, root: &'a mut Node, create: bool) -> Vec<&'a mut Node> {
        let mut nodes = vec![root];
        for (at, step) in self.steps.iter().enumerate() {
            // Nothing can be made below a wildcard whose list is missing.
            let create = create && !self.steps[at..].contains(&Step::Every);
            nodes = nodes.into_iter().flat_map(|node| step.follow(node, create)).collect();
        }
        nodes
    }
}

impl Step {
    fn follow<'a>(&self, node: &'a mut Node, create: bool) -> Vec<&'a mut Node> {
        match self {
            Step::Every => node.items_mut().iter_mut().collect(),
            Step::Key(key) => match key.parse::<usize>() {
                Ok(index) if !node.is_map() => {
                    if create && index == node.items().len() {
                        append(node, Node::default());
                    }
                    node.items_mut().get_mut(index).into_iter().collect()
                }
                _ if create => node.ensure(&[key]).into_iter().collect(),
                _ => node.get_mut(key).into_iter().collect(),
            },
            Step::Match(key, value) => {
                let matches = |item: &Node| {
                    if key.is_empty() { Some(item) } else { item.get(key) }.and_then(Node::text) == Some(value)
                };
                if create && !node.items().iter().any(matches) {
                    let value = Node::untyped(value);
                    append(node, if key.is_empty() { value } else { Node::map([(key.as_str(), value)]) });
                }
                node.items_mut().iter_mut().filter(|item| matches(item)).collect()
            }
        }
    }
}

fn append(list: &mut Node, item: Node) {
    if list.is_null() {
        list.value = Value::List(Vec::new());
    }
    if let Value::List(items) = &mut list.value {
        list.is_flow &= !items.is_empty();
        items.push(item);
    }
}
