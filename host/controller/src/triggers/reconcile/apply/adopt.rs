//! Marks another parent's child as waited for, so that it is passed on and not deleted when that parent gives it up.

use rehook_core::{
    names,
    object::{
        ApiKind, ObjectId,
        claim::{Disposal, Role},
        live::{Live, Part},
    },
    ownership::removal::{Removal, awaited_by},
    reason,
    result::validate::Wanted,
};
use serde_json::json;

use super::Applier;
use crate::{cache::Purpose, runtime::Runtime, triggers::reconcile::notes::Halt};

impl Applier<'_, '_> {
    /// Of several that wait, the first has the mark.
    pub(super) async fn await_adoption(&mut self, kind: &ApiKind, live: &Live) -> Result<(), Halt> {
        let (parent, marked) = (&self.seen.claimant.parent, awaited_by(live));
        let may_be_deleted = live.claims.iter().any(|claim| {
            claim.role == Role::Owner && claim.disposal == Disposal::Delete && claim.parent != parent.path()
        });
        if !may_be_deleted || live.deleting || marked.as_ref().is_some_and(|first| *first != parent.path()) {
            return Ok(());
        }
        self.notes.awaited.insert(live.id.clone());
        self.memory.awaited.insert(live.id.clone(), kind.clone());
        if marked.is_none() {
            let mut body = live.bare_manifest();
            body["metadata"]["annotations"][names::AWAITED_BY_ANNOTATION] = json!(parent.path());
            match self.runtime.api.apply(kind, names::ADOPTER_MANAGER, &body).await {
                Err(error) if error.is_conflict() => return Err(Halt::Stale),
                written => drop(
                    written.map_err(|it| it.problem(format_args!("marking {}", live.id), reason::CHILD_REJECTED))?,
                ),
            }
        }
        Ok(())
    }

    /// Takes off the marks of parents that went while no host ran. That is known only of this plugin's.
    pub(super) async fn drop_stale_marks(&mut self, leaving: &[Removal]) -> Result<(), Halt> {
        let runtime = self.runtime;
        let has_gone = |parent: &ObjectId| {
            runtime.charter.parent_kinds.iter().any(|kind| parent.is(kind.group(), &kind.kind))
                && runtime.charter.selected.has_namespace(&parent.namespace)
                && runtime.cache.find(Purpose::Parents, parent).is_none()
        };
        let mut outcome = Ok(());
        for Removal { child, .. } in leaving {
            if let Some(adopter) = awaited_by(child).and_then(|path| ObjectId::from_path(&path)).filter(has_gone)
                && stop_awaiting(runtime, &adopter, &self.kind_of(child)?, &child.id).await
            {
                outcome = Err(Halt::Stale);
            }
        }
        outcome
    }

    /// A mark may be from before a restart.
    pub(super) fn note_adopted(&mut self, child: &Wanted, live: &Live) {
        if let Some(kind) = child.kind.as_ref().filter(|_| child.options.adopt)
            && live.field_set(names::ADOPTER_MANAGER, Part::Main).is_some()
            && awaited_by(live).is_none()
        {
            self.memory.awaited.insert(live.id.clone(), kind.api.clone());
        }
    }

    /// Takes the mark off what it has adopted, or no longer wants.
    pub(super) async fn forget_awaited(&mut self) {
        for (child, kind) in self.memory.awaited.clone() {
            if !self.notes.awaited.contains(&child) && stop_awaiting(self.runtime, &self.parent.id, &kind, &child).await
            {
                self.memory.awaited.remove(&child);
            }
        }
    }
}

/// Gives whether the mark is off. One that stays only has the child retained.
pub async fn stop_awaiting(runtime: &Runtime, parent: &ObjectId, kind: &ApiKind, child: &ObjectId) -> bool {
    let Ok(live) = runtime.api.get_live(kind, child).await else { return false };
    match live.filter(|live| live.annotation(names::AWAITED_BY_ANNOTATION) == Some(parent.path())) {
        Some(live) => runtime.api.apply(kind, names::ADOPTER_MANAGER, &live.bare_manifest()).await.is_ok(),
        None => true,
    }
}
