//! What the host reports. It is also all that the host remembers across a restart.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use rehook_core::{
    Problem,
    object::ApiKind,
    policy::{
        description::Description,
        selection::{Selected, Selection},
    },
    reason,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{PluginSpec, Revision, Trail};

/// What the host reports.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("default" = { "observedGeneration": -1 }))]
pub struct PluginStatus {
    /// The generation of the spec that the rest describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The digest of the serving module.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub active_digest: Option<String>,
    /// The serving module and its config.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub active: Option<Revision>,
    /// `Ready`: a module is serving. `Synced`: it is the one that the spec names, or else why not.
    /// `Reconciling` and `Stalled` are there while they hold, as kstatus reads them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The latest rollout, running or ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<Rollout>,
    /// Ended rollouts, newest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<PastRollout>,
    /// The losses that wait for an approval, in a rollout or after it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held: Option<Held>,
    /// The ids of the losses that were approved, run together.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub approved: String,
    /// The parents that are still guarded against losses, by where they come from.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unproven: Vec<Unproven>,
    /// Whether a rollout has ended, and the host has yet to finish the CRDs and take back rights.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub finishing: bool,
    /// Whether the host may have put webhooks in force, which it then has to withdraw.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub webhooks: bool,
    /// The APIServices that the host may have made, which it then has to remove.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub api_services: Vec<String>,
    /// The roles of earlier specs, which the host deletes once neither the spec nor the serving module needs them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub retiring: Vec<RoleSet>,
    /// The kinds whose objects may carry this plugin's finalizer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parent_kinds: Vec<ApiKind>,
    /// Those of `parentKinds` whose status it leaves to another controller.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attached_kinds: Vec<ApiKind>,
    /// Those of `parentKinds` that have a `finalize` hook.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub finalized_kinds: Vec<ApiKind>,
    /// Which objects of `parentKinds` may carry its finalizer.
    #[serde(skip_serializing_if = "Selection::is_empty")]
    pub parents: Selection,
    /// Whether those objects are its alone. The host sets this, and looks for a rival once more, before it writes to any.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub holds_parents: bool,
    /// Every kind that the plugin has written, so that a later module can prune what an earlier one made.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub child_kinds: Vec<ApiKind>,
    /// The host's key, which signs the plugin's claims and seeds its hooks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<KeyInUse>,
}

/// Names a key, and gives nothing of it away.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct KeyInUse {
    /// A hash of the key.
    pub fingerprint: String,
    /// Whether the claims from before it have been signed. From then on, one that is not signed counts for nothing.
    pub migrated: bool,
}

impl PluginStatus {
    /// Fills in the revisions that release 0.1.0 recorded. They ran under the spec's rights and functions.
    pub fn completed(mut self, spec: &PluginSpec) -> Self {
        let promoted = self.history.iter().find(|past| past.phase == Phase::Promoted).map_or(0, |past| past.number);
        self.active.iter_mut().for_each(|active| active.complete(spec, promoted));
        self.rollout.iter_mut().for_each(|last| last.candidate.complete(spec, last.number));
        self.history.iter_mut().for_each(|past| past.revision.complete(spec, past.number));
        self
    }

    /// The number of the rollout that brought the serving module, or 0.
    pub fn serving_rollout(&self) -> u32 {
        self.active.as_ref().and_then(|active| active.rollout).unwrap_or_default()
    }

    /// The parents to serve. Namespaces that come with a candidate's rights wait for its promotion.
    pub fn selection(&self, spec: &PluginSpec) -> Selection {
        match self.active.as_ref().filter(|active| !active.is_same(&spec.revision())) {
            Some(serving) => spec.parents.within(&serving.all_grants(), &self.parent_kinds),
            None => spec.parents.clone(),
        }
    }

    /// Whether its children may have claims from before the key of this fingerprint.
    pub fn has_claims_to_migrate(&self, fingerprint: &str) -> bool {
        !self.key.as_ref().is_some_and(|key| key.migrated && key.fingerprint == fingerprint)
    }

    /// The kinds whose status it writes.
    pub fn own_kinds(&self) -> impl Iterator<Item = &ApiKind> {
        self.parent_kinds.iter().filter(|kind| !self.attached_kinds.contains(kind))
    }

