//! Tells which items of three versions of a list are the same ones.

use std::collections::BTreeSet;

use super::likeness::{is_similar, leaves};
use crate::yaml::Node;

/// The fields that tell the items of Kubernetes' lists apart, from the surest on.
const MERGE_KEYS: [&str; 10] =
    ["mountPath", "devicePath", "name", "containerPort", "port", "ip", "topologyKey", "conditionType", "type", "image"];
/// Comparing each with each is for a few edited items, and would be slow for thousands.
const MOST_COMPARED: usize = 50;

/// For the original, updated and local list: a number for each item, which is the same in all that have it.
pub fn identify([original, updated, local]: [&[Node]; 3]) -> [Vec<usize>; 3] {
    let [theirs, ours] = [updated, local].map(|side| ancestors(original, side));
    let mut next = original.len();
    let mut fresh = || (next, next += 1).0;
    let theirs: Vec<usize> = theirs.into_iter().map(|ancestor| ancestor.unwrap_or_else(&mut fresh)).collect();
    // Both sides may have added the same item.
    let inherited = (0..updated.len()).filter(|at| theirs[*at] < original.len()).collect();
    let mut twins = Pairing {
        these: local,
        those: updated,
        pairs: ours.iter().map(|it| it.map(|_| usize::MAX)).collect(),
        taken: inherited,
    };
    twins.by_content();
    twins.by(|item| MERGE_KEYS.iter().find_map(|field| key(item, field)), false);
    let ours = ours
        .iter()
        .zip(twins.pairs)
        .map(|(ancestor, twin)| ancestor.or_else(|| Some(theirs[twin?])).unwrap_or_else(&mut fresh))
        .collect();
    [(0..original.len()).collect(), theirs, ours]
}

/// How a message names an item.
pub fn title(item: &Node) -> Option<String> {
    MERGE_KEYS.iter().find_map(|field| key(item, field))
}

fn key(item: &Node, field: &str) -> Option<String> {
    let value = item.get(field)?.text()?;
    // A function of a Kptfile stays the same one when its tag changes.
    let untagged = value.rsplit_once(':').filter(|(_, tag)| field == "image" && !tag.contains('/'));
    Some(format!("{field}={}", untagged.map_or(value, |(name, _)| name)))
}

fn ancestors(original: &[Node], side: &[Node]) -> Vec<Option<usize>> {
    let mut pairing = Pairing { these: side, those: original, pairs: vec![None; side.len()], taken: BTreeSet::new() };
    pairing.by_content();
    for field in MERGE_KEYS {
        pairing.by(|item| key(item, field), false);
    }
    let open: Vec<usize> = (0..original.len()).filter(|at| !pairing.taken.contains(at)).take(MOST_COMPARED).collect();
    for at in Vec::from_iter((0..side.len()).filter(|at| pairing.pairs[*at].is_none()).take(MOST_COMPARED)) {
        // An item with nothing to name it by is the one whose place it has taken.
        let place = at.checked_sub(1).map_or(Some(0), |before| Some(pairing.pairs[before]? + 1));
        let fits =
            |old: &usize| is_similar(&original[*old], &side[at]) || (place == Some(*old) && title(&side[at]).is_none());
        let mut candidates = place.into_iter().filter(|place| open.contains(place)).chain(open.iter().copied());
        pairing.pairs[at] = candidates.find(|old| !pairing.taken.contains(old) && fits(old));
        pairing.taken.extend(pairing.pairs[at]);
    }
    pairing.pairs
}

struct Pairing<'a> {
    these: &'a [Node],
    those: &'a [Node],
    pairs: Vec<Option<usize>>,
    taken: BTreeSet<usize>,
}

impl Pairing<'_> {
    fn by_content(&mut self) {
        self.by(|item| Some(Vec::from_iter(leaves(item)).join("\n")), true);
    }

    fn by(&mut self, key: impl Fn(&Node) -> Option<String>, takes_namesakes: bool) {
        super::pairing::pair_by_key((self.these, self.those), &mut self.pairs, &mut self.taken, key, takes_namesakes);
    }
}
