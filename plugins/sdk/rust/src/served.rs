//! Kinds that a plugin serves itself, through the API server's aggregation layer.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    ApiKind, Failure, Operation, Result, User,
    host::AnyCall,
    json::{parse, parse_object},
};

/// A served kind and its options. Each takes `get`, `list` and `watch`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServedApi {
    /// In the form of a CRD.
    pub definition: Value,
    /// The kind that its objects are derived from.
    pub parent: ApiKind,
    /// See [`Self::allow_create`].
    pub parent_pointer: Option<String>,
    /// See [`Self::allow_update`].
    pub updates: bool,
    /// See [`Self::allow_delete`].
    pub deletes: bool,
    /// See [`Self::add_subresource`].
    pub subresources: Vec<String>,
    /// See [`Self::list_in_outline`].
    pub in_outline: bool,
}

impl ServedApi {
    pub(crate) fn new(definition: Value, parent: ApiKind) -> Self {
        let (parent_pointer, updates, deletes, subresources, in_outline) = Default::default();
        Self { definition, parent, parent_pointer, updates, deletes, subresources, in_outline }
    }

    /// Takes `create`. The JSON pointer, such as `/spec/repository`, says where a new object names its parent.
    pub fn allow_create(&mut self, parent_pointer: impl Into<String>) -> &mut Self {
        self.parent_pointer = Some(parent_pointer.into());
        self
    }

    /// Takes `update` and `patch`.
    pub fn allow_update(&mut self) -> &mut Self {
        self.updates = true;
        self
    }

    /// Takes `delete`.
    pub fn allow_delete(&mut self) -> &mut Self {
        self.deletes = true;
        self
    }

    /// Takes `get`, `update` and `patch` of the whole object under this name too, with rights of its own.
    pub fn add_subresource(&mut self, name: impl Into<String>) -> &mut Self {
        self.subresources.push(name.into());
        self
    }

    /// [`Plugin::list_part`](crate::Plugin::list_part) leaves out what is bulky, and
    /// [`Plugin::fill`](crate::Plugin::fill) adds it for the clients that want it.
    pub fn list_in_outline(&mut self) -> &mut Self {
        self.in_outline = true;
        self
    }

    /// Lets a field selector compare these fields, such as `spec.repository`.
    pub fn selectable(&mut self, fields: &[&str]) -> &mut Self {
        let fields = fields.iter().map(|field| json!({ "jsonPath": format!(".{field}") }));
        self.definition["spec"]["versions"][0]["selectableFields"] = fields.collect();
        self
    }
}

/// What one hook of a served kind is asked, and what it answers. Each method names the hooks that it is for.
pub struct ApiCall<'a>(pub(crate) &'a AnyCall<'a>);

impl ApiCall<'_> {
    /// `index`: a group of objects that is listed together. `list_part` runs again when its state changes.
    pub fn add_part(&mut self, key: &str, state: impl Serialize) {
        self.0.add_part(key, &text(state));
    }

    /// `index`: if the hook fails, the parent's objects may have names that start so, and no others.
    pub fn may_have(&mut self, name_prefix: &str) {
        self.0.may_have(name_prefix);
    }

    /// `list_part`: the state of the part.
    pub fn part<T: DeserializeOwned>(&self) -> Result<T> {
        parse(&self.0.part()).map_err(|cause| Failure::permanent("InvalidPart", cause))
    }

    /// `fill`: the outline. `write`: the object as it is to be, or the one to delete.
    pub fn object<T: DeserializeOwned>(&self) -> Result<T> {
        parse_object(&self.0.object()).map_err(Failure::Permanent)
    }

    /// `write`: the object as it is, unless it is new.
    pub fn old_object<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        self.0.old_object().as_deref().map(parse_object).transpose().map_err(Failure::Permanent)
    }

    /// `write`: what the request does. A patch arrives as an update.
    pub fn operation(&self) -> Operation {
        self.0.operation()
    }

    /// `write`: empty unless the request was for a subresource.
    pub fn subresource(&self) -> String {
        self.0.subresource()
    }

    /// `write`: who asks.
    pub fn user(&self) -> User {
        parse(&self.0.user()).unwrap_or_default()
    }

    /// `write`: another served object of the parent's namespace, in outline.
    pub fn get_served<T: DeserializeOwned>(&self, kind: &str, name: &str) -> Result<Option<T>> {
        self.0.get_served(kind, name).as_deref().map(parse_object).transpose().map_err(Failure::Permanent)
    }

    /// `list_part`: one of the part's objects. `fill`: the whole object. `write`: the object as it will be.
    pub fn show(&mut self, object: impl Serialize) {
        self.0.show(&text(object));
    }

    /// `write` and `carry_over`: an object of a managed kind to write to the cluster, before any push. It is no child. It
    /// must have the `resourceVersion` that was read, or none if it is new.
    pub fn store(&mut self, object: impl Serialize) {
        self.0.store(&text(object));
    }

    /// `write`: an object, as it was read, to delete after the pushes.
    pub fn remove(&mut self, object: impl Serialize) {
        self.0.remove(&text(object));
    }

    /// `write`: only a user who may `update` this subresource of the object may go ahead.
    pub fn require_subresource(&mut self, name: &str) {
        self.0.require_subresource(name);
    }

    /// `write`: shows a warning to whoever asks.
    pub fn warn(&mut self, message: impl AsRef<str>) {
        self.0.warn(message.as_ref());
    }
}

fn text(value: impl Serialize) -> String {
    serde_json::to_string(&value).expect("it should be JSON")
}
