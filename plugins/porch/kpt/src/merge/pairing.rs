//! Finds a resource again in another version of a package, where it may have another namespace, name or file.

use std::collections::{BTreeMap, BTreeSet};

use super::likeness::is_similar;
use crate::package::{Resource, is_kptfile};

/// What kpt writes on a resource that it fetches: `group|kind|namespace|name`.
const UPSTREAM_IDENTIFIER: &str = "internal.kpt.dev/upstream-identifier";

/// From the surest to the least sure. All have the resource's name.
const KEYS: [fn(&Resource) -> Option<String>; 5] = [
    |it| Some(format!("{}|{}", it.path, identity(it))),
    |it| Some(format!("{}|{}", directory(it), identity(it))),
    |it| Some(format!("{}|{}", it.path, upstream_identity(it))),
    |it| Some(format!("{}|{}|{}", it.path, kind(it), it.node.name())),
    |it| (!is_kptfile(&it.path)).then(|| identity(it)),
];

fn directory(resource: &Resource) -> &str {
    resource.path.rsplit_once('/').map_or("", |(directory, _)| directory)
}

fn kind(resource: &Resource) -> String {
    format!("{}|{}", resource.node.group_and_version().0, resource.node.kind())
}

fn identity(resource: &Resource) -> String {
    let namespace = Some(resource.node.namespace()).filter(|it| !it.is_empty()).unwrap_or("default");
    format!("{}|{namespace}|{}", kind(resource), resource.node.name())
}

fn upstream_identity(resource: &Resource) -> String {
    match resource.node.text_at(&["metadata", "annotations", UPSTREAM_IDENTIFIER]) {
        "" => identity(resource),
        identifier => identifier.replace("|~C|", "|default|"),
    }
}

/// For each resource, the place of its counterpart in `versions`, which list the same resources in several states.
pub fn pair(resources: &[Resource], versions: &[&[Resource]]) -> Vec<Option<usize>> {
    let (mut pairs, mut taken) = by_name(resources, versions);
    for others in versions {
        // What is left may have been renamed, or replaced by something else.
        let (mut guesses, mut guessed) = (pairs.clone(), taken.clone());
        pair_by_key(
            (resources, others),
            &mut guesses,
            &mut guessed,
            |it| Some(format!("{}|{}", it.path, kind(it))),
            true,
        );
        for (at, guess) in guesses.into_iter().enumerate() {
            let resource = &resources[at];
            let fits = |guess: &usize| is_kptfile(&resource.path) || is_similar(&resource.node, &others[*guess].node);
            pairs[at] = pairs[at].or_else(|| guess.filter(fits));
            taken.extend(pairs[at]);
        }
    }
    pairs
}

/// Resources with no common past are the same only if they are named alike. Also gives the places that were taken.
pub fn by_name(resources: &[Resource], versions: &[&[Resource]]) -> (Vec<Option<usize>>, BTreeSet<usize>) {
    let (mut pairs, mut taken) = (vec![None; resources.len()], BTreeSet::new());
    for (rank, key) in KEYS.iter().enumerate() {
        versions.iter().for_each(|others| pair_by_key((resources, others), &mut pairs, &mut taken, key, rank == 0));
    }
    (pairs, taken)
}

/// Pairs those that are still single. Several with one key go by their order, if `takes_namesakes`, or else stay single.
pub fn pair_by_key<T>(
    (these, those): (&[T], &[T]),
    pairs: &mut [Option<usize>],
    taken: &mut BTreeSet<usize>,
    key: impl Fn(&T) -> Option<String>,
    takes_namesakes: bool,
) {
    let mut groups = BTreeMap::<String, (Vec<usize>, Vec<usize>)>::new();
    for (at, key) in (0..these.len()).filter(|at| pairs[*at].is_none()).filter_map(|at| Some((at, key(&these[at])?))) {
        groups.entry(key).or_default().0.push(at);
    }
    for (at, key) in (0..those.len()).filter(|at| !taken.contains(at)).filter_map(|at| Some((at, key(&those[at])?))) {
        groups.entry(key).or_default().1.push(at);
    }
    for (these, those) in
        groups.into_values().filter(|(these, those)| takes_namesakes || (these.len(), those.len()) == (1, 1))
    {
        for (this, that) in these.into_iter().zip(those) {
            pairs[this] = Some(that);
            taken.insert(that);
        }
    }
}

/// Each of the original resources as rendering leaves it. A function may rename one, but leaves it in its place.
pub fn as_rendered(original: &[Resource], rendered: &[Resource]) -> Vec<Resource> {
    let (mut pairs, mut taken) = by_name(original, &[rendered]);
    pair_by_key((original, rendered), &mut pairs, &mut taken, |it| Some(format!("{}|{}", it.path, kind(it))), true);
    original.iter().zip(pairs).map(|(resource, pair)| pair.map_or(resource, |at| &rendered[at]).clone()).collect()
}
