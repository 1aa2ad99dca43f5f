//! Tells of the children that a swap has put out of the plugin's reach.

use anyhow::Result;
use rehook_api::Plugin;

use super::Caller;
use crate::plan::leftovers;

/// The canary has pruned most of them. Those of a parent that waited, or was suspended, stay.
pub async fn warn(caller: &impl Caller, before: Option<&Plugin>, now: &Plugin) -> Result<()> {
    let Some(before) = before else { return Ok(()) };
    let (name, served, narrowed) =
        (now.metadata.name.as_deref().unwrap_or_default(), now.spec.parents.check()?, now.spec.all_grants());
    for kind in leftovers::affected_kinds(before, &narrowed) {
        let children = leftovers::out_of_reach(kind, caller.children(name, kind).await?, &narrowed, &served);
        let Some(first) = children.first() else { continue };
        let resource = format!("{}.{}", kind.plural, kind.group());
        caller.warn(format!(
            "the plugin loses its right to {} of its children, such as {first}, so they stay; to have them \
             pruned, install again with `--grant manage:{}`",
            children.len(),
            resource.trim_end_matches('.'),
        ));
    }
    Ok(())
}
