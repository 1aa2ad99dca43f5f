//! Kubernetes objects, their kinds and their names.

use k8s_openapi::{Resource, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use serde::{Deserialize, Deserializer, de};
use serde_json::{Value, json};

/// A kind, with the plural that RBAC knows it by.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApiKind {
    /// Such as `apps/v1`.
    pub api_version: String,
    /// Such as `Deployment`.
    pub kind: String,
    /// Such as `deployments`.
    pub plural: String,
}

impl ApiKind {
    /// Any kind.
    pub fn new(api_version: impl Into<String>, kind: impl Into<String>, plural: impl Into<String>) -> Self {
        Self { api_version: api_version.into(), kind: kind.into(), plural: plural.into() }
    }

    /// The kind of a k8s-openapi type.
    pub fn of<K: Resource>() -> Self {
        Self::new(K::API_VERSION, K::KIND, K::URL_PATH_SEGMENT)
    }
}

/// How the server knows a kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServedKind {
    /// Such as `deployments`.
    pub plural: String,
    /// Whether its objects live in namespaces.
    pub namespaced: bool,
}

/// Names a Kubernetes object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ObjectRef {
    /// Such as `apps/v1`. The version plays no part in identity.
    pub api_version: String,
    /// Such as `Deployment`.
    pub kind: String,
    /// Defaults to the parent's namespace. Ignored for a cluster-scoped kind.
    pub namespace: Option<String>,
    /// The object's `metadata.name`.
    pub name: String,
}

impl ObjectRef {
    /// An object of any kind.
    pub fn new(api_version: impl Into<String>, kind: impl Into<String>, name: impl Into<String>) -> Self {
        Self { api_version: api_version.into(), kind: kind.into(), namespace: None, name: name.into() }
    }

    /// An object of a k8s-openapi type.
    pub fn of<K: Resource>(name: impl Into<String>) -> Self {
        Self::new(K::API_VERSION, K::KIND, name)
    }

    /// The same, in a namespace other than the parent's.
    pub fn in_namespace(self, namespace: impl Into<String>) -> Self {
        Self { namespace: Some(namespace.into()), ..self }
    }
}

/// Whether a child has reached the state that its manifest asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Readiness {
    /// It has.
    Ready,
    /// Not yet, and why.
    Pending(String),
    /// It gave up, and why.
    Failed(String),
}

/// An object with a typed spec. Its status is skipped unless a type is given for it.
#[derive(Clone, Debug)]
pub struct Object<Spec = Value, Status = de::IgnoredAny> {
    /// Such as `apps/v1`.
    pub api_version: String,
    /// Such as `Deployment`.
    pub kind: String,
    /// Its name, labels, owners and so on.
    pub metadata: ObjectMeta,
    /// A missing spec is read as `{}`.
    pub spec: Spec,
    /// Absent until it is first written.
    pub status: Option<Status>,
}

impl<Spec, Status> Object<Spec, Status> {
    /// Its `metadata.name`.
    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    /// Absent if the kind is cluster-scoped.
    pub fn namespace(&self) -> Option<&str> {
        self.metadata.namespace.as_deref()
    }

    /// Its identity.
    pub fn reference(&self) -> ObjectRef {
        let namespace = self.metadata.namespace.clone();
        ObjectRef { namespace, ..ObjectRef::new(&self.api_version, &self.kind, self.name()) }
    }
}

impl<'de, Spec: Deserialize<'de>, Status: Deserialize<'de>> Deserialize<'de> for Object<Spec, Status> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Stored<Spec, Status> {
            api_version: String,
            kind: String,
            metadata: ObjectMeta,
            spec: Option<Spec>,
            status: Option<Status>,
        }

        let Stored { api_version, kind, metadata, spec, status } = Stored::deserialize(deserializer)?;
        let spec = match spec {
            Some(spec) => spec,
            None => Spec::deserialize(json!({})).map_err(|error| de::Error::custom(format_args!("spec: {error}")))?,
        };
        Ok(Self { api_version, kind, metadata, spec, status })
    }
}
