//! What the host reports. It is also all that the host remembers across a restart.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use rehook_core::{
    Problem,
    digest::fingerprint,
    object::ApiKind,
    policy::{
        description::Description,
        selection::{Selected, Selection},
    },
    reason,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Module, spec::any_object};

/// What the host reports.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The latest rollout, running or ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<Rollout>,
    /// Ended rollouts, newest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<PastRollout>,
    /// The kinds whose objects may carry this plugin's finalizer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parent_kinds: Vec<ApiKind>,
    /// Those of `parentKinds` whose status it leaves to another controller.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attached_kinds: Vec<ApiKind>,
    /// Which objects of `parentKinds` may carry its finalizer.
    #[serde(skip_serializing_if = "Selection::is_empty")]
    pub parents: Selection,
    /// Whether those objects are its alone. The host sets this, and looks for a rival once more, before it writes to any.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub holds_parents: bool,
    /// Every kind that the plugin has written, so that a later module can prune what an earlier one made.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub child_kinds: Vec<ApiKind>,
}

impl PluginStatus {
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

/// A module with a config: the unit that is rolled out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    /// The code.
    pub module: Module,
    /// Its settings.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schemars(schema_with = "any_object")]
    pub config: Map<String, Value>,
    /// The version that the module gives itself, once it has loaded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
}

impl Revision {
    pub fn config_json(&self) -> String {
        Value::Object(self.config.clone()).to_string()
    }

    /// Equal for revisions that behave alike, wherever their module is fetched from.
    pub fn key(&self) -> String {
        fingerprint(format!("{}{}", self.module.digest, self.config_json()))
    }
}

/// One attempt to make a revision the serving one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rollout {
    /// Names this attempt, in the annotations `rehook.dev/approve`, `rehook.dev/abort` and `rehook.dev/retry`.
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
    /// Parents that would lose a child.
    pub destructive: u32,
    /// Parents that fail under the candidate, and not under the serving module.
    pub newly_failing: u32,
    /// Among the changed and destructive, those with a child that the server could not try yet.
    pub unchecked: u32,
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
}
