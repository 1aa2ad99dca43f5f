//! The one error type that reaches users: a reason for programs and a message for people.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::one_line;

/// Something that went wrong, or that is being waited for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    /// One CamelCase word for programs to match.
    pub reason: String,
    /// The cause and the remedy.
    pub message: String,
}

impl Problem {
    pub fn new(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self { reason: reason.into(), message: message.into() }
    }

    /// One line that starts with the reason, which is what `docs/reasons.md` is ordered by. A hook may have worded it.
    pub fn explain(&self) -> String {
        one_line(&format!("{}: {}", self.reason, self.message))
    }

    /// Whether something in the cluster is down, which says nothing of the hook or its result.
    pub fn is_outage(&self) -> bool {
        self.reason == reason::UNAVAILABLE || self.reason == reason::WEBHOOK_FAILED
    }

    /// Says what the problem is about, in front of its message.
    pub fn about(self, subject: impl std::fmt::Display) -> Self {
        Self { reason: self.reason, message: format!("{subject}: {}", self.message) }
    }
}

/// Cuts text to at most `max_bytes`, on a character boundary.
pub fn truncate(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(max_bytes.saturating_sub('…'.len_utf8()))])
}

/// Every reason that the host itself reports. `docs/reasons.md` explains each.
pub mod reason {
    macro_rules! reasons {
        ($($name:ident = $word:literal;)+) => {
            $(pub const $name: &str = $word;)+
            pub const ALL: &[&str] = &[$($name),+];
        };
    }

    reasons! {
        // Loading a module.
        MODULE_UNAVAILABLE = "ModuleUnavailable";
        DIGEST_MISMATCH = "DigestMismatch";
        SOURCE_REFUSED = "SourceRefused";
        SIGNATURE_REFUSED = "SignatureRefused";
        INVALID_MODULE = "InvalidModule";
        UNSUPPORTED_CONTRACT = "UnsupportedContract";
        INVALID_DESCRIPTION = "InvalidDescription";
        INVALID_CONFIG = "InvalidConfig";
        MANIFEST_REFUSED = "StaticManifestRefused";
        MISSING_RIGHTS = "MissingRights";
        MISSING_KINDS = "MissingKinds";
        KIND_TAKEN = "KindTaken";
        STRANDS_OBJECTS = "StrandsObjects";
        KEY_UNAVAILABLE = "KeyUnavailable";
        WEBHOOKS_NOT_SERVED = "WebhooksNotServed";

        // Swapping it.
        NEWLY_FAILING = "NewlyFailing";
        NEEDS_APPROVAL = "NeedsApproval";
        SOAKING = "Soaking";
        FINISHING = "Finishing";
        PAUSED = "Paused";
        STEP_FAILED = "StepFailed";
        STEP_TIMED_OUT = "StepTimedOut";
        ABORTED = "Aborted";

        // Calling it.
        HOOK_TRAPPED = "HookTrapped";
        LIMIT_EXCEEDED = "LimitExceeded";
        INVALID_RESULT = "InvalidResult";
        CONVERSION_FAILED = "ConversionFailed";

        // Reading.
        NOT_GRANTED = "NotGranted";
        INVALID_REQUEST = "InvalidRequest";
        NOT_FOUND = "NotFound";
        LOGIN_REFUSED = "LoginRefused";
        HOST_KEY_REFUSED = "HostKeyRefused";
        INVALID_ARTIFACT = "InvalidArtifact";
        UNAVAILABLE = "Unavailable";

        // Running a function.
        UNKNOWN_IMAGE = "UnknownImage";
        FUNCTION_FAILED = "FunctionFailed";

        // Applying.
        APPLIED = "Applied";
        WAITING = "Waiting";
        SUSPENDED = "Suspended";
        WEBHOOK_FAILED = "WebhookFailed";
        NOT_PRUNED = "NotPruned";
        REGENERATED = "Regenerated";
        PUBLIC_SEED = "PublicSeed";
        OBSTACLE_REMOVED = "ObstacleRemoved";
        REPAIRED = "Repaired";
        TAKEN_OVER = "TakenOver";
        CHILD_REJECTED = "ChildRejected";
        OWNED_BY_OTHER = "OwnedByOther";
        REF_MOVED = "RefMoved";
        PUSH_REJECTED = "PushRejected";
        PERFORMED = "Performed";
        ACTION_FAILED = "ActionFailed";
        ACTION_HALTED = "ActionHalted";
        DELETE_FAILED = "DeleteFailed";
        STATUS_REJECTED = "StatusRejected";
        FIELDS_LOST = "FieldsLost";
        CONTESTED = "Contested";
        NEVER_SETTLES = "NeverSettles";

        // Readiness.
        CHILDREN_READY = "ChildrenReady";
        CHILD_PENDING = "ChildPending";
        CHILD_FAILED = "ChildFailed";
    }
}

#[cfg(test)]
mod tests {
    use super::truncate;

    #[test]
    fn the_manual_explains_each_reason() {
        let manual = include_str!("../../../docs/reasons.md");
        let missing: Vec<_> = super::reason::ALL.iter().filter(|it| !manual.contains(&format!("`{it}`"))).collect();
        assert!(missing.is_empty(), "{missing:?}");
    }

    #[test]
    fn truncation_respects_characters_and_the_limit() {
        assert_eq!(truncate("short", 5), "short");
        assert_eq!(truncate("ééééé", 8), "éé…");
    }
}
