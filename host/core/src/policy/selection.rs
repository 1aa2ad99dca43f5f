//! Which objects of its kinds a Plugin serves, so that one kind can be split across shards or tenants.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Problem, names,
    object::{
        ApiKind, labels,
        labels::{Labels, Selector},
    },
    policy::grants::{Grants, Scope, Verbs},
    reason,
};

/// Which objects of the module's kinds are served. An empty selection means all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Selection {
    /// If any, only objects in these namespaces. The rights that the module asks for then hold only there.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100))]
    pub namespaces: Vec<String>,
    /// Only objects that match this label selector, in kubectl's syntax, such as `tier=gold,zone in (a,b)`.
    #[serde(skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 4096))]
    pub selector: String,
}

/// A [`Selection`] that has been checked.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selected {
    pub namespaces: Vec<String>,
    selector: Selector,
}

impl Selection {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn check(&self) -> Result<Selected, Problem> {
        let invalid = |message: String| Problem::new(reason::INVALID_CONFIG, message);
        let is_unfit = |name: &&String| !labels::is_dns_label(name) || names::is_host_namespace(name);
        if let Some(name) = self.namespaces.iter().find(is_unfit) {
            return Err(invalid(format!("spec.parents.namespaces has {name:?}, where no parent can be; take it out")));
        }
        let selector = self.selector.parse().map_err(|why| invalid(format!("spec.parents.selector: {why}")))?;
        let mut namespaces = self.namespaces.clone();
        namespaces.sort();
        namespaces.dedup();
        Ok(Selected { namespaces, selector })
    }

    /// Without the namespaces where `grants` show no objects of these kinds, unless that leaves none.
    pub fn within(&self, grants: &Grants, kinds: &[ApiKind]) -> Self {
        let sees = |scope: Scope| {
            kinds.iter().all(|kind| grants.watch_scopes(kind, Verbs::READ).iter().any(|it| it.contains(&scope)))
        };
        if sees(Scope::default()) {
            return self.clone();
        }
        let mut namespaces = self.namespaces.clone();
        if namespaces.is_empty() {
            let granted: BTreeSet<&String> = grants.rules.iter().flat_map(|rule| &rule.namespaces).collect();
            namespaces.extend(granted.into_iter().cloned());
        }
        namespaces.retain(|namespace| sees(Scope::new(namespace, "")));
        if namespaces.is_empty() { self.clone() } else { Self { namespaces, ..self.clone() } }
    }

    /// Such as `in a, b with tier=gold`.
    pub fn in_words(&self) -> String {
        let place = match self.namespaces.is_empty() {
            true => "in all namespaces".to_owned(),
            false => format!("in {}", self.namespaces.join(", ")),
        };
        if self.selector.is_empty() { place } else { format!("{place} with {}", self.selector) }
    }
}

impl Selected {
    pub fn has_namespace(&self, namespace: &str) -> bool {
        self.namespaces.is_empty() || self.namespaces.iter().any(|own| own == namespace)
    }

    pub fn includes(&self, namespace: &str, labels: &Labels) -> bool {
        self.has_namespace(namespace) && self.selector.matches(labels)
    }

    /// Whether some object could be in both, whatever objects there are today.
    pub fn overlaps(&self, other: &Self) -> bool {
        let share_a_namespace =
            self.namespaces.is_empty() || self.namespaces.iter().any(|namespace| other.has_namespace(namespace));
        share_a_namespace && self.selector.overlaps(&other.selector)
    }

    /// The namespaces to list and watch in. An empty one stands for all.
    pub fn places(&self) -> Vec<&str> {
        if self.namespaces.is_empty() { vec![""] } else { self.namespaces.iter().map(String::as_str).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selection(namespaces: &[&str], selector: &str) -> Selection {
        Selection { namespaces: namespaces.iter().map(|&it| it.into()).collect(), selector: selector.into() }
    }

    #[test]
    fn selections_overlap_unless_their_namespaces_or_their_selectors_rule_that_out() {
        for (a, b, expected) in [
            (selection(&[], ""), selection(&["a"], "x=1"), true),
            (selection(&["a", "b"], "x=1"), selection(&["b"], "y=1"), true),
            (selection(&["a"], ""), selection(&["b"], ""), false),
            (selection(&["a"], "x=1"), selection(&[], "x=2"), false),
        ] {
            let (a, b) = (a.check().unwrap(), b.check().unwrap());
            assert_eq!((a.overlaps(&b), b.overlaps(&a)), (expected, expected), "{a:?} and {b:?}");
        }
    }

    #[test]
    fn a_bad_selection_names_its_field() {
        for (bad, field) in [
            (selection(&["rehook-system"], ""), "namespaces"),
            (selection(&[""], ""), "namespaces"),
            (selection(&[], "a in b"), "selector"),
        ] {
            assert!(bad.check().unwrap_err().message.starts_with(&format!("spec.parents.{field}")));
        }
    }
}
