//! What a module says of itself, and the rights that follow. `wit/description.wit` documents each item.

use serde_json::Value;

use super::grants::RemoteGrants;
use crate::{
    object::{
        ApiKind, ObjectId,
        labels::{Labels, Selector},
        live::Live,
    },
    policy::{
        grants::{Grants, Rule, SecretAccess, Verbs},
        selection::Selected,
        served::ServedApi,
        webhook::{AdmissionHook, Webhook, exempt_namespaces},
    },
    schema::crd,
};

#[derive(Clone, Debug, Default)]
pub struct Description {
    pub name: String,
    pub version: String,
    pub config_schema: Option<Value>,
    pub manifests: Vec<Value>,
    pub parents: Vec<ParentKind>,
    pub webhooks: Vec<Webhook>,
    pub apis: Vec<ServedApi>,
    pub requests: Vec<Request>,
    pub secrets: SecretAccess,
    pub cross_namespace: bool,
    pub remote: RemoteGrants,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParentKind {
    pub kind: ApiKind,
    pub finalize: bool,
    pub attach: bool,
    /// A label selector. Empty for all.
    pub selector: String,
}

/// A request for rights.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub subject: Subject,
    pub namespaces: Vec<String>,
    pub names: Vec<String>,
    pub optional: bool,
    pub reveal_data: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    Manages(ApiKind),
    ContributesTo(ApiKind),
    Reads(ApiKind),
    Rule { api_groups: Vec<String>, resources: Vec<String>, verbs: Vec<String> },
}

impl ParentKind {
    pub fn new(kind: ApiKind) -> Self {
        Self { kind, finalize: false, attach: false, selector: String::new() }
    }

    /// Whether the hooks are for this object.
    pub fn selects(&self, object: &Live) -> bool {
        self.selector.is_empty() || self.selector.parse().is_ok_and(|it: Selector| it.matches(&object.labels))
    }

    /// The kind, if it has a `finalize` hook.
    pub fn finalized(&self) -> Option<&ApiKind> {
        self.finalize.then_some(&self.kind)
    }
}

impl Request {
    pub fn new(subject: Subject) -> Self {
        Self { subject, namespaces: Vec::new(), names: Vec::new(), optional: false, reveal_data: false }
    }

    pub fn kind(&self) -> Option<&ApiKind> {
        match &self.subject {
            Subject::Manages(kind) | Subject::ContributesTo(kind) | Subject::Reads(kind) => Some(kind),
            Subject::Rule { .. } => None,
        }
    }

    pub(crate) fn rule(&self) -> Rule {
        let rule = match &self.subject {
            Subject::Manages(kind) => Rule::on(kind.group(), &kind.plural, Verbs::MANAGE),
            Subject::ContributesTo(kind) => Rule::on(kind.group(), &kind.plural, Verbs::CONTRIBUTE),
            Subject::Reads(kind) => Rule::on(kind.group(), &kind.plural, Verbs::READ),
            Subject::Rule { api_groups, resources, verbs } => Rule {
                api_groups: api_groups.clone(),
                resources: resources.clone(),
                verbs: verbs.clone(),
                ..Rule::default()
            },
        };
        Rule {
            namespaces: self.namespaces.clone(),
            resource_names: self.names.clone(),
            reveal_data: self.reveal_data,
            ..rule
        }
    }
}

impl Description {
    pub fn parent(&self, group: &str, kind: &str) -> Option<&ParentKind> {
        self.parents.iter().find(|parent| parent.kind.kind == kind && parent.kind.group() == group)
    }

    /// How it serves an object's kind through the aggregation layer, if it does.
    pub fn api(&self, object: &ObjectId) -> Option<&ServedApi> {
        self.apis.iter().find(|api| object.is(api.kind.group(), &api.kind.kind))
    }

    /// Its own CRD of a kind.
    pub fn crd(&self, group: &str, kind: &str) -> Option<&Value> {
        let defines = |crd: &&Value| crd["spec"]["group"] == group && crd["spec"]["names"]["kind"] == kind;
        self.manifests.iter().filter(crd::is_crd).find(defines)
    }

