//! Whether a module's description may be acted on. The CLI and the host both ask, before anything else uses it.

mod manifests;
#[cfg(test)]
mod tests;

use serde_json::Value;

use super::{description::ParentKind, grants::check_host};
use crate::{
    Problem, names,
    names::HOST_GROUP,
    object::{
        ApiKind,
        labels::{DNS_LABEL, Selector, is_dns_label},
    },
    policy::{
        description::{Description, Subject},
        grants::Rule,
    },
    reason, schema,
    schema::crd,
};

/// Checks and comparisons take each entry against each other, outside the hook's time limit.
const MAX_ENTRIES: usize = 1000;
const MAX_RIGHTS: usize = 10_000;
/// The policy that confines the host compares each with each.
const MAX_WEBHOOKS: usize = 20;

/// Whether a module with its config has yet to be accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vetting {
    Candidate,
    /// Its config is not checked again, so that a host with stricter checks keeps serving it.
    Accepted,
}

impl Description {
    /// Checks the description, its static manifests, and that a candidate's `config` fits its schema.
    pub fn check(&self, config: &Value, vetting: Vetting) -> Result<(), Problem> {
        self.check_size()?;
        // Early, since a module may describe itself badly only because its config is bad.
        if vetting == Vetting::Candidate {
            self.check_config(config).map_err(|fault| Problem::new(reason::INVALID_CONFIG, fault))?;
        }
        self.check_declarations().map_err(|fault| {
            Problem::new(reason::INVALID_DESCRIPTION, format!("{fault}; correct the module's `describe`"))
        })?;
        manifests::check(&self.manifests)
    }

    fn check_size(&self) -> Result<(), Problem> {
        let lists = [
            self.parents.len(),
            self.requests.len(),
            self.manifests.len() + self.apis.len(),
            self.remote.hosts().count(),
        ];
        let rights = self.requests.iter().map(|request| {
            let Rule { api_groups, resources, verbs, resource_names, namespaces, .. } = request.rule();
            let lengths = [api_groups, resources, verbs, resource_names, namespaces].map(|list| list.len().max(1));
            lengths.into_iter().fold(1, usize::saturating_mul)
        });
        let excess = if lists.iter().sum::<usize>() > MAX_ENTRIES {
            format!("declares over {MAX_ENTRIES} kinds, rules, manifests and hosts")
        } else if rights.fold(0, usize::saturating_add) > MAX_RIGHTS {
            format!("asks for over {MAX_RIGHTS} rights, counting each verb on each resource, name and namespace")
        } else {
            return Ok(());
        };
        Err(Problem::new(reason::LIMIT_EXCEEDED, format!("the module {excess}; split the plugin, or ask for less")))
    }

    fn check_config(&self, config: &Value) -> Result<(), String> {
        match &self.config_schema {
            Some(schema) => schema::validate(schema, config, "config")
                .map_err(|faults| format!("the config does not fit the module's schema: {faults}")),
            None if config.is_null() || config.as_object().is_some_and(|fields| fields.is_empty()) => Ok(()),
            None => Err("the module takes no config; remove it".into()),
        }
    }

    fn check_declarations(&self) -> Result<(), String> {
        ensure(is_dns_label(&self.name), "the plugin's name", &self.name, DNS_LABEL)?;
        let is_printable = (1..=128).contains(&self.version.len()) && !self.version.contains(char::is_control);
        ensure(is_printable, "the plugin's version", &self.version, "1 to 128 printable characters")?;
        if self.config_schema.as_ref().is_some_and(|schema| !schema.is_object()) {
            return Err("the config schema is not a JSON object".into());
        }
        self.check_kinds()?;
        self.check_parents()?;
        self.check_webhooks()?;
        self.apis.iter().try_for_each(|api| api.check(self))?;
        for request in &self.requests {
            check_places(&request.namespaces, &request.names)?;
            let rule = request.rule();
            if rule.reveal_data && (rule.api_groups != [""] || rule.resources != ["secrets"]) {
                return Err(format!(
                    "{rule} cannot reveal data, as only a request for Secrets alone can; fix the plugin"
                ));
            }
            if let Subject::Rule { api_groups, resources, verbs } = &request.subject {
                check_rule_terms(api_groups, resources, verbs)?;
            }
        }
        self.remote.hosts().try_for_each(|(_, host)| check_host(host))
    }

    fn check_kinds(&self) -> Result<(), String> {
        let requested = self.requests.iter().filter_map(|request| request.kind());
        let reviewed = self.webhooks.iter().map(|webhook| &webhook.kind).chain(self.apis.iter().map(|api| &api.kind));
        let kinds: Vec<&ApiKind> =
            self.parents.iter().map(|parent| &parent.kind).chain(requested).chain(reviewed).collect();
        for (index, kind) in kinds.iter().enumerate() {
            check_kind(kind)?;
            if let Some(other) = kinds[..index].iter().find(|k| k.same_objects(kind) && k.plural != kind.plural) {
                return Err(format!("{kind} has two plurals, {} and {}", other.plural, kind.plural));
            }
        }
        Ok(())
    }

