//! A YAML tree that keeps comments, key order and quoting.

mod carry;
mod emit;
mod field;
mod parse;
mod scalar;
mod stream;

pub use carry::{carry, tidy};
pub use emit::emit;
pub use field::Field;
pub use parse::{MAX_DEPTH, parse_one};
#[cfg(target_arch = "wasm32")]
pub use scalar::Meaning;
pub use stream::{Document, Stream};

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub value: Value,
    pub tag: Option<String>,
    /// A collection written with brackets.
    pub is_flow: bool,
    /// Comment lines and blank lines above the node.
    pub above: Vec<String>,
    /// The comment that ends the node's line.
    pub beside: Option<String>,
    /// Comment lines that end the document; only a root has them.
    pub below: Vec<String>,
    pub line: usize,
}

#[derive(Clone, Debug)]
pub enum Value {
    Scalar(String, Style),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

/// Only a plain scalar can be something other than a string.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    Plain,
    Single,
    Double,
    Block,
}

impl Default for Value {
    fn default() -> Self {
        Self::Scalar(String::new(), Style::Plain)
    }
}

impl From<Value> for Node {
    fn from(value: Value) -> Self {
        Self { value, ..Self::default() }
    }
}

impl Node {
    pub fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Node)>) -> Self {
        Value::Map(entries.into_iter().map(|(key, value)| (Self::string(key), value)).collect()).into()
    }

    pub fn strings<'a>(entries: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        Self::map(entries.into_iter().map(|(key, value)| (key, Self::string(value))))
    }

    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar(text, _) => Some(text),
            _ => None,
        }
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    pub fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    pub fn items(&self) -> &[Node] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }

    pub fn items_mut(&mut self) -> &mut [Node] {
        if let Value::List(items) = &mut self.value { items } else { &mut [] }
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Node)> {
        let entries: &[_] = if let Value::Map(entries) = &self.value { entries } else { &[] };
        entries.iter().map(|(key, value)| (key.text().unwrap_or_default(), value))
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        let Value::Map(entries) = &mut self.value else { return None };
        entries.iter_mut().find(|(name, _)| name.text() == Some(key)).map(|(_, value)| value)
    }

    pub fn at(&self, path: &[&str]) -> Option<&Node> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    pub fn at_mut(&mut self, path: &[&str]) -> Option<&mut Node> {
        path.iter().try_fold(self, |node, key| node.get_mut(key))
    }

    /// Empty if the field is missing, null or a collection.
    pub fn text_at(&self, path: &[&str]) -> &str {
        self.at(path).filter(|node| !node.is_null()).and_then(Node::text).unwrap_or_default()
    }

    pub fn items_at(&self, path: &[&str]) -> &[Node] {
        self.at(path).map_or(&[], Node::items)
    }

    /// The field at `path`. Missing maps on the way are made, and a new field is null.
    pub fn ensure(&mut self, path: &[&str]) -> Result<&mut Node, String> {
        path.iter().try_fold(self, |node, key| {
            if node.is_null() {
                node.value = Value::Map(Vec::new());
            }
            let Value::Map(entries) = &mut node.value else {
                return Err(format!("cannot set `{}`, because what should hold `{key}` is not a map", path.join(".")));
            };
            node.is_flow &= !entries.is_empty();
            let at = entries.iter().position(|(name, _)| name.text() == Some(key)).unwrap_or_else(|| {
                entries.push((Self::string(key), Self::default()));
                entries.len() - 1
            });
            Ok(&mut entries[at].1)
        })
    }

    pub fn remove(&mut self, key: &str) -> Option<Node> {
        let Value::Map(entries) = &mut self.value else { return None };
        let at = entries.iter().position(|(name, _)| name.text() == Some(key))?;
        Some(entries.remove(at).1)
    }

    /// Takes another value, and keeps the comments and layout that still apply.
    pub fn replace(&mut self, mut new: Node) {
        carry(self, &mut new);
        *self = new;
    }

    /// About how many bytes of memory the tree takes, and its levels of nesting.
    pub fn extent(&self) -> (usize, usize) {
        let add = |(size, depth): (usize, usize), child: &Node| {
            let (child_size, child_depth) = child.extent();
            (size + child_size, depth.max(child_depth + 1))
        };
        let own = (size_of::<Self>(), 0);
        match &self.value {
            Value::Scalar(text, _) => (own.0 + text.len(), 0),
            Value::List(items) => items.iter().fold(own, add),
            Value::Map(entries) => entries.iter().flat_map(|(key, value)| [key, value]).fold(own, add),
        }
    }

    /// Drops the comments of this node and of all below it.
    pub fn without_comments(mut self) -> Self {
        self.value = match self.value {
            Value::List(items) => Value::List(items.into_iter().map(Self::without_comments).collect()),
            Value::Map(entries) => Value::Map(
                entries.into_iter().map(|(key, value)| (key.without_comments(), value.without_comments())).collect(),
            ),
            scalar => scalar,
        };
        Self { above: Vec::new(), beside: None, below: Vec::new(), ..self }
    }

    pub fn is_resource(&self) -> bool {
        !self.text_at(&["apiVersion"]).is_empty() && !self.kind().is_empty()
    }

    pub fn kind(&self) -> &str {
        self.text_at(&["kind"])
    }

    pub fn name(&self) -> &str {
        self.text_at(&["metadata", "name"])
    }

    pub fn namespace(&self) -> &str {
        self.text_at(&["metadata", "namespace"])
    }

    pub fn group_and_version(&self) -> (&str, &str) {
        let api_version = self.text_at(&["apiVersion"]);
        api_version.split_once('/').unwrap_or(("", api_version))
    }

    pub fn title(&self) -> String {
        format!("{}/{}", self.kind(), self.name())
    }
}
