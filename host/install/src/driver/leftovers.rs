//! Gives the host time to prune the children that the plugin is about to lose its rights to.

use std::{collections::BTreeMap, time::Duration};

use anyhow::Result;
use rehook_core::policy::grants::Grants;
use tokio::time::{Instant, sleep};

use super::Caller;
use crate::{cluster::Cluster, plan::leftovers};

/// How long the host may go without pruning one.
const PATIENCE: Duration = Duration::from_secs(15);
const BETWEEN_LISTS: Duration = Duration::from_secs(1);

/// Waits while the host prunes the children that `narrowed` does not cover, and warns of those that stay.
pub async fn wait_until_pruned(cluster: &Cluster, caller: &impl Caller, plugin: &str, narrowed: &Grants) -> Result<()> {
    let Some(live) = cluster.plugin(plugin).await? else { return Ok(()) };
    let (served, kinds) = (live.spec.parents.check()?, leftovers::affected_kinds(&live, narrowed));

    let (mut fewest, mut since) = (usize::MAX, Instant::now());
    let left = loop {
        let mut left = BTreeMap::new();
        for &kind in &kinds {
            left.insert(kind, leftovers::out_of_reach(kind, caller.children(plugin, kind).await?, narrowed, &served));
        }
        left.retain(|_, children| !children.is_empty());
        let count = left.values().map(Vec::len).sum();
        if count < fewest {
            (fewest, since) = (count, Instant::now());
        }
        if count == 0 || since.elapsed() > PATIENCE {
            break left;
        }
        sleep(BETWEEN_LISTS).await;
    };
    for (kind, children) in left {
        let resource = format!("{}.{}", kind.plural, kind.group());
        caller.warn(format!(
            "the plugin loses its right to {} of its children, such as {}, so they stay; to have them \
             pruned, install again with `--grant manage:{}`",
            children.len(),
            children[0],
            resource.trim_end_matches('.'),
        ));
    }
    Ok(())
}
