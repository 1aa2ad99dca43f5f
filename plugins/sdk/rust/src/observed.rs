//! What a hook is given.

use std::cell::OnceCell;

use k8s_openapi::{Resource, jiff::Timestamp};
use serde::{
    Serialize,
    de::{DeserializeOwned, IgnoredAny},
};

#[cfg(target_arch = "wasm32")]
use crate::host::Host;
use crate::{
    ActionOutcome, Artifact, Failure, FunctionOutput, HttpRequest, Object, ObjectRef, Problem, Readiness, Repository,
    Result, ServedKind,
    host::{AnyHost, HostChild, timestamp},
    json::{parse_config, parse_object},
};

/// The state of one parent, and the way to everything else that a hook may read.
///
/// Nothing is fetched until it is asked for. The host runs the hook again when something that it read changes, so ask
/// only for what you need.
pub struct Observed<'a> {
    host: &'a AnyHost<'a>,
    parent: OnceCell<String>,
}

impl<'a> Observed<'a> {
    pub(crate) fn new(host: &'a AnyHost<'a>) -> Self {
        Self { host, parent: OnceCell::new() }
    }

    /// The parent, as an [`Object`], a k8s-openapi type or plain JSON.
    /// One that does not fit is a permanent failure that names the field.
    pub fn parent<T: DeserializeOwned>(&self) -> Result<T> {
        parse_object(self.parent.get_or_init(|| self.host.parent()))
            .map_err(|problem| Failure::permanent("InvalidParent", problem.message))
    }

    /// The parent's identity. A plugin that serves several kinds chooses by its `kind`.
    pub fn parent_ref(&self) -> Result<ObjectRef> {
        Ok(self.parent::<Object<IgnoredAny>>()?.reference())
    }

    /// The Plugin's `spec.config`. One that does not fit is a permanent failure that names the field.
    pub fn config<T: DeserializeOwned>(&self) -> Result<T> {
        parse_config(&self.host.config())
    }

    /// Every live object that the parent owns, shares, offers or contributes to.
    pub fn children(&self) -> Vec<ObservedChild> {
        self.host.children()
    }

    /// The child with this identity, if it exists.
    pub fn child(&self, target: &ObjectRef) -> Option<ObservedChild> {
        self.host.child(target)
    }

    /// The API server's version, such as `v1.34.3`.
    pub fn server_version(&self) -> String {
        self.host.server_version()
    }

    /// The time, fixed for the call.
    pub fn now(&self) -> Timestamp {
        timestamp(self.host.now())
    }

    /// Looks up an object of a k8s-openapi type, in the parent's namespace.
    pub fn get<K: Resource + DeserializeOwned>(&self, name: &str) -> Result<Option<K>, Problem> {
        self.get_object(&ObjectRef::of::<K>(name))
    }

    /// Looks up any object. Absent if it does not exist, or if its kind is not served.
    pub fn get_object<T: DeserializeOwned>(&self, target: &ObjectRef) -> Result<Option<T>, Problem> {
        self.host.get(target)?.as_deref().map(parse_object).transpose()
    }

    /// Lists objects of a k8s-openapi type, in the parent's namespace, by a label selector in kubectl's syntax.
    pub fn list<K: Resource + DeserializeOwned>(&self, selector: &str) -> Result<Vec<K>, Problem> {
        self.list_objects(K::API_VERSION, K::KIND, None, selector)
    }

    /// Lists objects of any kind. The namespace defaults to the parent's, and `*` is every namespace.
    /// An empty selector matches all.
    pub fn list_objects<T: DeserializeOwned>(
        &self,
        api_version: &str,
        kind: &str,
        namespace: Option<&str>,
        selector: &str,
    ) -> Result<Vec<T>, Problem> {
        self.host.list(api_version, kind, namespace, selector)?.iter().map(|json| parse_object(json)).collect()
    }

    /// Absent if the server does not serve this kind in this version. Needs no grant.
    pub fn find_kind(&self, api_version: &str, kind: &str) -> Result<Option<ServedKind>, Problem> {
        self.host.find_kind(api_version, kind)
    }

    /// Has the server try these manifests as children, and store nothing. Gives the first refusal, as `ChildRejected`.
    pub fn dry_run(&self, manifests: impl IntoIterator<Item: Serialize>) -> Result<(), Problem> {
        let texts =
            manifests.into_iter().map(|manifest| serde_json::to_string(&manifest)).collect::<Result<Vec<_>, _>>();
        self.host.dry_run(&texts.map_err(|error| Problem::new("InvalidRequest", error.to_string()))?)
    }

    /// An OCI artifact: `registry/repository:tag` or `registry/repository@digest`. Nothing is fetched yet.
    pub fn artifact(&self, reference: &str) -> Artifact {
        self.host.artifact(reference)
    }

    /// A git repository, by its HTTPS or SSH address. Nothing is fetched yet.
    pub fn repository(&self, url: &str) -> Repository {
        self.host.repository(url)
    }

    /// A request for this URL. Nothing is fetched yet.
    pub fn http(&self, url: impl Into<String>) -> HttpRequest<'a> {
        HttpRequest::new(self.host, url.into())
    }

    /// How far the action with this key has got. Absent if none has been started. A change runs the hook again.
    pub fn outcome_of(&self, key: &str) -> Result<Option<ActionOutcome>, Problem> {
        self.host.outcome_of(key)
    }

    /// Runs a KRM function on a ResourceList, as YAML or JSON text. The Plugin's `spec.functions` says where it runs.
    ///
    /// A problem's reason is `UnknownImage`, `FunctionFailed`, `LimitExceeded` or `Unavailable`. The hook starts again
    /// when the answer is in, so it must then give the same text.
    pub fn run_function(&self, image: &str, resource_list: &str) -> Result<FunctionOutput, Problem> {
        self.host.run_function(image, resource_list)
    }
}

/// A live child.
pub struct ObservedChild(pub(crate) Box<dyn HostChild>);

impl ObservedChild {
    /// Its identity. The namespace is absent exactly if the kind is cluster-scoped.
    pub fn reference(&self) -> ObjectRef {
        self.0.reference()
    }

    /// The object, as an [`Object`], a k8s-openapi type or plain JSON.
    pub fn object<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        parse_object(&self.0.object())
    }

    /// Its readiness by the host's built-in rules.
    pub fn readiness(&self) -> Readiness {
        self.0.readiness()
    }

    /// The generation that the parent had when it created this child. Absent if the child was there before.
    pub fn created_at_generation(&self) -> Option<u64> {
        self.0.created_at_generation()
    }
}
