//! Gets and lists, within the plugin's RBAC rules.

use std::sync::Arc;

use rehook_core::{
    Problem,
    object::{ApiKind, ObjectId, ObjectRef, ServedKind, labels, manifest},
    policy::grants::Verbs,
    reason,
};
use rehook_engine::capability::{FindKind, Query, Read, Reader, Unanswered};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error, ser};
use serde_json::{Value, json};

pub const READS: &[&str] = &[GET, LIST, FindKind::NAME, super::dry_run::DRY_RUN];
const GET: &str = "object";
const LIST: &str = "list";

pub struct Get(pub ObjectRef);

pub struct List {
    pub api_version: String,
    pub kind: String,
    /// The parent's if absent, and all if `*`.
    pub namespace: Option<String>,
    pub selector: String,
}

/// An object as JSON text. It is recorded as the object.
pub struct ObjectText(pub Arc<str>);

/// What to ask the source. Absent if the kind is not served, and so has no objects.
type Lookup = Option<(ApiKind, Query)>;

impl Read for Get {
    type Answer = Option<ObjectText>;
    type Checked = Lookup;

    fn name(&self) -> &'static str {
        GET
    }

    fn arguments(&self, parent: &ObjectId) -> Value {
        let mut arguments = json!(self.0);
        arguments["namespace"] = or_parents(&self.0.namespace, parent).into();
        arguments
    }

    fn describe(&self) -> String {
        let place = self.0.namespace.as_ref().map(|namespace| format!("{namespace}/")).unwrap_or_default();
        format!("get {} {place}{}", self.0.kind, self.0.name)
    }

    fn summarize(&self, answer: &Self::Answer) -> String {
        if answer.is_some() { "found" } else { "absent" }.into()
    }

    fn check(&self, reader: &Reader) -> Result<Lookup, Unanswered> {
        manifest::check_reference(&self.0).map_err(invalid)?;
        let Some(kind) = served(reader, &self.0.api_version, &self.0.kind)? else { return Ok(None) };
        let id = self.0.resolve(kind.namespaced, &reader.parent.namespace);
        if kind.namespaced && id.namespace.is_empty() {
            return Err(invalid(format!("looking up {id} needs a namespace, and the parent has none to lend")).into());
        }
        granted(reader, kind.api, Query::Object(id))
    }

    fn ask(&self, lookup: Lookup, reader: &Reader) -> Result<Self::Answer, Unanswered> {
        Ok(find(lookup, reader)?.pop())
    }
}

impl Read for List {
    type Answer = Vec<ObjectText>;
    type Checked = Lookup;

    fn name(&self) -> &'static str {
        LIST
    }

    fn arguments(&self, parent: &ObjectId) -> Value {
        let (Self { api_version, kind, selector, .. }, namespace) = (self, or_parents(&self.namespace, parent));
        json!({ "apiVersion": api_version, "kind": kind, "namespace": namespace, "selector": selector })
    }

    fn describe(&self) -> String {
        let place = self.namespace.as_ref().map(|namespace| format!(" in {namespace}")).unwrap_or_default();
        let selector = if self.selector.is_empty() { String::new() } else { format!(" with {}", self.selector) };
        format!("list {}{place}{selector}", self.kind)
    }

    fn summarize(&self, answer: &Self::Answer) -> String {
        format!("{} found", answer.len())
    }

    fn check(&self, reader: &Reader) -> Result<Lookup, Unanswered> {
        let selector = self.selector.parse()?;
        let Some(kind) = served(reader, &self.api_version, &self.kind)? else { return Ok(None) };
        let namespace = match self.namespace.as_deref() {
            _ if !kind.namespaced => "",
            None | Some("") => &reader.parent.namespace,
            Some("*") => reader.grants.check_leaves(&reader.parent.namespace).map(|()| "")?,
            Some(namespace) if labels::is_dns_label(namespace) => namespace,
            Some(other) => return Err(invalid(format!("{other:?} is not a namespace; name one, or * for all")).into()),
        };
        let place = ObjectId::new(kind.api.group(), &self.kind, namespace, "");
        granted(reader, kind.api, Query::List { place, selector, selector_text: self.selector.clone() })
    }

    fn ask(&self, lookup: Lookup, reader: &Reader) -> Result<Self::Answer, Unanswered> {
        find(lookup, reader)
    }
}

fn served(reader: &Reader, api_version: &str, kind: &str) -> Result<Option<ServedKind>, Unanswered> {
    FindKind { api_version, kind }.check(reader)?;
    match reader.kind(api_version, kind)? {
        None => reader.check_absent(api_version, kind).map(|()| None),
        served => Ok(served),
    }
}

fn granted(reader: &Reader, kind: ApiKind, query: Query) -> Result<Lookup, Unanswered> {
    let allowed = reader.grants.check(Verbs::READ, &kind, &query.scope(), &reader.parent.namespace);
    allowed.map_err(|problem| problem.about(format_args!("looking up {kind}")))?;
    Ok(Some((kind, query)))
}

fn find(lookup: Lookup, reader: &Reader) -> Result<Vec<ObjectText>, Unanswered> {
    let Some((kind, query)) = lookup else { return Ok(Vec::new()) };
    Ok(reader.objects(&kind, &query)?.into_iter().map(ObjectText).collect())
}

fn or_parents<'a>(namespace: &'a Option<String>, parent: &'a ObjectId) -> &'a str {
    namespace.as_deref().filter(|namespace| !namespace.is_empty()).unwrap_or(&parent.namespace)
}

fn invalid(message: String) -> Problem {
    Problem::new(reason::INVALID_REQUEST, message)
}

impl Serialize for ObjectText {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        rehook_core::json::parse(&self.0).map_err(ser::Error::custom)?.serialize(to)
    }
}

impl<'de> Deserialize<'de> for ObjectText {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        match Value::deserialize(from)? {
            object @ Value::Object(_) => Ok(Self(object.to_string().into())),
            _ => Err(D::Error::custom("it must be an object")),
        }
    }
}
