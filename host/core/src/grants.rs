//! What a plugin may do. The API server enforces the rules; checking them here too gives better messages, and covers
//! reads from the cache.

use std::{collections::BTreeSet, fmt};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Problem, names, object::ApiKind, reason};

/// The verbs behind each use of a kind.
pub struct Verbs;

impl Verbs {
    pub const READ: &[&str] = &["get", "list", "watch"];
    pub const CONTRIBUTE: &[&str] = &["get", "list", "watch", "patch"];
    pub const MANAGE: &[&str] = &["get", "list", "watch", "create", "patch", "delete"];
}

/// Rights and capabilities.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Grants {
    /// RBAC rules. The plugin's ServiceAccount must be bound to the same.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Rule>,
    /// With `use`, the host generates Secrets and logs in with them. With `read`, the hook also sees their data.
    pub secrets: SecretAccess,
    /// Whether a namespaced parent may reach other namespaces, and have cluster-scoped children.
    pub cross_namespace: bool,
    /// Registries that hooks may read: `host`, `host:port`, `*.domain` or `*`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub registries: Vec<String>,
    /// Git hosts that hooks may reach, named as registries are.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub git_hosts: Vec<String>,
    /// Whether hooks may also push to those hosts.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub git_push: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum SecretAccess {
    #[default]
    None,
    Use,
    Read,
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

    fn covers(&self, scope: &Scope) -> bool {
        let within = |list: &[String], item: &Option<String>| {
            list.is_empty() || item.as_ref().is_some_and(|item| list.contains(item))
        };
        within(&self.namespaces, &scope.namespace) && within(&self.resource_names, &scope.name)
    }

    fn scopes(&self) -> Vec<Scope> {
        let names = each_or_all(&self.resource_names);
        let in_namespace = |namespace: Option<String>| {
            names.iter().map(move |name| Scope { namespace: namespace.clone(), name: name.clone() })
        };
        each_or_all(&self.namespaces).into_iter().flat_map(in_namespace).collect()
    }

    /// The same rights, as one rule for each group and resource.
    fn split(&self) -> impl Iterator<Item = Self> {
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

impl Grants {
    pub fn allows(&self, verb: &str, group: &str, resource: &str, scope: &Scope) -> bool {
        self.rules.iter().any(|rule| rule.has_verb(verb) && rule.names_resource(group, resource) && rule.covers(scope))
    }

    /// Whether a hook may see the data of all Secrets in a scope.
    pub fn reveals(&self, scope: &Scope) -> bool {
        let by_rule = |rule: &Rule| rule.reveal_data && rule.names_resource("", "secrets") && rule.covers(scope);
        match self.secrets {
            SecretAccess::None => false,
            SecretAccess::Use => self.rules.iter().any(by_rule),
            SecretAccess::Read => true,
        }
    }

    /// Checks that a parent in `parent_namespace` (empty if it has none) may use `verbs` on objects of a kind.
    pub fn check(&self, verbs: &[&str], kind: &ApiKind, scope: &Scope, parent_namespace: &str) -> Result<(), Problem> {
        let refuse = |message: String| Err(Problem::new(reason::NOT_GRANTED, message));
        let is_namespace = kind.api_version == "v1" && kind.kind == "Namespace";
        let place = if is_namespace { &scope.name } else { &scope.namespace };
        if let Some(namespace) = place.as_deref().filter(|namespace| names::is_host_namespace(namespace)) {
            return refuse(format!("the namespace {namespace} is the host's own; use another"));
        }
        if scope.namespace.as_deref().is_some_and(|namespace| namespace != parent_namespace) {
            self.check_leaves(parent_namespace)?;
        }
        let missing: Vec<&str> =
            verbs.iter().copied().filter(|verb| !self.allows(verb, kind.group(), &kind.plural, scope)).collect();
        if !missing.is_empty() {
            let rule = Rule {
                namespaces: scope.namespace.iter().cloned().collect(),
                ..Rule::on(kind.group(), &kind.plural, &missing)
            };
            return refuse(format!(
                "the plugin was not granted {rule}; declare the kind in `describe`, or use `rehook install --grant`"
            ));
        }
        if kind.is_secret() && self.secrets == SecretAccess::None {
            return refuse("the plugin was not granted Secrets; set spec.grants.secrets to `use` or `read`".into());
        }
        Ok(())
    }

    /// Checks that a parent may reach past its own namespace.
    pub fn check_leaves(&self, parent_namespace: &str) -> Result<(), Problem> {
        if parent_namespace.is_empty() || self.cross_namespace {
            return Ok(());
        }
        let message = format!(
            "a parent in {parent_namespace} reaches only that namespace; stay there, or grant spec.grants.crossNamespace"
        );
        Err(Problem::new(reason::NOT_GRANTED, message))
    }

    /// The fewest watches that together show all objects of a kind on which `verbs` are granted.
    pub fn watch_scopes(&self, kind: &ApiKind, verbs: &[&str]) -> Vec<Scope> {
        let usable: BTreeSet<Scope> = self
            .rules
            .iter()
            .filter(|rule| rule.names_resource(kind.group(), &kind.plural))
            .flat_map(Rule::scopes)
            .filter(|scope| verbs.iter().all(|verb| self.allows(verb, kind.group(), &kind.plural, scope)))
            .collect();
        let is_widest = |scope: &&Scope| !usable.iter().any(|other| other != *scope && other.contains(scope));
        usable.iter().filter(is_widest).cloned().collect()
    }

    /// The part of these grants that `held` does not cover.
    pub fn beyond(&self, held: &Self) -> Self {
        let rules = self.rules.iter().flat_map(Rule::split).filter_map(|mut rule| {
            let scopes = rule.scopes();
            rule.reveal_data &= !scopes.iter().all(|scope| held.reveals(scope));
            if rule.reveal_data {
                return Some(rule);
            }
            let (group, resource) = (&rule.api_groups[0], &rule.resources[0]);
            rule.verbs.retain(|verb| !scopes.iter().all(|scope| held.allows(verb, group, resource, scope)));
            (!rule.verbs.is_empty()).then_some(rule)
        });
        Self {
            rules: rules.collect(),
            secrets: if self.secrets > held.secrets { self.secrets } else { SecretAccess::None },
            cross_namespace: self.cross_namespace && !held.cross_namespace,
            git_push: self.git_push && !held.git_push,
            registries: self.registries.iter().filter(|host| !held.registries.contains(host)).cloned().collect(),
            git_hosts: self.git_hosts.iter().filter(|host| !held.git_hosts.contains(host)).cloned().collect(),
        }
    }

    pub fn union(&self, other: &Self) -> Self {
        let mut all = Self { secrets: self.secrets.max(other.secrets), ..self.clone() };
        for rule in &other.rules {
            if !(Self { rules: vec![rule.clone()], ..Self::default() }).beyond(&all).is_empty() {
                all.rules.push(rule.clone());
            }
        }
        all.cross_namespace |= other.cross_namespace;
        all.git_push |= other.git_push;
        let more = other.beyond(self);
        all.registries.extend(more.registries);
        all.git_hosts.extend(more.git_hosts);
        all
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// One line for each right, for people.
    pub fn lines(&self) -> Vec<String> {
        let mut lines: Vec<String> = self.rules.iter().map(Rule::to_string).collect();
        match self.secrets {
            SecretAccess::None => {}
            SecretAccess::Use => lines.push("secrets: use (the hook sees no data unless a rule says so)".into()),
            SecretAccess::Read => lines.push("secrets: read (the hook sees their data)".into()),
        }
        if self.cross_namespace {
            lines.push("crossNamespace: parents reach other namespaces".into());
        }
        lines.extend(self.registries.iter().map(|host| format!("registry {host}")));
        lines.extend(self.git_hosts.iter().map(|host| format!("git host {host}")));
        lines.extend(self.git_push.then(|| "gitPush: hooks push to git".into()));
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config_maps() -> ApiKind {
        ApiKind::new("v1", "ConfigMap", "configmaps")
    }

    fn granting(rules: Vec<Rule>) -> Grants {
        Grants { rules, ..Grants::default() }
    }

    fn reading_in(namespace: &str) -> Rule {
        Rule { namespaces: vec![namespace.into()], ..Rule::on("", "configmaps", Verbs::READ) }
    }

    #[test]
    fn a_namespaced_parent_stays_at_home_and_no_one_enters_the_hosts_namespaces() {
        let mut grants = granting(vec![Rule::on("*", "*", &["*"])]);
        let check =
            |grants: &Grants, namespace| grants.check(Verbs::READ, &config_maps(), &Scope::new(namespace, "x"), "a");
        assert_eq!(check(&grants, "a"), Ok(()));
        assert!(check(&grants, "b").unwrap_err().message.contains("crossNamespace"));
        grants.cross_namespace = true;
        assert_eq!(check(&grants, "b"), Ok(()));
        assert!(check(&grants, "rehook-system").unwrap_err().message.contains("host's own"));
    }

    #[test]
    fn watches_follow_the_widest_grants() {
        let narrow = granting(vec![reading_in("a"), reading_in("b")]);
        assert_eq!(narrow.watch_scopes(&config_maps(), Verbs::READ), [Scope::new("a", ""), Scope::new("b", "")]);
        let wide = narrow.union(&granting(vec![Rule::on("", "configmaps", Verbs::READ)]));
        assert_eq!(wide.watch_scopes(&config_maps(), Verbs::READ), [Scope::default()]);
        assert_eq!(wide.watch_scopes(&config_maps(), Verbs::MANAGE), []);
    }

    #[test]
    fn revealing_is_a_right_of_its_own_and_as_narrow_as_its_rule() {
        let using = |rule| Grants { secrets: SecretAccess::Use, ..granting(vec![rule]) };
        let all = Rule::on("", "secrets", Verbs::READ);
        let one =
            Rule { resource_names: vec!["s".into()], namespaces: vec!["a".into()], reveal_data: true, ..all.clone() };
        let (blind, seeing) = (using(all), using(one));
        assert_eq!(
            seeing.beyond(&blind).lines(),
            ["get,list,watch on secrets named s in a (the hook sees their data)"]
        );
        let both = blind.union(&seeing);
        assert!(seeing.beyond(&both).is_empty());
        let asked = [("a", "s"), ("a", "t"), ("b", "s"), ("a", "")];
        assert_eq!(
            asked.map(|(namespace, name)| both.reveals(&Scope::new(namespace, name))),
            [true, false, false, false]
        );
    }

    #[test]
    fn only_missing_verbs_are_listed() {
        let wanted = granting(vec![Rule::on("apps", "deployments", Verbs::CONTRIBUTE), reading_in("a")]);
        let held = granting(vec![Rule::on("*", "*", Verbs::READ)]);
        assert_eq!(wanted.beyond(&held).lines(), ["patch on deployments.apps"]);
        assert_eq!(held.beyond(&wanted).lines(), ["get,list,watch on *.*"]);
    }
}