    fn check_webhooks(&self) -> Result<(), String> {
        if self.webhooks.len() > MAX_WEBHOOKS {
            return Err(format!("the plugin has over {MAX_WEBHOOKS} admission hooks"));
        }
        for (index, webhook) in self.webhooks.iter().enumerate() {
            let (kind, hook) = (&webhook.kind, webhook.hook.name());
            webhook.check(self.defines(kind))?;
            if self.webhooks[..index].iter().any(|it| it.hook == webhook.hook && it.kind.same_objects(kind)) {
                return Err(format!("{kind} has two {hook} hooks"));
            }
            let own = self.crd(kind.group(), &kind.kind);
            if own.is_some_and(|own| crd::version(own, &kind.api_version).is_none()) {
                return Err(format!("the {hook} hook is for {kind}, and the CRD has no such version"));
            }
        }
        // The host's own reads and writes then need no conversion, and work while it serves no webhook.
        for ParentKind { kind, .. } in &self.parents {
            let hub = self.crd(kind.group(), &kind.kind).filter(|it| crd::is_converted(it)).map(crd::stored_kind);
            if let Some(hub) = hub.filter(|hub| hub != kind) {
                return Err(format!("{kind} is converted, so serve its storage version, {}", hub.api_version));
            }
        }
        Ok(())
    }

    fn check_parents(&self) -> Result<(), String> {
        if self.parents.is_empty() {
            return Err("the plugin serves no kind, and needs at least one".into());
        }
        for (index, parent) in self.parents.iter().enumerate() {
            if parent.kind.group() == HOST_GROUP {
                return Err(format!("{} cannot be a parent, as the group {HOST_GROUP} is the host's", parent.kind));
            }
            if let Err(why) = parent.selector.parse::<Selector>() {
                return Err(format!("the selector of {}: {why}", parent.kind));
            }
            if !parent.selector.is_empty() && !parent.attach {
                return Err(format!(
                    "{} is not attached, so it takes no selector; use spec.parents.selector",
                    parent.kind
                ));
            }
            if self.parents[..index].iter().any(|other| other.kind.same_objects(&parent.kind)) {
                return Err(format!("{} is served twice", parent.kind));
            }
        }
        Ok(())
    }
}

fn is_dns_name(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_dns_label)
}

/// Whether a name can stand in a request's path. RBAC objects, for one, have names that are no DNS names.
fn is_object_name(text: &str) -> bool {
    (1..=253).contains(&text.len())
        && !matches!(text, "." | "..")
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._:@+".contains(&byte))
}

fn ensure(holds: bool, what: &str, value: &str, form: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(format!("{what} {:?} must be {form}", crate::problem::truncate(value, 100))) }
}

fn check_kind(kind: &ApiKind) -> Result<(), String> {
    let is_api_version = match kind.api_version.split_once('/') {
        Some((group, version)) => is_dns_name(group) && is_dns_label(version),
        None => is_dns_label(&kind.api_version),
    };
    ensure(is_api_version, "the apiVersion", &kind.api_version, "like v1 or apps/v1")?;
    ensure(is_dns_label(&kind.kind.to_ascii_lowercase()), "the kind", &kind.kind, "like Deployment")?;
    ensure(is_dns_label(&kind.plural), "the plural", &kind.plural, "like deployments")
}

/// Checks a rule that an operator wrote, as a module's requests are checked.
pub fn check_rule(rule: &Rule) -> Result<(), String> {
    check_rule_terms(&rule.api_groups, &rule.resources, &rule.verbs)?;
    check_places(&rule.namespaces, &rule.resource_names)
}

fn check_rule_terms(groups: &[String], resources: &[String], verbs: &[String]) -> Result<(), String> {
    if groups.is_empty() || resources.is_empty() || verbs.is_empty() {
        return Err("a rule needs at least one API group, resource and verb".into());
    }
    let is_word = |word: &str| word == "*" || is_dns_label(word);
    for group in groups {
        ensure(group.is_empty() || group == "*" || is_dns_name(group), "the API group", group, "a DNS name or *")?;
    }
    for resource in resources {
        let form = "like deployments, deployments/scale or *";
        ensure(resource.splitn(2, '/').all(is_word), "the resource", resource, form)?;
    }
    verbs.iter().try_for_each(|verb| ensure(is_word(verb), "the verb", verb, "like get, or *"))
}

fn check_places(namespaces: &[String], object_names: &[String]) -> Result<(), String> {
    for namespace in namespaces {
        ensure(is_dns_label(namespace), "the namespace", namespace, DNS_LABEL)?;
        if names::is_host_namespace(namespace) {
            return Err(format!("no plugin has rights in {namespace}, which is the host's own namespace"));
        }
    }
    object_names.iter().try_for_each(|name| ensure(is_object_name(name), "the name", name, "an object's name"))
}
