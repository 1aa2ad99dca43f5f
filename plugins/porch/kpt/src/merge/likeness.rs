//! Compares the data of two nodes, however it is written.

use std::collections::{BTreeMap, BTreeSet};

use crate::yaml::{Node, Value};

pub fn is_same(a: &Node, b: &Node) -> bool {
    match (&a.value, &b.value) {
        (Value::List(these), Value::List(those)) => {
            these.len() == those.len() && these.iter().zip(those).all(|(a, b)| is_same(a, b))
        }
        (Value::Map(these), Value::Map(those)) => {
            let others: BTreeMap<&str, &Node> = b.entries().collect();
            these.len() == those.len() && a.entries().all(|(key, a)| others.get(key).is_some_and(|b| is_same(a, b)))
        }
        _ => a.is_same_scalar(b),
    }
}

/// Each scalar, after its path.
pub fn leaves(node: &Node) -> BTreeSet<String> {
    fn collect(node: &Node, path: &str, all: &mut BTreeSet<String>) {
        all.extend(node.text().map(|text| format!("{path}={text}")));
        node.items().iter().for_each(|item| collect(item, path, all));
        node.entries().for_each(|(key, value)| collect(value, &format!("{path}.{key}"), all));
    }
    let mut all = BTreeSet::new();
    collect(node, "", &mut all);
    all
}

/// Whether one is more likely an edit of the other than something else: they share most of what they say.
pub fn is_similar(a: &Node, b: &Node) -> bool {
    let is_identity = |leaf: &String| {
        [".apiVersion=", ".kind=", ".metadata.name=", ".metadata.namespace="].iter().any(|it| leaf.starts_with(it))
    };
    let [a, b] = [a, b].map(|node| BTreeSet::from_iter(leaves(node).into_iter().filter(|leaf| !is_identity(leaf))));
    a == b || 4 * a.intersection(&b).count() > a.len() + b.len()
}
