//! What one call of a hook may use.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Problem, reason};

/// The most that a module may weigh once unpacked.
pub const MAX_MODULE_BYTES: usize = 128 << 20;

/// Limits on each call of a hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Limits {
    /// Linear memory of one instance, in MiB.
    #[serde(rename = "memoryMiB")]
    #[schemars(range(min = 1, max = 4096))]
    pub memory_mib: u32,
    /// Running time of one call, in milliseconds.
    #[schemars(range(min = 1))]
    pub time_millis: u32,
    /// Everything that one call hands to the host, in MiB.
    #[serde(rename = "outputMiB")]
    #[schemars(range(min = 1))]
    pub output_mib: u32,
    /// Children in one result.
    pub children: u32,
    /// Log text from one call, in KiB. The rest is dropped.
    #[serde(rename = "logKiB")]
    pub log_kib: u32,
    /// One layer or file that a hook reads from a registry, in MiB.
    #[serde(rename = "artifactMiB")]
    pub artifact_mib: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory_mib: 512, time_millis: 10_000, output_mib: 32, children: 5_000, log_kib: 64, artifact_mib: 200 }
    }
}

/// The refusal for a call that went past `spec.limits.<field>`.
pub fn exceeded(what: &str, field: &str, value: u32) -> Problem {
    Problem::new(
        reason::LIMIT_EXCEEDED,
        format!("{what} (spec.limits.{field} is {value}); fix the hook, or raise that limit on the Plugin"),
    )
}

/// The limits that can end a call, and a name for those that are fixed.
pub const NAMES: [&str; 6] = ["memoryMiB", "timeMillis", "outputMiB", "children", "artifactMiB", "other"];

/// Which of [`NAMES`] a refusal is about.
pub fn named_in(refusal: &Problem) -> &'static str {
    let is_named =
        |name: &&str| ["spec.limits.", "limit "].iter().any(|it| refusal.message.contains(&format!("{it}{name}")));
    NAMES.into_iter().find(is_named).unwrap_or("other")
}
