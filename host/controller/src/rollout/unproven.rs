//! Keeps the list of the parents that are still guarded. Each is named by its `parent_mark`.

use std::collections::BTreeSet;

use rehook_api::{PluginStatus, Unproven};

const MOST_LISTED: usize = 2000;
const MOST_GROUPS: usize = 4;

/// `parents` is absent if they cannot be named. One that is listed already stays with the module that it was proven on.
pub fn add(status: &mut PluginStatus, former: Option<u32>, parents: Option<BTreeSet<String>>) {
    let groups = &mut status.unproven;
    let is_new = |mark: &String| !groups.iter().any(|group| group.all || group.parents.binary_search(mark).is_ok());
    let parents = parents.map(|parents| parents.into_iter().filter(is_new).collect::<BTreeSet<_>>());
    if parents.as_ref().is_some_and(BTreeSet::is_empty) {
        return;
    }
    match (groups.len() >= MOST_GROUPS).then(|| groups.remove(MOST_GROUPS - 1)) {
        // With no former module, nothing is excused. That is safe for both.
        Some(last) => {
            let both = parents.filter(|_| !last.all).map(|parents| parents.into_iter().chain(last.parents).collect());
            groups.push(group(None, both));
        }
        None => groups.push(group(former, parents)),
    }
}

/// Takes off the list all but these, which are the parents that exist and are not proven.
pub fn keep_only(status: &mut PluginStatus, unproven: &BTreeSet<String>) {
    for listed in &mut status.unproven {
        let parents = match listed.all {
            true => unproven.clone(),
            false => listed.parents.iter().filter(|mark| unproven.contains(*mark)).cloned().collect(),
        };
        *listed = group(listed.former, Some(parents));
    }
    status.unproven.retain(|listed| listed.all || !listed.parents.is_empty());
}

/// A candidate has replaced the module of the rollout `replaced`. These parents did not prove it, or any may not have.
pub fn promoted(status: &mut PluginStatus, replaced: u32, unproven: Option<BTreeSet<String>>) {
    unproven.iter().for_each(|unproven| keep_only(status, unproven));
    // What an undone candidate would have lost is no excuse for its successor.
    status.unproven.iter_mut().for_each(|listed| listed.former = listed.former.min(Some(replaced)));
    add(status, Some(replaced), unproven);
}

fn group(former: Option<u32>, parents: Option<BTreeSet<String>>) -> Unproven {
    let parents = parents.filter(|parents| parents.len() <= MOST_LISTED);
    Unproven { former, all: parents.is_none(), parents: parents.into_iter().flatten().collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marks(range: std::ops::Range<usize>) -> BTreeSet<String> {
        range.map(|number| format!("{number:04}")).collect()
    }

    fn shape(status: &PluginStatus) -> Vec<(Option<u32>, usize, bool)> {
        status.unproven.iter().map(|listed| (listed.former, listed.parents.len(), listed.all)).collect()
    }

    #[test]
    fn a_parent_that_sits_out_two_swaps_is_still_compared_with_the_first_module() {
        let mut status = PluginStatus::default();
        promoted(&mut status, 1, Some(marks(0..2)));
        add(&mut status, Some(3), Some(marks(0..5)));
        promoted(&mut status, 2, Some(marks(1..9)));
        assert_eq!(shape(&status), [(Some(1), 1, false), (Some(2), 3, false), (Some(2), 4, false)]);
    }

    #[test]
    fn the_list_stays_bounded_and_leaves_nobody_out() {
        let mut status = PluginStatus::default();
        (0..6).for_each(|number| add(&mut status, Some(number as u32), Some(marks(number..number + 1))));
        assert_eq!(shape(&status), [(Some(0), 1, false), (Some(1), 1, false), (Some(2), 1, false), (None, 3, false)]);

        status.unproven.clear();
        add(&mut status, Some(1), Some(marks(0..MOST_LISTED + 1)));
        assert_eq!(shape(&status), [(Some(1), 0, true)]);
        keep_only(&mut status, &marks(0..7));
        assert_eq!(shape(&status), [(Some(1), 7, false)]);
        keep_only(&mut status, &marks(0..0));
        assert_eq!(shape(&status), []);
    }
}
