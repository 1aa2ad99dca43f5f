//! Which parents are this Plugin's: taking them so that no other has them too, and letting them go.
//!
//! A Plugin looks for a rival, puts its claim in its status, and looks again. Of two that do so at once, on whatever
//! shards, at least one sees the other, and that one withdraws.

use rehook_api::PluginStatus;
use rehook_core::{
    Problem,
    object::{ApiKind, ObjectId, live::Live},
    policy::{
        description::{Description, ParentKind},
        grants::Verbs,
        selection::Selected,
    },
    reason,
};
use serde::Deserialize;
use std::collections::BTreeSet;
use tokio::time::Instant;

use super::Plugin;
use crate::{
    LoadedRevision,
    api::plugins,
    backoff::Retry,
    finalizers::{release_anchors, release_in},
};

#[derive(Default)]
pub struct Hold {
    /// What was found to have no rival.
    granted: Option<(Vec<ParentKind>, Selected)>,
    clash: Option<Problem>,
    retry: Retry,
}

impl Hold {
    pub fn is_granted(&self) -> bool {
        self.granted.is_some()
    }
}

impl Plugin {
    /// Gives the clash with a Plugin that holds some of the same parents. Fails if the Plugins cannot be listed.
    pub(super) async fn find_clash(&self, module: &Description, wanted: &Selected) -> Result<Option<Problem>, Problem> {
        let check = |other: Live| {
            let status = PluginStatus::deserialize(&other.value()["status"]).unwrap_or_default();
            if other.id.name == self.name { Ok(()) } else { status.check_clash(&other.id.name, module, wanted) }
        };
        let listed = self.services.api.list(&plugins(), "", &[], check).await;
        Ok(listed
            .map_err(|error| error.problem("listing Plugins", reason::UNAVAILABLE))?
            .0
            .into_iter()
            .find_map(Result::err))
    }

    /// Gives the clash that keeps the module from serving, if there is one. `health` is published with the claim.
    pub(super) async fn hold_parents(
        &mut self,
        module: &LoadedRevision,
        health: &Result<(), Problem>,
    ) -> Result<Option<Problem>, Problem> {
        let wanted = (module.description().parents.clone(), self.selected.clone());
        if self.hold.granted.as_ref() == Some(&wanted) {
            return Ok(None);
        }
        self.hold.granted = None;
        if self.hold.clash.is_some() && !self.hold.retry.is_due(self.live.generation, Instant::now()) {
            return Ok(self.hold.clash.clone());
        }
        let mut clash = self.find_clash(module.description(), &self.selected).await?;
        self.state.status.holds_parents = clash.is_none();
        if clash.is_none() && self.state.status != self.published {
            self.publish(health.clone()).await?;
            clash = self.find_clash(module.description(), &self.selected).await?;
            self.state.status.holds_parents = clash.is_none();
        }
        if clash.is_some() {
            self.hold.clash = clash.clone();
            self.hold.retry.failed(self.live.generation, Instant::now());
        } else {
            self.hold = Hold { granted: Some(wanted), ..Hold::default() };
        }
        Ok(clash)
    }

    /// Lets go of the parents in kinds and namespaces that are no longer served, while the rights to them last.
    pub(super) async fn settle_parents(&mut self, module: &LoadedRevision) -> Result<(), Problem> {
        let parents = &module.description().parents;
        let is_kept = |old: &ApiKind| parents.iter().any(|parent| parent.kind.same_objects(old));
        let (kept, dropped): (Vec<_>, Vec<_>) = self.state.status.parent_kinds.iter().cloned().partition(is_kept);
        let (api, before) =
            (self.services.api.as_plugin(&self.name), self.state.status.parents.check().unwrap_or_default());
        let is_left = |namespace: &str| !self.selected.has_namespace(namespace);
        for place in before.places() {
            self.excuse_lost_rights(release_in(&api, &self.name, &dropped, place, |_| true).await)?;
            if is_left(place) {
                self.excuse_lost_rights(release_in(&api, &self.name, &kept, place, is_left).await)?;
            }
            if !self.state.status.finalized_kinds.is_empty() && (is_left(place) || !dropped.is_empty()) {
                let is_dropped = |parent: &ObjectId| dropped.iter().any(|kind| parent.is(kind.group(), &kind.kind));
                self.release_children(place, |parent| is_dropped(parent) || is_left(&parent.namespace)).await;
            }
        }
        self.state.status.parents = self.state.status.selection(&self.spec);
        self.state.status.parent_kinds = parents.iter().map(|parent| parent.kind.clone()).collect();
        self.state.status.attached_kinds =
            parents.iter().filter(|parent| parent.attach).map(|parent| parent.kind.clone()).collect();
        self.state.status.finalized_kinds = parents.iter().filter_map(ParentKind::finalized).cloned().collect();
        Ok(())
    }

    pub(super) async fn release_all_parents(&self) -> Result<(), Problem> {
        let api = self.services.api.as_plugin(&self.name);
        for place in self.state.status.parents.check().unwrap_or_default().places() {
            let released = release_in(&api, &self.name, &self.state.status.parent_kinds, place, |_| true).await;
            // A namespace that was deleted took the plugin's Role with it.
            if place.is_empty() {
                released?
            } else {
                self.excuse_lost_rights(released)?
            }
            self.release_children(place, |_| true).await;
        }
        Ok(())
    }

    /// A kind that cannot be listed must not keep a Plugin from going. Its children then outlast their parent.
    async fn release_children(&self, place: &str, is_left: impl Fn(&ObjectId) -> bool) {
        let api = self.services.api.as_plugin(&self.name);
        let grants = self.spec.grants.union(&self.spec.extra_grants);
        for kind in self.child_kinds.all() {
            // A plugin with parents everywhere may have its right to a kind in some namespaces only.
            let granted: Option<BTreeSet<String>> =
                grants.watch_scopes(&kind, Verbs::CONTRIBUTE).into_iter().map(|scope| scope.namespace).collect();
            for place in
                granted.filter(|granted| place.is_empty() && !granted.is_empty()).unwrap_or([place.into()].into())
            {
                if let Err(problem) =
                    release_anchors(&api, &self.name, std::slice::from_ref(&kind), &place, &is_left).await
                {
                    tracing::warn!(plugin = self.name, %problem, "children may keep their second owner");
                }
            }
        }
    }

    fn excuse_lost_rights(&self, released: Result<(), Problem>) -> Result<(), Problem> {
        match released {
            Err(problem) if problem.reason == reason::NOT_GRANTED => {
                tracing::warn!(plugin = self.name, %problem, "finalizers may be left behind");
                Ok(())
            }
            released => released,
        }
    }
}
