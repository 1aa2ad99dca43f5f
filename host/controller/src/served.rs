//! Lists the parents that a Plugin serves, from outside the host.

use rehook_api::Plugin;
use rehook_core::{Problem, object::live::Live, reason};

use crate::Api;

/// With `only_in`, just those in that namespace. A kind that the server does not serve has none.
pub async fn served_parents(api: &Api, plugin: &Plugin, only_in: Option<&str>) -> Result<Vec<Live>, Problem> {
    let Some(status) = &plugin.status else { return Ok(Vec::new()) };
    let (selected, mut parents) = (status.parents.check()?, Vec::new());
    let is_served =
        |parent: &Live| !parent.id.is_the_hosts() && selected.includes(&parent.id.namespace, &parent.labels);
    for kind in &status.parent_kinds {
        for place in only_in.map_or_else(|| selected.places(), |namespace| vec![namespace]) {
            match api.list(kind, place, &[], |parent| Some(parent).filter(is_served)).await {
                Ok((listed, _)) => parents.extend(listed.into_iter().flatten()),
                Err(error) if error.is_missing() => {}
                Err(error) => return Err(Problem::new(reason::UNAVAILABLE, format!("listing {kind}: {error}"))),
            }
        }
    }
    Ok(parents)
}
