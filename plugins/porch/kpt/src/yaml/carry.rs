//! Restores the comments, key order and quoting that a function dropped.

use std::collections::{BTreeMap, BTreeSet};

use super::{Node, Value};

/// Gives `new` the presentation of `old` wherever they correspond. The data of `new` stays as it is.
pub fn carry(old: &Node, new: &mut Node) {
    let mut known = BTreeSet::from([""]);
    collect_comments(old, &mut known);
    restore(old, new, &known);
}

fn collect_comments<'a>(node: &'a Node, all: &mut BTreeSet<&'a str>) {
    all.extend(node.above.iter().chain(&node.beside).chain(&node.below).map(String::as_str));
    node.items().iter().for_each(|item| collect_comments(item, all));
    if let Value::Map(entries) = &node.value {
        entries.iter().flat_map(|(key, value)| [key, value]).for_each(|child| collect_comments(child, all));
    }
}

fn restore(old: &Node, new: &mut Node, known: &BTreeSet<&str>) {
    // A function may have moved a known comment; it goes back to where it was, once.
    for (old, new) in [(&old.above, &mut new.above), (&old.below, &mut new.below)] {
        new.retain(|line| !known.contains(line.as_str()));
        new.splice(0..0, old.iter().cloned());
    }
    new.beside = new.beside.take().filter(|line| !known.contains(line.as_str())).or_else(|| old.beside.clone());
    if new.is_same_scalar(old) {
        (new.value, new.tag) = (old.value.clone(), old.tag.clone());
        return;
    }
    match (&old.value, &mut new.value) {
        (Value::Map(before), Value::Map(entries)) => {
            let positions: BTreeMap<_, _> = before.iter().enumerate().map(|(at, (key, _))| (key.text(), at)).collect();
            entries.sort_by_cached_key(|(key, _)| positions.get(&key.text()).copied().unwrap_or(usize::MAX));
            for (key, value) in entries {
                match positions.get(&key.text()).copied() {
                    Some(at) => {
                        // JSON turns a key such as `8080` into a string.
                        key.value = before[at].0.value.clone();
                        restore(&before[at].0, key, known);
                        restore(&before[at].1, value, known);
                    }
                    None => [key, value].into_iter().for_each(tidy),
                }
            }
            new.is_flow = old.is_flow && !before.is_empty();
        }
        (Value::List(before), Value::List(items)) => {
            for (at, item) in pair_items(before, items).into_iter().zip(items) {
                match at {
                    Some(at) => restore(&before[at], item, known),
                    None => tidy(item),
                }
            }
            new.is_flow = old.is_flow && !before.is_empty();
        }
        _ => tidy(new),
    }
}

/// Gives the ordinary block style to data that came as JSON.
pub fn tidy(node: &mut Node) {
    node.is_flow = false;
    match &mut node.value {
        Value::Scalar(text, super::Style::Double) => node.value = Node::string(text).value,
        Value::Scalar(..) => {}
        Value::List(items) => items.iter_mut().for_each(tidy),
        Value::Map(entries) => entries.iter_mut().flat_map(|(key, value)| [key, value]).for_each(tidy),
    }
}

/// For each item, the old one that it continues: that with the same name or text, or else that in the same place.
fn pair_items(before: &[Node], items: &[Node]) -> Vec<Option<usize>> {
    fn identity(item: &Node) -> Option<&str> {
        item.text().or_else(|| item.get("name")?.text())
    }
    let mut by_identity = BTreeMap::<_, Vec<usize>>::new();
    for (at, item) in before.iter().enumerate().rev() {
        by_identity.entry(identity(item)).or_default().push(at);
    }
    let mut pairs: Vec<_> = items.iter().map(|item| by_identity.get_mut(&identity(item))?.pop()).collect();
    let taken: BTreeSet<_> = pairs.iter().flatten().copied().collect();
    if before.len() == items.len() {
        for (at, pair) in pairs.iter_mut().enumerate().filter(|(at, _)| !taken.contains(at)) {
            pair.get_or_insert(at);
        }
    }
    pairs
}
