//! A parent and its children at one moment.

use std::sync::Arc;

use jiff::Timestamp;
use rehook_core::{
    Problem, names,
    object::{
        ApiKind, ObjectId, Readiness,
        claim::Claimant,
        live::{Live, OwnerReference},
    },
    ownership::{removal, removal::Occasion},
    policy::description::Description,
    result::{outcomes::Outcomes, validate::Valid},
};

#[derive(Clone)]
pub struct Observation {
    pub parent: Arc<Live>,
    pub claimant: Claimant,
    /// Sorted by id. Each has a claim of the parent.
    pub children: Vec<Arc<Live>>,
    /// The kinds of which it may have more children, and why that cannot be told.
    pub unseen: Vec<(ApiKind, Problem)>,
    pub occasion: Occasion,
    /// See [`OwnerReference::ANCHOR`]. Absent outside a cluster.
    pub anchor: Option<Arc<OwnerReference>>,
    pub now: Timestamp,
}

impl Observation {
    /// Takes it that these are all of the parent's children.
    pub fn new(claimant: Claimant, parent: Arc<Live>, mut children: Vec<Arc<Live>>, now: Timestamp) -> Self {
        children.sort_by(|a, b| a.id.cmp(&b.id));
        children.dedup_by(|a, b| a.id == b.id);
        // The garbage collector may be done with `--cascade=orphan` before anyone looks, leaving only severed children.
        let is_orphaned = |child: &Arc<Live>| {
            child.claim_of(&claimant).is_some_and(|claim| claim.is_orphaned(child) && claimant.has_lost(claim, child))
        };
        let occasion = match parent.deleting {
            false => Occasion::Prune,
            true if removal::is_orphaning(&parent) || children.iter().any(is_orphaned) => Occasion::Orphan,
            true => Occasion::Finalize,
        };
        Self { parent, claimant, children, unseen: Vec::new(), occasion, anchor: None, now }
    }

    /// What the hooks would see if the parent were deleted now.
    pub fn once_deleted(&self) -> Self {
        let mut parent = self.parent.value();
        parent["metadata"]["deletionTimestamp"] = format!("{:.0}", self.now).into();
        Self { parent: Arc::new(Live::new(parent)), occasion: Occasion::Finalize, ..self.clone() }
    }

    /// Whether `finalize` has finished with the parent.
    pub fn is_finalized(&self) -> bool {
        let note = || self.parent.annotation(&names::finalized_annotation(&self.claimant.plugin));
        self.parent.deleting && note().is_some_and(|uid| uid == self.parent.uid)
    }

    /// Whether the parent's author accepts that its random values change.
    pub fn may_reseed(&self) -> bool {
        self.parent.annotation(names::RESEED_ANNOTATION).is_some_and(|value| value == "true")
    }

    pub(crate) fn outcomes(&self, module: &Description) -> Result<Outcomes, Problem> {
        let is_attached = module.parent(&self.parent.id.group, &self.parent.id.kind).is_some_and(|kind| kind.attach);
        Outcomes::of(&self.parent, is_attached.then_some(&self.claimant.plugin))
    }

    pub fn child(&self, id: &ObjectId) -> Option<&Arc<Live>> {
        self.children.binary_search_by(|child| child.id.cmp(id)).ok().map(|at| &self.children[at])
    }

    pub fn are_children_ready(&self) -> bool {
        self.children.iter().all(|child| child.readiness == Readiness::Ready)
    }

    /// Fails unless `children` is known to be all of them.
    pub fn check_complete(&self) -> Result<(), Problem> {
        self.unseen.first().map_or(Ok(()), |(_, problem)| Err(problem.clone()))
    }

    /// Fails if the result has a child of a kind that cannot be seen.
    pub fn check_covers(&self, result: &Valid) -> Result<(), Problem> {
        let is_wanted = |kind: &ApiKind| result.children.iter().any(|child| child.id.is(kind.group(), &kind.kind));
        self.unseen.iter().find(|(kind, _)| is_wanted(kind)).map_or(Ok(()), |(_, problem)| Err(problem.clone()))
    }
}
