//! What an API server knows of kinds: those of Kubernetes, and those that the module defines.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rehook_core::{
    Digest,
    object::{
        ApiKind, ObjectId, ServedKind, group_of,
        labels::{DNS_NAME, is_api_version, is_dns_label, is_dns_name},
        manifest, text_at, usual_plural,
    },
    policy::description::Description,
    schema,
    schema::crd,
};
use serde_json::{Value, json};

/// The Kubernetes release that [`CLUSTER_SCOPED`] describes.
pub const SERVER_VERSION: &str = "v1.34.0";

/// Groups and their cluster-scoped kinds; `*` is all of them.
const CLUSTER_SCOPED: &[(&str, &[&str])] = &[
    ("", &["ComponentStatus", "Namespace", "Node", "PersistentVolume"]),
    ("admissionregistration.k8s.io", &["*"]),
    ("apiextensions.k8s.io", &["*"]),
    ("apiregistration.k8s.io", &["*"]),
    ("certificates.k8s.io", &["CertificateSigningRequest", "ClusterTrustBundle"]),
    ("flowcontrol.apiserver.k8s.io", &["*"]),
    ("networking.k8s.io", &["IPAddress", "IngressClass", "ServiceCIDR"]),
    ("node.k8s.io", &["RuntimeClass"]),
    ("rbac.authorization.k8s.io", &["ClusterRole", "ClusterRoleBinding"]),
    ("rehook.dev", &["Plugin"]),
    ("resource.k8s.io", &["DeviceClass", "DeviceTaintRule", "ResourceSlice"]),
    ("scheduling.k8s.io", &["PriorityClass"]),
    ("storage.k8s.io", &["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"]),
];

/// Those of Kubernetes that have only namespaced kinds, and the core group's.
const OTHER_VERSIONS: &[&str] = &[
    "v1",
    "apps/v1",
    "autoscaling/v1",
    "autoscaling/v2",
    "batch/v1",
    "coordination.k8s.io/v1",
    "discovery.k8s.io/v1",
    "events.k8s.io/v1",
    "policy/v1",
];

#[derive(Clone)]
pub struct Kinds {
    pub description: Arc<Description>,
}

impl Kinds {
    pub fn new(description: Description) -> Self {
        Self { description: description.into() }
    }

    /// Every kind counts as served, and as namespaced unless it is known not to be.
    pub fn kind(&self, api_version: &str, kind: &str) -> ServedKind {
        let group = group_of(api_version);
        let crd = self.description.crd(group, kind);
        let parents = self.description.parents.iter().map(|parent| &parent.kind);
        let mut declared = parents.chain(self.description.requests.iter().filter_map(|request| request.kind()));
        let plural = match (crd, declared.find(|declared| declared.kind == kind && declared.group() == group)) {
            (Some(crd), _) => text_at(crd, "/spec/names/plural").to_owned(),
            (None, Some(declared)) => declared.plural.clone(),
            (None, None) => usual_plural(kind),
        };
        let is_listed =
            |(listed, kinds): &(&str, &[&str])| *listed == group && (*kinds == ["*"] || kinds.contains(&kind));
        let cluster_scoped = crd.map_or(CLUSTER_SCOPED.iter().any(is_listed), |crd| crd["spec"]["scope"] == "Cluster");
        ServedKind { api: ApiKind::new(api_version, kind, &plural), namespaced: !cluster_scoped }
    }

    /// Whether a cluster with nothing but this module would serve it.
    pub fn has_version(&self, api_version: &str) -> bool {
        let defines = |own: &Value| crd::served_versions(own).any(|served| served == api_version);
        let is_listed = CLUSTER_SCOPED.iter().any(|(group, _)| api_version.strip_prefix(group) == Some("/v1"));
        is_listed || OTHER_VERSIONS.contains(&api_version) || self.description.manifests.iter().any(defines)
    }

    /// Does to an object what the API server does before any webhook sees it.
    pub fn receive(&self, mut parent: Value, namespace: Option<&str>) -> Result<Value> {
        let id = ObjectId::of(&parent);
        let served = self.kind(text_at(&parent, "/apiVersion"), &id.kind).api;
        check_metadata(&mut parent["metadata"])?;
        self.apply_defaults(&mut parent);
        let namespace = match (id.namespace.as_str(), namespace) {
            _ if !self.kind(&served.api_version, &served.kind).namespaced => "",
            ("", given) => given.unwrap_or("default"),
            (own, Some(given)) if own != given => bail!("it is in {own}, but -n says {given}; drop one of them"),
            (own, _) => own,
        };
        place(parent, namespace)
    }

    pub fn apply_defaults(&self, object: &mut Value) {
        self.schema(object).into_iter().for_each(|schema| schema::apply_defaults(schema, object));
    }

    /// What the API server checks between `mutate` and `validate`.
    pub fn validate(&self, object: &Value) -> Result<()> {
        let Some(schema) = self.schema(object) else { return Ok(()) };
        ensure!(is_dns_name(text_at(object, "/metadata/name")), "metadata.name must have {DNS_NAME}");
        schema::validate_resource(schema, object).map_err(|faults| anyhow!(faults))
    }

    /// Does to a parent what the API server would do on its creation, if the module had no webhook.
    pub fn create_parent(&self, parent: Value, namespace: Option<&str>) -> Result<Value> {
        let id = ObjectId::of(&parent);
        let served = &self.description.parent(&id.group, &id.kind).context("it is no parent")?.kind;
        if parent["apiVersion"] != served.api_version {
            bail!("the module serves {served}, not {}; change the apiVersion", text_at(&parent, "/apiVersion"));
        }
        let parent = self.receive(parent, namespace)?;
        self.validate(&parent).map(|()| parent)
    }

