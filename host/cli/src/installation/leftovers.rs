//! The children that a swap puts out of the plugin's reach. The host can prune them only while the old rights last.

use std::{collections::BTreeMap, time::Duration};

use anyhow::Result;
use rehook_controller::{Api, labelled_children};
use rehook_core::{
    object::{ApiKind, ObjectId},
    policy::grants::{Grants, Scope, Verbs},
};
use tokio::time::{Instant, sleep};

use crate::{cluster::Cluster, console};

/// How long the host may go without pruning one.
const PATIENCE: Duration = Duration::from_secs(15);
const BETWEEN_LISTS: Duration = Duration::from_secs(1);

/// Waits while the host prunes the children that `narrowed` does not cover, and warns of those that stay.
pub async fn see_off(cluster: &Cluster, plugin: &str, narrowed: &Grants) -> Result<()> {
    let Some(live) = cluster.plugin(plugin).await? else { return Ok(()) };
    let (api, granted) = (Api::new(cluster.client()), live.spec.all_grants());
    let selected = live.spec.parents.check()?;
    let mut kinds = live.status.map(|status| status.child_kinds).unwrap_or_default();
    kinds
        .retain(|kind| granted.watch_scopes(kind, Verbs::CONTRIBUTE) != narrowed.watch_scopes(kind, Verbs::CONTRIBUTE));

    let (mut fewest, mut since) = (usize::MAX, Instant::now());
    let left = loop {
        let mut left = out_of_reach(&api, plugin, &kinds, narrowed).await?;
        // Those in a namespace that it no longer serves are meant to stay.
        left.retain(|_, children| {
            children.retain(|child| child.namespace.is_empty() || selected.has_namespace(&child.namespace));
            !children.is_empty()
        });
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
        console::note(format!(
            "warning: the plugin loses its right to {} of its children, such as {}, so they stay; to have them \
             pruned, install again with `--grant manage:{}`",
            children.len(),
            children[0],
            resource.trim_end_matches('.'),
        ));
    }
    Ok(())
}

async fn out_of_reach<'a>(
    api: &Api,
    plugin: &str,
    kinds: &'a [ApiKind],
    narrowed: &Grants,
) -> Result<BTreeMap<&'a ApiKind, Vec<ObjectId>>> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for kind in kinds {
        let scopes = narrowed.watch_scopes(kind, Verbs::CONTRIBUTE);
        for child in labelled_children(api, plugin, kind).await? {
            if !scopes.iter().any(|scope| scope.contains(&Scope::new(&child.namespace, &child.name))) {
                found.entry(kind).or_default().push(child);
            }
        }
    }
    Ok(found)
}
