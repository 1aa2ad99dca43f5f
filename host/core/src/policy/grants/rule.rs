//! One RBAC rule, and the objects that it covers.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The verbs behind each use of a kind.
pub struct Verbs;

impl Verbs {
    pub const READ: &[&str] = &["get", "list", "watch"];
    pub const CONTRIBUTE: &[&str] = &["get", "list", "watch", "patch"];
    pub const MANAGE: &[&str] = &["get", "list", "watch", "create", "patch", "delete"];
}

/// An RBAC rule, and where it holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Rule {
    /// API groups; `""` is the core group.
    pub api_groups: Vec<String>,
    /// Plurals, or `plural/subresource`.
    pub resources: Vec<String>,
    /// What may be done to them.
    pub verbs: Vec<String>,
    /// If any, only objects with these names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resource_names: Vec<String>,
    /// If any, only in these namespaces.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub namespaces: Vec<String>,
    /// Only for Secrets: the hook sees the data of those that this rule covers, even if `secrets` is `use`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reveal_data: bool,
}

/// Which objects of a kind are meant. `None` is all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Scope {
    pub namespace: Option<String>,
    pub name: Option<String>,
}

impl Scope {
    /// An empty namespace or name means all.
    pub fn new(namespace: &str, name: &str) -> Self {
        let some = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        Self { namespace: some(namespace), name: some(name) }
    }

    pub fn contains(&self, other: &Self) -> bool {
        (self.namespace.is_none() || self.namespace == other.namespace)
            && (self.name.is_none() || self.name == other.name)
    }
}

fn lists(list: &[String], item: &str) -> bool {
    list.iter().any(|entry| entry == "*" || entry == item)
}

fn each_or_all(list: &[String]) -> Vec<Option<String>> {
    if list.is_empty() { vec![None] } else { list.iter().cloned().map(Some).collect() }
}

impl Rule {
    pub fn on(group: &str, resource: &str, verbs: &[&str]) -> Self {
        Self {
            api_groups: vec![group.to_owned()],
            resources: vec![resource.to_owned()],
            verbs: verbs.iter().map(|&verb| verb.to_owned()).collect(),
            ..Self::default()
        }
    }

    pub fn names_resource(&self, group: &str, resource: &str) -> bool {
        lists(&self.api_groups, group) && lists(&self.resources, resource)
    }

    pub fn has_verb(&self, verb: &str) -> bool {
        lists(&self.verbs, verb)
    }

    pub fn has_wildcard(&self) -> bool {
        [&self.api_groups, &self.resources, &self.verbs].into_iter().flatten().any(|entry| entry == "*")
    }

    pub(super) fn covers(&self, scope: &Scope) -> bool {
        let within = |list: &[String], item: &Option<String>| {
            list.is_empty() || item.as_ref().is_some_and(|item| list.contains(item))
        };
        within(&self.namespaces, &scope.namespace) && within(&self.resource_names, &scope.name)
    }

    pub(super) fn scopes(&self) -> Vec<Scope> {
        let names = each_or_all(&self.resource_names);
        let in_namespace = |namespace: Option<String>| {
            names.iter().map(move |name| Scope { namespace: namespace.clone(), name: name.clone() })
        };
        each_or_all(&self.namespaces).into_iter().flat_map(in_namespace).collect()
    }

    /// The same rights, as one rule for each group and resource.
    pub(super) fn split(&self) -> impl Iterator<Item = Self> {
        self.api_groups.iter().flat_map(move |group| {
            self.resources.iter().map(move |resource| Self {
                api_groups: vec![group.clone()],
                resources: vec![resource.clone()],
                ..self.clone()
            })
        })
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let qualified = |rule: Self| match rule.api_groups[0].as_str() {
            "" => rule.resources[0].clone(),
            group => match rule.resources[0].split_once('/') {
                Some((plural, subresource)) => format!("{plural}.{group}/{subresource}"),
                None => format!("{}.{group}", rule.resources[0]),
            },
        };
        let resources: Vec<String> = self.split().map(qualified).collect();
        write!(f, "{} on {}", self.verbs.join(","), resources.join(", "))?;
        if !self.resource_names.is_empty() {
            write!(f, " named {}", self.resource_names.join(", "))?;
        }
        if !self.namespaces.is_empty() {
            write!(f, " in {}", self.namespaces.join(", "))?;
        }
        if self.reveal_data {
            write!(f, " (the hook sees their data)")?;
        }
        Ok(())
    }
}