    /// Fails if this Plugin, named `name`, holds a parent that `module` would serve. Each would undo the other for ever.
    pub fn check_clash(&self, name: &str, module: &Description, wanted: &Selected) -> Result<(), Problem> {
        let is_wanted = |kind: &&ApiKind| module.parent(kind.group(), &kind.kind).is_some_and(|parent| !parent.attach);
        let overlaps = self.holds_parents && self.parents.check().unwrap_or_default().overlaps(wanted);
        let Some(kind) = self.own_kinds().find(is_wanted).filter(|_| overlaps) else { return Ok(()) };
        let message = format!(
            "the Plugin {name} already serves {kind} {}; install under that name to swap it, uninstall it, or give \
             the two namespaces or selectors that no parent can share, such as tier=a and tier!=a",
            self.parents.in_words(),
        );
        Err(Problem::new(reason::KIND_TAKEN, message))
    }
}

/// Losses that wait for an approval.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Held {
    /// Approves exactly these, as the annotation `rehook.dev/approve`.
    pub token: String,
    /// How many there are.
    pub count: u32,
    /// The first few, in words.
    pub examples: Vec<String>,
    /// Their ids, run together.
    pub ids: String,
}

/// Parents that have yet to have a complete pass under the serving module. Until then they lose nothing unapproved.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Unproven {
    /// The number of the rollout whose module they ran on before, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub former: Option<u32>,
    /// A hash of each one's UID, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parents: Vec<String>,
    /// Stands for every parent, if there are too many to list.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub all: bool,
}

/// The roles and bindings that hold one set of grants.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RoleSet {
    /// The name that they all have.
    pub name: String,
    /// Where there is one. An empty name stands for the cluster.
    pub namespaces: Vec<String>,
}

/// One attempt to make a revision the serving one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rollout {
    /// Names this attempt, in the annotations `rehook.dev/approve`, `rehook.dev/abort` and `rehook.dev/retry`.
    /// It changes if the rollout is held while `rehook.dev/approve` already names it.
    pub id: String,
    /// Counts the Plugin's rollouts, from 1.
    pub number: u32,
    /// What is being rolled out.
    pub candidate: Revision,
    /// How far it has come.
    pub phase: Phase,
    /// What it waits for, or why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<Problem>,
    /// What the rehearsal found.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rehearsal: Option<Rehearsal>,
    /// The canary, once it has begun.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub canary: Option<Canary>,
    /// Whether the spec went back to the serving revision after this failed. Asking for it again is then a retry.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub abandoned: bool,
    /// What it held back, and what it lost.
    #[serde(default, skip_serializing_if = "Trail::is_empty")]
    pub trail: Trail,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Phase {
    Loading,
    Rehearsing,
    Held,
    Progressing,
    Promoted,
    Rejected,
    RolledBack,
    Aborted,
    Superseded,
}

impl Phase {
    pub const ALL: [Self; 9] = [
        Self::Loading,
        Self::Rehearsing,
        Self::Held,
        Self::Progressing,
        Self::Promoted,
        Self::Rejected,
        Self::RolledBack,
        Self::Aborted,
        Self::Superseded,
    ];

    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Loading | Self::Rehearsing | Self::Held | Self::Progressing)
    }

    pub fn has_failed(self) -> bool {
        matches!(self, Self::Rejected | Self::RolledBack | Self::Aborted)
    }
}

/// How the live parents would fare under the candidate.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Rehearsal {
    /// Parents that would see no write.
    pub unchanged: u32,
    /// Parents that would see a write, but lose nothing.
    pub changed: u32,
    /// Parents that would lose something.
    pub destructive: u32,
    /// Parents that fail under the candidate, and not under the serving module.
    pub newly_failing: u32,
    /// Parents that could not be checked, or that have a child which the server could not try yet.
    pub unchecked: u32,
    /// Objects that its webhooks would newly refuse, change or not convert faithfully, or that it would not serve.
    #[serde(skip_serializing_if = "is_zero")]
    pub objects: u32,
    /// A few findings, the worst first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<String>,
}

/// Parents are ranked by a hash of their UID and the candidate, and those up to a cut-off run on the candidate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Canary {
    /// All the steps.
    pub steps: Vec<CanaryStep>,
    /// The step under way, from 1.
    pub step: u32,
}

/// One step of a canary.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CanaryStep {
    /// How many of the changed parents have moved once it has begun.
    pub parents: u32,
    /// The highest rank that it reaches, in hex.
    pub cutoff: String,
    /// When it began. A parent that was already unready then need not become ready.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Time>,
}

/// A rollout that has ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PastRollout {
    /// Its number.
    pub number: u32,
    /// What it rolled out.
    pub revision: Revision,
    /// How it ended.
    pub phase: Phase,
    /// When its first parents moved, if any did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_at: Option<Time>,
    /// When it ended.
    pub ended_at: Time,
    /// Why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<Problem>,
    /// What it held back, and what it lost, also after it ended.
    #[serde(default, skip_serializing_if = "Trail::is_empty")]
    pub trail: Trail,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}
