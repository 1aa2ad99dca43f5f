//! Typed reading of a tree, with errors that name the line and the field.

use std::collections::BTreeMap;

use super::Node;

/// A field that may be missing or null, and where it is.
pub struct Field<'a> {
    pub node: Option<&'a Node>,
    path: String,
    line: usize,
}

impl<'a> Field<'a> {
    pub fn root(name: &str, node: &'a Node) -> Self {
        Self { node: Some(node).filter(|node| !node.is_null()), path: name.to_owned(), line: node.line }
    }

    fn child(&self, path: String, node: Option<&'a Node>) -> Self {
        Self { node: node.filter(|node| !node.is_null()), path, line: node.map_or(self.line, |node| node.line) }
    }

    pub fn fault(&self, what: &str) -> String {
        let field = if self.path.is_empty() { "the document".to_owned() } else { format!("`{}`", self.path) };
        if self.line == 0 { format!("{field} {what}") } else { format!("line {}: {field} {what}", self.line) }
    }

    fn keys(&self) -> Result<impl Iterator<Item = &'a str> + use<'a>, String> {
        if self.node.is_some_and(|node| !node.is_map()) {
            return Err(self.fault("must be a map"));
        }
        Ok(self.node.into_iter().flat_map(Node::entries).map(|(key, _)| key))
    }

    pub fn get(&self, key: &str) -> Result<Self, String> {
        self.keys().map(drop)?;
        let path = if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) };
        Ok(self.child(path, self.node.and_then(|node| node.get(key))))
    }

    pub fn allow(&self, known: &[&str]) -> Result<(), String> {
        match self.keys()?.find(|key| !known.contains(key)) {
            Some(key) => Err(self.get(key)?.fault(&format!("is not a known field; use one of {}", known.join(", ")))),
            None => Ok(()),
        }
    }

    pub fn text(&self) -> Result<String, String> {
        self.node.map_or(Some(""), Node::text).map(str::to_owned).ok_or_else(|| self.fault("must be a string"))
    }

    pub fn required(&self) -> Result<String, String> {
        Some(self.text()?).filter(|text| !text.is_empty()).ok_or_else(|| self.fault("is required"))
    }

    pub fn strings(&self) -> Result<BTreeMap<String, String>, String> {
        self.keys()?.map(|key| Ok((key.to_owned(), self.get(key)?.text()?))).collect()
    }

    pub fn list<T>(&self, read: impl Fn(&Self) -> Result<T, String>) -> Result<Vec<T>, String> {
        if self.node.is_some_and(|node| !node.is_list()) {
            return Err(self.fault("must be a list"));
        }
        let items = self.node.map_or(&[][..], Node::items).iter().enumerate();
        items.map(|(at, item)| read(&self.child(format!("{}[{at}]", self.path), Some(item)))).collect()
    }
}
