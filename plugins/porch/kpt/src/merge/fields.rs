//! Merges three versions of one resource.

use std::collections::BTreeMap;

use super::{likeness::is_same, lists};
use crate::yaml::{Node, Value, carry};

/// The original, the updated and the local one. `None` stands for a field that is absent.
pub type Sides<'a> = [Option<&'a Node>; 3];

/// Where both sides changed a value, upstream's wins, as in kpt.
pub fn merge(sides: Sides, path: &str, on_conflict: &mut dyn FnMut(&str)) -> Option<Node> {
    let [original, updated, local] = sides;
    let agree =
        |a: Option<&Node>, b: Option<&Node>| a.zip(b).map_or(a.is_none() == b.is_none(), |(a, b)| is_same(a, b));
    if agree(original, updated) || agree(local, updated) {
        return local.cloned();
    }
    let is_edited = !agree(original, local);
    if let (Some(updated), Some(local)) = (updated, local) {
        let all = |holds: fn(&Node) -> bool| sides.iter().flatten().all(|node| holds(node));
        let value = match () {
            () if all(Node::is_map) => Some(Value::Map(merge_maps(sides, path, on_conflict))),
            () if all(Node::is_list) && is_edited => Some(Value::List(merge_lists(sides, path, on_conflict))),
            () => merge_lines(original, updated, local),
        };
        if let Some(value) = value {
            let is_flow = local.is_flow && (local.entries().next().is_some() || !local.items().is_empty());
            return Some(Node { value, is_flow, ..local.clone() });
        }
    }
    if is_edited {
        on_conflict(path.trim_start_matches('.'));
    }
    let mut taken = updated?.clone();
    local.iter().for_each(|local| carry(local, &mut taken));
    Some(taken)
}

fn merge_maps(sides: Sides, path: &str, on_conflict: &mut dyn FnMut(&str)) -> Vec<(Node, Node)> {
    let entries = sides.map(|side| match side.map(|node| &node.value) {
        Some(Value::Map(entries)) => {
            Vec::from_iter(entries.iter().map(|entry| (entry.0.text().unwrap_or_default(), entry)))
        }
        _ => Vec::new(),
    });
    let by_key = entries.each_ref().map(|side| BTreeMap::from_iter(side.iter().copied()));
    let all = entries[2].iter().chain(entries[1].iter().filter(|(key, _)| !by_key[2].contains_key(key)));
    let merged = all.filter_map(|(key, (written, _))| {
        let values = by_key.each_ref().map(|side| side.get(key).map(|(_, value)| value));
        Some((written.clone(), merge(values, &format!("{path}.{key}"), on_conflict)?))
    });
    merged.collect()
}

/// The order is the local one, and an item that only upstream has follows the one that it follows there.
fn merge_lists(sides: Sides, path: &str, on_conflict: &mut dyn FnMut(&str)) -> Vec<Node> {
    let items = sides.map(|side| side.map_or(&[][..], Node::items));
    let ids = lists::identify(items);
    let by_id = [0, 1, 2].map(|side| BTreeMap::from_iter(ids[side].iter().copied().zip(items[side])));
    let (mut followers, mut last) = (BTreeMap::<Option<usize>, Vec<usize>>::new(), None);
    for id in &ids[1] {
        if by_id[2].contains_key(id) {
            last = Some(*id);
        } else {
            followers.entry(last).or_default().push(*id);
        }
    }
    let order = [None].into_iter().chain(ids[2].iter().copied().map(Some));
    let order = order.flat_map(|id| id.into_iter().chain(followers.remove(&id).unwrap_or_default()));
    let merged = order.enumerate().filter_map(|(at, id)| {
        let versions = by_id.each_ref().map(|side| side.get(&id).copied());
        let title = versions.iter().flatten().find_map(|item| lists::title(item)).unwrap_or(at.to_string());
        merge(versions, &format!("{path}[{title}]"), on_conflict)
    });
    merged.collect()
}

/// For a string that holds a file.
fn merge_lines(original: Option<&Node>, updated: &Node, local: &Node) -> Option<Value> {
    let old = original?.text().filter(|text| text.contains('\n'))?;
    let merged = diffy::merge(old, local.text()?, updated.text()?).ok()?;
    Some(Node::string(&merged).value)
}