    pub fn defines(&self, kind: &ApiKind) -> bool {
        self.crd(kind.group(), &kind.kind).is_some()
    }

    /// The CRDs whose versions its `convert` hook stands between.
    pub fn converted_crds(&self) -> impl Iterator<Item = &Value> {
        self.manifests.iter().filter(crd::is_crd).filter(|crd| crd::is_converted(crd))
    }

    pub fn converts(&self, group: &str, kind: &str) -> bool {
        self.crd(group, kind).is_some_and(crd::is_converted)
    }

    pub fn webhook(&self, hook: AdmissionHook, object: &ObjectId) -> Option<&Webhook> {
        self.webhooks.iter().find(|webhook| webhook.hook == hook && webhook.is_for(object))
    }

    /// Whether it has any webhook for the object's kind.
    pub fn reviews(&self, object: &ObjectId) -> bool {
        self.converts(&object.group, &object.kind) || self.webhooks.iter().any(|webhook| webhook.is_for(object))
    }

    pub fn fails_closed(&self, webhook: &Webhook) -> bool {
        webhook.fail_closed || self.defines(&webhook.kind)
    }

    /// Whether a Plugin with this selection has a say on an object through the webhook, selectors aside.
    pub fn covers(&self, webhook: &Webhook, selected: &Selected, id: &ObjectId, labels: &Labels) -> bool {
        let namespace = if id.is("", "Namespace") { &id.name } else { &id.namespace };
        let is_selected = match self.parent(&id.group, &id.kind) {
            Some(_) => selected.includes(&id.namespace, labels),
            None => namespace.is_empty() || selected.has_namespace(namespace),
        };
        is_selected && !exempt_namespaces(self.defines(&webhook.kind)).contains(&&**namespace)
    }

    /// Whether the API server has to call the host for it.
    pub fn needs_webhooks(&self) -> bool {
        !self.webhooks.is_empty() || !self.apis.is_empty() || self.converted_crds().next().is_some()
    }

    /// The webhooks that may run. One for someone else's kind needs its grant.
    pub fn granted_webhooks<'a>(&'a self, grants: &'a Grants) -> impl Iterator<Item = &'a Webhook> {
        self.webhooks.iter().filter(|webhook| self.defines(&webhook.kind) || grants.webhooks.contains(webhook))
    }

    /// The kinds that it declares it will write.
    pub fn child_kinds(&self) -> impl Iterator<Item = &ApiKind> {
        self.requests.iter().filter(|request| !matches!(request.subject, Subject::Reads(_))).filter_map(Request::kind)
    }

    /// Everything that the module needs to be granted.
    pub fn grants(&self) -> Grants {
        let mut rules = Vec::new();
        for ParentKind { kind, attach, .. } in &self.parents {
            rules.push(Rule::on(kind.group(), &kind.plural, Verbs::CONTRIBUTE));
            if !attach {
                rules.push(Rule::on(kind.group(), &format!("{}/status", kind.plural), &["patch"]));
            }
            // Some clusters demand this of whoever sets `blockOwnerDeletion`.
            rules.push(Rule::on(kind.group(), &format!("{}/finalizers", kind.plural), &["update"]));
        }
        rules.extend(self.requests.iter().map(Request::rule));
        // A rehearsal shows the hook the objects that are stored.
        rules.extend(self.webhooks.iter().map(|it| Rule::on(it.kind.group(), &it.kind.plural, &["list"])));
        if self.webhooks.iter().any(|webhook| !webhook.namespace_selector.is_empty()) {
            rules.push(Rule::on("", "namespaces", &["list"]));
        }
        rules.extend(self.remote.rules());
        rules.push(Rule::on("", "events", &["create"]));

        let implied = if rules.iter().any(|rule| rule.names_resource("", "secrets")) {
            SecretAccess::Use
        } else {
            SecretAccess::None
        };
        Grants::default().union(&Grants {
            rules,
            secrets: self.secrets.max(implied),
            cross_namespace: self.cross_namespace,
            webhooks: self.webhooks.iter().filter(|webhook| !self.defines(&webhook.kind)).cloned().collect(),
            apis: self.apis.iter().map(|api| api.kind.clone()).collect(),
            remote: self.remote.clone(),
        })
    }
}
