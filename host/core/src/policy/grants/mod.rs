//! What a plugin may do. The API server enforces the rules; checking them here too gives better messages, and covers
//! reads from the cache.

mod compare;
mod remote;
mod rule;

use std::{collections::BTreeSet, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::{
    remote::{PodReach, RemoteGrants, check_host},
    rule::{Rule, Scope, Verbs},
};
use crate::{
    Problem, names,
    object::{
        ApiKind,
        live::{Live, Shown, Visibility},
    },
    policy::webhook::Webhook,
    reason,
};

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
    /// The admission hooks for kinds that the module's CRDs do not define.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub webhooks: Vec<Webhook>,
    /// The kinds that the plugin serves through the aggregation layer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub apis: Vec<ApiKind>,
    #[serde(flatten)]
    pub remote: RemoteGrants,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum SecretAccess {
    #[default]
    None,
    Use,
    Read,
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

    /// An object as a hook with these grants may see it.
    pub fn show(&self, object: &Arc<Live>) -> Shown {
        let id = &object.id;
        let is_hidden = id.is_secret() && !self.reveals(&Scope::new(&id.namespace, &id.name));
        Shown { object: object.clone(), visibility: if is_hidden { Visibility::Redacted } else { Visibility::Whole } }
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

    /// The same, but a rule that holds everywhere holds only in these namespaces, if there are any.
    pub fn confined_to(mut self, namespaces: &[String]) -> Self {
        for rule in self.rules.iter_mut().filter(|rule| rule.namespaces.is_empty()) {
            rule.namespaces = namespaces.to_vec();
        }
        self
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
        lines.extend(self.webhooks.iter().map(|webhook| format!("webhook: {webhook}")));
        lines.extend(self.apis.iter().map(|kind| format!("api: {kind}")));
        lines.extend(self.remote.lines());
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config_maps() -> ApiKind {
        ApiKind::new("v1", "ConfigMap", "configmaps")
    }

    pub(super) fn granting(rules: Vec<Rule>) -> Grants {
        Grants { rules, ..Grants::default() }
    }

    pub(super) fn reading_in(namespace: &str) -> Rule {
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
}
