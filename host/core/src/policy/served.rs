//! A kind that a plugin serves through the aggregation layer. `wit/served.wit` documents each item.

use serde_json::Value;

use super::{
    description::Description,
    grants::{Rule, Verbs},
};
use crate::{
    names::HOST_GROUP,
    object::{ApiKind, ObjectId, labels::is_dns_label, list_at, text_at},
    schema::crd,
};

/// Where the API server publishes how to recognize it as a front proxy.
pub const FRONT_PROXY_CONFIG: &str = "extension-apiserver-authentication";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServedApi {
    pub kind: ApiKind,
    /// In the form of a CRD.
    pub definition: Value,
    pub parent: ApiKind,
    /// Present if objects can be created.
    pub parent_pointer: Option<String>,
    pub updates: bool,
    pub deletes: bool,
    pub subresources: Vec<String>,
    pub in_outline: bool,
}

impl ServedApi {
    pub fn new(definition: Value, parent: ApiKind) -> Self {
        let (kind, subresources) = (crd::stored_kind(&definition), Vec::new());
        let (updates, deletes, in_outline) = Default::default();
        Self { kind, definition, parent, parent_pointer: None, updates, deletes, subresources, in_outline }
    }

    pub fn is_namespaced(&self) -> bool {
        self.definition["spec"]["scope"] != "Cluster"
    }

    pub fn version(&self) -> &Value {
        &self.definition["spec"]["versions"][0]
    }

    pub fn schema(&self) -> &Value {
        &self.version()["schema"]["openAPIV3Schema"]
    }

    pub fn verbs(&self) -> Vec<&'static str> {
        let writes = [
            ("create", self.parent_pointer.is_some()),
            ("update", self.updates),
            ("patch", self.updates),
            ("delete", self.deletes),
        ];
        Verbs::READ
            .iter()
            .copied()
            .chain(writes.into_iter().filter_map(|(verb, is_on)| is_on.then_some(verb)))
            .collect()
    }

    /// Such as `spec.repository`.
    pub fn selectable_fields(&self) -> impl Iterator<Item = &str> {
        let own = list_at(self.version(), "/selectableFields").iter();
        let own = own.map(|field| text_at(field, "/jsonPath").trim_start_matches('.'));
        ["metadata.name", "metadata.namespace"].into_iter().chain(own)
    }

    pub fn id(&self, namespace: &str, name: &str) -> ObjectId {
        ObjectId::new(self.kind.group(), &self.kind.kind, namespace, name)
    }

    pub(super) fn check(&self, module: &Description) -> Result<(), String> {
        let (kind, group) = (&self.kind, self.kind.group());
        let is_under = |domain: &str| group == domain || group.ends_with(&format!(".{domain}"));
        let is_stored = |other: &ApiKind| other.api_version == kind.api_version;
        let mut stored = module.parents.iter().map(|it| &it.kind).chain(module.child_kinds());
        let mut own_versions = module.manifests.iter().filter(crd::is_crd).flat_map(crd::served_versions);
        let fault = if !group.contains('.') || ["k8s.io", "kubernetes.io", HOST_GROUP].into_iter().any(is_under) {
            "its group is not a plugin's to serve"
        } else if list_at(&self.definition, "/spec/versions").len() != 1 || !self.schema().is_object() {
            "its definition must have one version, with a schema"
        } else if module.apis.iter().filter(|it| it.kind.same_objects(kind) || it.is_at(kind)).count() > 1 {
            "it is given twice"
        } else if stored.any(is_stored) || own_versions.any(|version| version == kind.api_version) {
            "its version of the group also has stored kinds, which that would hide"
        } else if !module.parents.iter().any(|parent| parent.kind == self.parent) {
            "its parent is no kind in `serves`"
        } else if self.parent_pointer.as_ref().is_some_and(|pointer| !pointer.starts_with('/')) {
            "its parent must be named at a JSON pointer such as /spec/repository"
        } else if !self.subresources.iter().all(|name| is_dns_label(name)) {
            "a subresource is no DNS label"
        } else {
            return Ok(());
        };
        Err(format!("{kind} cannot be served: {fault}"))
    }

    fn is_at(&self, kind: &ApiKind) -> bool {
        self.kind.group() == kind.group() && self.kind.plural == kind.plural
    }
}

/// The name of the APIService for a version of a group.
pub fn api_service_name(api_version: &str) -> String {
    let (group, version) = api_version.split_once('/').unwrap_or_default();
    format!("{version}.{group}")
}

/// The name that a CRD of the kind has.
pub fn crd_name(kind: &ApiKind) -> String {
    format!("{}.{}", kind.plural, kind.group())
}

/// What the host needs of the plugin's account to serve these kinds. No hook can use them.
pub fn rules(kinds: &[ApiKind]) -> Vec<Rule> {
    let named =
        |group, resource, verbs, name: String| Rule { resource_names: vec![name], ..Rule::on(group, resource, verbs) };
    let mut rules = Vec::new();
    for kind in kinds {
        for rule in [
            named("apiregistration.k8s.io", "apiservices", Verbs::MANAGE, api_service_name(&kind.api_version)),
            named("", "configmaps", &["get"], FRONT_PROXY_CONFIG.into()),
            Rule::on("authorization.k8s.io", "subjectaccessreviews", &["create"]),
            // A namespace that is being deleted has all its objects deleted, which must reach no hook.
            Rule::on("", "namespaces", &["get"]),
            // For a CRD that the kind replaces.
            named("apiextensions.k8s.io", "customresourcedefinitions", &["patch"], crd_name(kind)),
            Rule::on(kind.group(), &kind.plural, &["list", "patch"]),
        ] {
            if !rules.contains(&rule) {
                rules.push(rule);
            }
        }
    }
    rules
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::policy::description::ParentKind;

    #[test]
    fn a_plugin_cannot_serve_what_would_hide_other_objects() {
        let parent = ApiKind::new("config.a.test/v1", "Shelf", "shelves");
        let check = |group: &str, times: usize| {
            let version = json!({"name": "v1", "storage": true, "schema": {"openAPIV3Schema": {}}});
            let spec = json!({"group": group, "names": {"kind": "Book", "plural": "books"}, "versions": [version]});
            let api = ServedApi::new(json!({ "spec": spec }), parent.clone());
            let parents = vec![ParentKind::new(parent.clone())];
            api.check(&Description { parents, apis: vec![api.clone(); times], ..Description::default() })
        };
        assert_eq!(check("a.test", 1), Ok(()));
        assert!(check("a.test", 2).unwrap_err().contains("twice"));
        assert!(check("config.a.test", 1).unwrap_err().contains("would hide"));
        for group in ["apps", "metrics.k8s.io", "rehook.dev"] {
            assert!(check(group, 1).unwrap_err().contains("not a plugin's"), "{group}");
        }
    }
}
