//! An admission hook for one kind, as a module asks for it and as a Plugin grants it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    names::{self, HOST_GROUP},
    object::{
        ApiKind, ObjectId,
        labels::{Labels, Selector},
    },
};

/// No webhook for someone else's kind covers it, so that a broken one cannot stop the cluster itself.
const SYSTEM_NAMESPACE: &str = "kube-system";

/// A hook that sees, and may refuse or change, the requests for a kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Webhook {
    /// Which hook runs.
    pub hook: AdmissionHook,
    /// The kind, in the version that the hook is given.
    pub kind: ApiKind,
    /// The requests that it runs for. Without this, `CREATE` and `UPDATE`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub operations: Vec<Operation>,
    /// Only for objects that match this label selector.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub selector: String,
    /// Only in namespaces that match this label selector.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace_selector: String,
    /// Whether requests are refused while the hook fails or the host is down.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fail_closed: bool,
}

/// In the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum AdmissionHook {
    Mutate,
    Validate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Operation {
    Create,
    Update,
    Delete,
}

impl AdmissionHook {
    pub const ALL: [Self; 2] = [Self::Mutate, Self::Validate];

    pub fn name(self) -> &'static str {
        match self {
            Self::Mutate => "mutate",
            Self::Validate => "validate",
        }
    }
}

impl Webhook {
    pub fn new(hook: AdmissionHook, kind: ApiKind) -> Self {
        let (operations, selector, namespace_selector) = Default::default();
        Self { hook, kind, operations, selector, namespace_selector, fail_closed: false }
    }

    pub fn operations(&self) -> &[Operation] {
        if self.operations.is_empty() { &[Operation::Create, Operation::Update] } else { &self.operations }
    }

    pub fn is_for(&self, id: &ObjectId) -> bool {
        id.is(self.kind.group(), &self.kind.kind)
    }

    pub fn selects(&self, object: &Value) -> bool {
        self.selector.is_empty() || self.selector.parse().is_ok_and(|it: Selector| it.matches(&Labels::of(object)))
    }

    /// `is_own` says whether one of the module's CRDs defines the kind.
    pub(crate) fn check(&self, is_own: bool) -> Result<(), String> {
        let parse = |text: &str| text.parse::<Selector>().map_err(|why| format!("{self}: {why}"));
        let selectors = [parse(&self.selector)?, parse(&self.namespace_selector)?];
        let fault = if [HOST_GROUP, "admissionregistration.k8s.io"].contains(&self.kind.group()) {
            "no plugin may stand in the way of its own removal"
        } else if self.hook == AdmissionHook::Mutate && self.operations.contains(&Operation::Delete) {
            "a deletion has no object to change"
        } else if !is_own && selectors.iter().all(|selector| selector.matches(&Labels::default())) {
            "none of the module's CRDs defines the kind, so it needs a selector that objects or namespaces opt in to, \
             such as sidecar=on"
        } else {
            return Ok(());
        };
        Err(format!("it cannot {self}: {fault}"))
    }
}

/// The namespaces that a webhook never covers.
pub fn exempt_namespaces(is_own: bool) -> &'static [&'static str] {
    const ALL: &[&str] = &[names::HOST_NAMESPACE, names::ACCOUNTS_NAMESPACE, SYSTEM_NAMESPACE];
    if is_own { &ALL[..2] } else { ALL }
}

impl fmt::Display for Webhook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operations: Vec<String> = self.operations().iter().map(|it| format!("{it:?}").to_lowercase()).collect();
        write!(f, "{} {} on {}", self.hook.name(), self.kind, operations.join(","))?;
        if !self.selector.is_empty() {
            write!(f, " with {}", self.selector)?;
        }
        if !self.namespace_selector.is_empty() {
            write!(f, " in namespaces with {}", self.namespace_selector)?;
        }
        f.write_str(if self.fail_closed { ", failing closed" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn someone_elses_kind_needs_a_selector_that_is_opted_in_to() {
        for (selector, namespaces, is_own, is_allowed) in [
            ("", "", true, true),
            ("", "", false, false),
            ("inject!=no", "!quiet", false, false),
            ("inject!=no", "mesh", false, true),
            ("inject=yes", "", false, true),
            ("inject=(", "mesh", true, false),
        ] {
            let pods = Webhook::new(AdmissionHook::Mutate, ApiKind::new("v1", "Pod", "pods"));
            let webhook = Webhook { selector: selector.into(), namespace_selector: namespaces.into(), ..pods };
            assert_eq!(webhook.check(is_own).is_ok(), is_allowed, "{webhook}");
        }
    }
}
