//! All that one call of a hook can see. Written out with its origin and its result, it is a recording.

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use rehook_core::policy::{grants::Grants, limits::Limits, webhook::Operation};
use rehook_engine::{
    capability::{Exchange, parse},
    observation::Observation,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::kinds::SERVER_VERSION;

const API_VERSION: &str = "rehook.dev/v1alpha1";
const KIND: &str = "Recording";
/// 2025-01-01. Fixed, so that a result is repeatable.
const DEFAULT_TIME: Timestamp = Timestamp::constant(1_735_689_600, 0);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Scene {
    /// Present if it was recorded. A read that it lacks is then unknown, and not absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    pub now: Timestamp,
    pub server_version: String,
    pub config: Map<String, Value>,
    /// Besides those that the module asks for.
    pub grants: Grants,
    pub limits: Limits,
    pub parent: Value,
    /// For the admission hooks. Without this, the parent is new.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<SceneRequest>,
    pub children: Vec<Child>,
    /// The other objects in the cluster.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lookups: Vec<Value>,
    /// These answer before the look-ups do.
    pub reads: Vec<Exchange>,
    /// Answers from a `reads.yaml`, which come before all others.
    #[serde(skip)]
    pub canned: Vec<Exchange>,
    /// Whether `config` is another than the one that a host had accepted.
    #[serde(skip)]
    pub has_new_config: bool,
    /// What the recorded module made of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Origin {
    pub plugin: String,
    pub digest: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Child {
    pub object: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub created_at_generation: Option<u64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct SceneRequest {
    /// Without this, `UPDATE` if there is an old object, and else `CREATE`.
    pub operation: Option<Operation>,
    pub old_object: Option<Value>,
    pub user: Map<String, Value>,
}

impl Default for Scene {
    fn default() -> Self {
        Self {
            origin: None,
            now: DEFAULT_TIME,
            server_version: SERVER_VERSION.into(),
            config: Map::new(),
            grants: Grants::default(),
            limits: Limits::default(),
            parent: Value::Null,
            request: None,
            children: Vec::new(),
            lookups: Vec::new(),
            reads: Vec::new(),
            canned: Vec::new(),
            has_new_config: false,
            result: None,
        }
    }
}

impl From<Value> for Child {
    fn from(object: Value) -> Self {
        Self { object, created_at_generation: None }
    }
}

impl Scene {
    /// What a live call saw. Secrets are as the hook was shown them, and not yet masked.
    pub fn of(seen: &Observation, grants: &Grants) -> Result<Self> {
        let shown = |object| serde_json::from_str::<Value>(&grants.show(object).text());
        let mut children = Vec::new();
        for child in &seen.children {
            let created_at_generation = child.claim_of(&seen.claimant).and_then(|claim| claim.created_at_generation);
            children.push(Child { object: shown(child)?, created_at_generation });
        }
        Ok(Self { now: seen.now, grants: grants.clone(), parent: shown(&seen.parent)?, children, ..Self::default() })
    }

    pub fn set_config(&mut self, config: Map<String, Value>) {
        self.has_new_config |= config != self.config;
        self.config = config;
    }

    pub fn from_recording(mut recording: Value) -> Result<Self> {
        let mut take = |field: &str| recording.as_object_mut().and_then(|all| all.remove(field)).unwrap_or_default();
        let (api_version, kind) = (take("apiVersion"), take("kind"));
        ensure!(kind == KIND, "it lacks `kind: {KIND}`; make a recording with `rehook record`");
        ensure!(api_version == API_VERSION, "its apiVersion is {api_version}, and this rehook reads {API_VERSION}");
        // A Plugin's grants tolerate unknown fields, which the API server has pruned. In a file, one is a typo.
        let known = schemars::schema_for!(Grants).to_value()["properties"].take();
        let mut given = recording["grants"].as_object().into_iter().flat_map(Map::keys);
        if let Some(unknown) = given.find(|field| known.get(field).is_none()) {
            let fields: Vec<&str> = known.as_object().into_iter().flat_map(Map::keys).map(String::as_str).collect();
            bail!("grants.{unknown} is an unknown field; use one of {}", fields.join(", "));
        }
        parse(recording)
    }

    pub fn to_recording(&self) -> Value {
        let mut recording = json!(self);
        (recording["apiVersion"], recording["kind"]) = (API_VERSION.into(), KIND.into());
        recording
    }
}
