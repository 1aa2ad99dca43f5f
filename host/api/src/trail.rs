//! The record of a rollout's losses.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a rollout held back, and what it lost.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Trail {
    /// The latest sets of losses that needed an approval, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub holds: Vec<Hold>,
    /// The approved losses that have happened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lost: Option<Lost>,
    /// Whether it was an immediate swap, whose losses nothing has looked for.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub immediate: bool,
}

impl Trail {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// Losses that needed an approval.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Hold {
    /// Names exactly these.
    pub token: String,
    /// How many there are.
    pub count: u32,
    /// The first few, in words.
    pub examples: Vec<String>,
    /// When they were held. Absent if they were approved ahead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_at: Option<Time>,
    /// When the host took the approval, if there was one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approved_at: Option<Time>,
    /// The field manager that wrote the annotation `rehook.dev/approve`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approved_by: Option<String>,
}

/// Losses that have happened.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Lost {
    /// How many there are.
    pub count: u32,
    /// The first few, in words.
    pub examples: Vec<String>,
}