    /// Completes any other object, as the API server would have when it was stored. `namespace` is the parent's.
    pub fn store(&self, mut object: Value, namespace: &str) -> Result<Value> {
        check_object(&mut object)?;
        let kind = self.kind(text_at(&object, "/apiVersion"), text_at(&object, "/kind"));
        let mut declared = self.description.requests.iter().filter_map(|request| request.kind());
        if let Some(meant) =
            declared.find(|it| it.kind != kind.api.kind && it.kind.eq_ignore_ascii_case(&kind.api.kind))
        {
            bail!("there is no such kind; write {}", meant.kind);
        }
        self.apply_defaults(&mut object);
        let own = text_at(&object, "/metadata/namespace").to_owned();
        let namespace = [&own, namespace, "default"].into_iter().find(|it| !it.is_empty()).filter(|_| kind.namespaced);
        place(object, namespace.unwrap_or_default())
    }

    fn schema(&self, object: &Value) -> Option<&Value> {
        let id = ObjectId::of(object);
        let schema = crd::version_schema(self.description.crd(&id.group, &id.kind)?, text_at(object, "/apiVersion"));
        schema.filter(|schema| schema.is_object())
    }
}

/// What the API server demands of an object of any kind.
pub fn check_object(object: &mut Value) -> Result<()> {
    let (api_version, kind) = (text_at(object, "/apiVersion"), text_at(object, "/kind"));
    ensure!(is_api_version(api_version), "apiVersion must be like v1 or apps/v1, not {api_version:?}");
    let is_word = kind.starts_with(|c: char| c.is_ascii_uppercase()) && is_dns_label(&kind.to_ascii_lowercase());
    ensure!(is_word, "kind must be one word such as ConfigMap, not {kind:?}");
    if ObjectId::of(object).is_secret() {
        manifest::fold_string_data(object).map_err(|fault| anyhow!(fault))?;
    }
    check_metadata(&mut object["metadata"])
}

fn place(mut object: Value, namespace: &str) -> Result<Value> {
    let uid = stable_uid(&ObjectId { namespace: namespace.into(), ..ObjectId::of(&object) });
    let metadata = object["metadata"].as_object_mut().context("metadata must be a map")?;
    match namespace {
        "" => metadata.remove("namespace"),
        _ => metadata.insert("namespace".into(), namespace.into()),
    };
    metadata.remove("managedFields");
    metadata.entry("uid").or_insert(uid.into());
    metadata.entry("generation").or_insert(1.into());
    Ok(object)
}

fn check_metadata(metadata: &mut Value) -> Result<()> {
    let (text, preserve) = (json!({"type": "string"}), "x-kubernetes-preserve-unknown-fields");
    let texts = json!({"type": "object", "additionalProperties": text});
    let shape = json!({"type": "object", "required": ["name"], preserve: true, "properties": {
        "name": {"type": "string", "minLength": 1, "maxLength": 253},
        "namespace": text, "uid": text, "labels": texts, "annotations": texts,
    }});
    schema::apply_defaults(&shape, metadata);
    schema::validate(&shape, metadata, "metadata").map_err(|faults| anyhow!(faults))
}

/// The UID seeds a hook's randomness, so a stable one makes the output repeatable.
fn stable_uid(id: &ObjectId) -> String {
    let digest = Digest::of(id.path().as_bytes());
    [0..8, 8..12, 12..16, 16..20, 20..32].map(|range| &digest.hex()[range]).join("-")
}

#[cfg(test)]
mod tests {
    use rehook_core::policy::description::ParentKind;

    use super::*;

    fn cluster(scope: &str) -> Kinds {
        let spec = json!({"type": "object", "default": {}, "properties": {"size": {"type": "integer", "default": 1}}});
        let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
        let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "spec": {"group": "a.test", "scope": scope, "names": {"kind": "App", "plural": "apps"},
            "versions": [{"name": "v1", "schema": schema}]}});
        let parent = ParentKind::new(ApiKind::new("a.test/v1", "App", "apps"));
        Kinds::new(Description { manifests: vec![crd], parents: vec![parent], ..Description::default() })
    }

    fn app(metadata: Value) -> Value {
        json!({"apiVersion": "a.test/v1", "kind": "App", "metadata": metadata})
    }

    #[test]
    fn a_parent_gets_its_defaults_and_its_place() {
        let admitted = cluster("Namespaced").create_parent(app(json!({"name": "a"})), Some("team")).unwrap();
        assert_eq!(admitted["spec"], json!({"size": 1}));
        assert_eq!(admitted["metadata"]["namespace"], "team");
        let admitted = cluster("Cluster").create_parent(app(json!({"name": "a", "namespace": "team"})), None).unwrap();
        assert_eq!(admitted["metadata"].get("namespace"), None);
    }

    #[test]
    fn a_parent_that_the_server_would_refuse_is_refused() {
        for (metadata, cause) in [
            (json!({}), "metadata.name is required"),
            (json!({"name": "My App"}), "metadata.name must have"),
            (json!({"name": "a", "labels": {"on": true}}), "metadata.labels.on must be of type string"),
            (json!({"name": "a", "namespace": "other"}), "-n says team"),
        ] {
            let error = cluster("Namespaced").create_parent(app(metadata), Some("team")).unwrap_err();
            assert!(error.to_string().contains(cause), "{error} should say {cause}");
        }
    }
}
