//! The children that a swap puts out of the plugin's reach. The host can prune them only while the old rights last.

use rehook_api::{Plugin, Revision};
use rehook_core::{
    object::{ApiKind, ObjectId},
    policy::{
        grants::{Grants, Scope, Verbs},
        selection::Selected,
    },
};

/// The kinds of children that the plugin reaches differently under `narrowed`.
pub fn affected_kinds<'a>(plugin: &'a Plugin, narrowed: &Grants) -> Vec<&'a ApiKind> {
    let serving = plugin.status.as_ref().and_then(|status| status.active.as_ref());
    let granted = serving.map_or_else(|| plugin.spec.all_grants(), Revision::all_grants);
    let differs = |kind: &&ApiKind| {
        granted.watch_scopes(kind, Verbs::CONTRIBUTE) != narrowed.watch_scopes(kind, Verbs::CONTRIBUTE)
    };
    plugin.status.iter().flat_map(|status| &status.child_kinds).filter(differs).collect()
}

/// The `children` that `narrowed` does not cover. Those in a namespace that is no longer `served` are meant to stay.
pub fn out_of_reach(
    kind: &ApiKind,
    mut children: Vec<ObjectId>,
    narrowed: &Grants,
    served: &Selected,
) -> Vec<ObjectId> {
    let scopes = narrowed.watch_scopes(kind, Verbs::CONTRIBUTE);
    children.retain(|child| {
        let is_covered = scopes.iter().any(|scope| scope.contains(&Scope::new(&child.namespace, &child.name)));
        !is_covered && (child.namespace.is_empty() || served.has_namespace(&child.namespace))
    });
    children
}

#[cfg(test)]
mod tests {
    use rehook_core::policy::selection::Selection;
    use serde_json::json;

    use super::*;
    use crate::fixtures::*;

    #[test]
    fn only_uncovered_children_in_a_served_namespace_are_waited_for() {
        let (pods, services) = (ApiKind::new("v1", "Pod", "pods"), ApiKind::new("v1", "Service", "services"));
        let mut live = plugin("web", "new", json!({"childKinds": [pods, services]}));
        live.spec.grants = managing("pods").union(&managing("services"));
        let mut narrowed = managing("pods");
        narrowed.rules[0].namespaces = vec!["covered".into()];
        let narrowed = narrowed.union(&managing("services"));
        assert_eq!(affected_kinds(&live, &narrowed), [&pods]);

        let pod = |namespace| ObjectId::of(&json!({"kind": "Pod", "metadata": {"name": "a", "namespace": namespace}}));
        let served = Selection { namespaces: vec!["covered".into(), "lost".into()], ..Selection::default() };
        let children = ["covered", "lost", "unserved"].map(pod).into();
        assert_eq!(out_of_reach(&pods, children, &narrowed, &served.check().unwrap()), [pod("lost")]);
    }
}
