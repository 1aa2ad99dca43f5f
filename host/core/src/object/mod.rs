//! Kubernetes objects: how they are named, read and marked.

pub mod claim;
pub mod fields;
pub mod kept;
pub mod labels;
pub mod live;
pub mod manifest;
pub mod mask;
pub mod patch;
pub mod pod;
pub mod readiness;
pub mod secret;
pub mod seed;
pub mod workload;

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A string that needs no allocation up to 24 bytes. Every cached object has many, and every pass copies some.
pub type Name = compact_str::CompactString;

/// The API group of an `apiVersion`; empty for the core group.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// Whether a group is none of those built into the API server. Others under `k8s.io`, such as the Gateway API, are CRDs.
pub fn is_custom_group(group: &str) -> bool {
    const BUILT_IN: &str = "admissionregistration apiextensions apiregistration certificates coordination discovery events \
                            flowcontrol.apiserver networking node rbac.authorization resource scheduling storage";
    let is_built_in = |name| BUILT_IN.split(' ').any(|it| it == name);
    group.contains('.') && !group.strip_suffix(".k8s.io").is_some_and(is_built_in)
}

/// The plural that Kubernetes tools give a kind unless they are told another.
pub fn usual_plural(kind: &str) -> String {
    let word = kind.to_lowercase();
    match word.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'i', 'o', 'u']) => format!("{stem}ies"),
        _ if word == "endpoints" => word,
        _ if word.ends_with(['s', 'x', 'z']) || word.ends_with("ch") || word.ends_with("sh") => format!("{word}es"),
        _ => format!("{word}s"),
    }
}

/// As [`Value::pointer`], which copies each step twice to undo its escapes.
fn at<'a>(value: &'a Value, pointer: &str) -> Option<&'a Value> {
    if pointer.contains('~') {
        return value.pointer(pointer);
    }
    pointer.split('/').skip(1).try_fold(value, |value, step| match value {
        Value::Array(items) => items.get(step.parse::<usize>().ok()?),
        _ => value.get(step),
    })
}

/// The string at a JSON pointer, or `""`.
pub fn text_at<'a>(value: &'a Value, pointer: &str) -> &'a str {
    at(value, pointer).and_then(Value::as_str).unwrap_or_default()
}

/// The list at a JSON pointer, or an empty one.
pub fn list_at<'a>(value: &'a Value, pointer: &str) -> &'a [Value] {
    at(value, pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// A kind in one version, with the plural that paths and RBAC use.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApiKind {
    /// Such as `apps/v1`.
    pub api_version: String,
    /// Such as `Deployment`.
    pub kind: String,
    /// Such as `deployments`.
    pub plural: String,
}

impl ApiKind {
    pub fn new(api_version: &str, kind: &str, plural: &str) -> Self {
        Self { api_version: api_version.into(), kind: kind.into(), plural: plural.into() }
    }

    pub fn secrets() -> Self {
        Self::new("v1", "Secret", "secrets")
    }

    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    /// Whether both name the same stored objects, in whatever version.
    pub fn same_objects(&self, other: &Self) -> bool {
        self.kind == other.kind && self.group() == other.group()
    }

    /// Whether `word` is its name or its plural, with or without the group, as on a command line.
    pub fn is_called(&self, word: &str) -> bool {
        let (name, group) = word.split_once('.').unwrap_or((word, self.group()));
        group == self.group() && [&self.kind, &self.plural].iter().any(|known| known.eq_ignore_ascii_case(name))
    }

    pub fn is_secret(&self) -> bool {
        self.api_version == "v1" && self.kind == "Secret"
    }
}

impl fmt::Display for ApiKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.kind, self.api_version)
    }
}

/// A kind as the server serves it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ServedKind {
    pub api: ApiKind,
    pub namespaced: bool,
}

/// An object as a hook names it: the namespace may be left to default.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectRef {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

impl ObjectRef {
    /// The identity, once the kind's scope and the parent's namespace (empty if it has none) are known.
    pub fn resolve(&self, namespaced: bool, parent_namespace: &str) -> ObjectId {
        let given = self.namespace.as_deref().filter(|namespace| !namespace.is_empty());
        let namespace = if namespaced { given.unwrap_or(parent_namespace) } else { "" };
        ObjectId::new(group_of(&self.api_version), &self.kind, namespace, &self.name)
    }

    /// Every identity that this [`names`](Self::names).
    pub fn candidates(&self, parent_namespace: &str) -> [ObjectId; 2] {
        [true, false].map(|namespaced| self.resolve(namespaced, parent_namespace))
    }

    /// Whether this names `id`, an object whose scope is evident from its namespace.
    pub fn names(&self, id: &ObjectId, parent_namespace: &str) -> bool {
        self.name == id.name && self.resolve(!id.namespace.is_empty(), parent_namespace) == *id
    }
}

/// The identity of a stored object. It has no version, since every version shows the same object.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId {
    pub group: Name,
    pub kind: Name,
    /// Empty for a cluster-scoped object.
    pub namespace: Name,
    pub name: Name,
}

impl ObjectId {
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self { group: group.into(), kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    pub fn of(object: &Value) -> Self {
        let [api_version, kind, namespace, name] =
            ["/apiVersion", "/kind", "/metadata/namespace", "/metadata/name"].map(|field| text_at(object, field));
        Self::new(group_of(api_version), kind, namespace, name)
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.group == group && self.kind == kind
    }

    pub fn is_secret(&self) -> bool {
        self.is("", "Secret")
    }

    /// Whether deleting it destroys more than a manifest can bring back.
    pub fn holds_data(&self) -> bool {
        self.is("", "Namespace")
            || self.is("", "PersistentVolume")
            || self.is("", "PersistentVolumeClaim")
            || self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    /// Whether it is one of the host's two namespaces, or in one.
    pub fn is_the_hosts(&self) -> bool {
        crate::names::is_host_namespace(if self.is("", "Namespace") { &self.name } else { &self.namespace })
    }

    /// `group/Kind/namespace/name`: the form in which children record their parent.
    pub fn path(&self) -> String {
        format!("{}/{}/{}/{}", self.group, self.kind, self.namespace, self.name)
    }

    pub fn from_path(path: &str) -> Option<Self> {
        let mut parts = path.splitn(4, '/').map(Name::from);
        Some(Self { group: parts.next()?, kind: parts.next()?, namespace: parts.next()?, name: parts.next()? })
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}

/// Whether an object has reached the state that its manifest asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Readiness {
    Ready,
    Pending(String),
    Failed(String),
}
