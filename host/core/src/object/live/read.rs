//! Takes a [`Live`]'s facts from its text in one go, without building the rest of the object.

use std::{borrow::Cow, collections::BTreeMap};

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value, json, value::RawValue};

use super::{
    Live, Part,
    managers::{applier, mark},
    text::Text,
};
use crate::{
    json, names,
    object::{
        ApiKind, ObjectId, Readiness,
        claim::{Claim, seal},
        group_of, readiness,
    },
};

#[derive(Default, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Word<'a>(#[serde(borrow)] Cow<'a, str>);

/// A field of the wrong type counts as absent, since an object from a file may have anything in it.
#[derive(Clone, Copy, Default, Deserialize)]
struct Field<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Field<'a> {
    fn read<T: Deserialize<'a> + Default>(self) -> T {
        self.0.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
    }

    fn value(self) -> Value {
        self.0.and_then(|raw| json::parse(raw.get()).ok()).unwrap_or_default()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Top<'a> {
    api_version: Field<'a>,
    kind: Field<'a>,
    metadata: Option<Metadata<'a>>,
    spec: Field<'a>,
    status: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Metadata<'a> {
    name: Field<'a>,
    namespace: Field<'a>,
    uid: Field<'a>,
    resource_version: Field<'a>,
    generation: Field<'a>,
    deletion_timestamp: Field<'a>,
    labels: Field<'a>,
    annotations: Field<'a>,
    finalizers: Field<'a>,
    owner_references: Field<'a>,
    managed_fields: Option<Vec<Entry<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Entry<'a> {
    manager: Word<'a>,
    operation: Word<'a>,
    subresource: Word<'a>,
    fields_v1: Option<Owned<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Owned<'a> {
    #[serde(rename = "f:metadata")]
    metadata: OwnedMetadata<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct OwnedMetadata<'a> {
    #[serde(rename = "f:annotations")]
    annotations: BTreeMap<Word<'a>, IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Owner<'a> {
    uid: Word<'a>,
}

impl Entry<'_> {
    fn identity(&self) -> (&str, bool, &str) {
        (&self.manager.0, self.operation.0 == "Apply", &self.subresource.0)
    }

    fn owns_annotation(&self, key: &str) -> bool {
        let mut members = self.fields_v1.iter().flat_map(|owned| owned.metadata.annotations.keys());
        members.any(|member| member.0.strip_prefix("f:") == Some(key))
    }
}

impl Live {
    /// An object as the server sent it. Fails only if the text is not JSON.
    pub fn parse(text: &str) -> serde_json::Result<Self> {
        Self::parse_strictly(text).or_else(|_| json::parse(text).map(Self::new))
    }

    fn parse_strictly(text: &str) -> serde_json::Result<Self> {
        Ok(serde_json::from_str::<Top<'_>>(text)?.into_live(text.into()))
    }

    /// An item of a list. Lists of built-in kinds leave out each item's kind.
    pub fn parse_item(text: &str, kind: &ApiKind) -> serde_json::Result<Self> {
        let (api_version, kind) = (json!(kind.api_version), json!(kind.kind));
        let read = match text.strip_prefix(r#"{"metadata""#) {
            Some(rest) => Self::parse(&format!(r#"{{"apiVersion":{api_version},"kind":{kind},"metadata"{rest}"#))?,
            None => Self::parse(text)?,
        };
        if !read.id.kind.is_empty() {
            return Ok(read);
        }
        let mut item: Map<String, Value> = Deserialize::deserialize(json::parse(text)?).unwrap_or_default();
        item.extend([("apiVersion".into(), api_version), ("kind".into(), kind)]);
        Ok(Self::new(item.into()))
    }

    /// Entries of `managedFields` that no server would send are left out.
    pub fn new(mut object: Value) -> Self {
        Self::parse_strictly(&json::text(&object)).unwrap_or_else(|_| {
            let is_readable = |entry: &Value| serde_json::from_str::<Entry<'_>>(&json::text(entry)).is_ok();
            match object.pointer_mut("/metadata/managedFields") {
                Some(Value::Array(entries)) => entries.retain(is_readable),
                other => drop(other.map(Value::take)),
            }
            let text = json::text(&object);
            Self::parse_strictly(&text)
                .unwrap_or_else(|_| Self { id: ObjectId::of(&object), ..Top::default().into_live(text.into()) })
        })
    }

    /// Only what tells an object from others, and whether it has changed or matches a selector.
    pub fn outline(&self) -> Self {
        Self {
            id: self.id.clone(),
            api_version: self.api_version.clone(),
            uid: self.uid.clone(),
            resource_version: self.resource_version.clone(),
            labels: self.labels.clone(),
            ..Top::default().into_live(Box::default())
        }
    }
}

impl Top<'_> {
    fn into_live(self, text: Box<str>) -> Live {
        let (api_version, metadata) = (self.api_version.read::<String>(), self.metadata.unwrap_or_default());
        let id = ObjectId {
            group: group_of(&api_version).into(),
            kind: self.kind.read(),
            namespace: metadata.namespace.read(),
            name: metadata.name.read(),
        };
        let entries = metadata.managed_fields.unwrap_or_default();
        let labels: BTreeMap<Word<'_>, Word<'_>> = metadata.labels.read();
        let owners: Vec<Owner<'_>> = metadata.owner_references.read();
        let annotations: BTreeMap<Word<'_>, Field<'_>> = metadata.annotations.read();
        let annotation = |key: &'static str| annotations.get(&Word(key.into())).map(|it| it.read::<Word<'_>>().0);
        let deleting = metadata.deletion_timestamp.value().is_string();
        let readiness = if text.is_empty() {
            Readiness::Ready
        } else {
            let spec =
                if readiness::GROUPS_JUDGED_BY_SPEC.contains(&&*id.group) { self.spec } else { Field::default() };
            let mut spec: BTreeMap<Word<'_>, Field<'_>> = spec.read();
            spec.retain(|key, _| readiness::SPEC_FIELDS.contains(&&*key.0));
            let mut judged = json!({
                "apiVersion": api_version,
                "kind": id.kind,
                "metadata": {
                    "deletionTimestamp": metadata.deletion_timestamp.value(),
                    "generation": metadata.generation.value(),
                },
            });
            judged["spec"] = spec.into_iter().map(|(key, field)| (key.0, field.value())).collect();
            judged["status"] = self.status.value();
            readiness::built_in(&judged)
        };
        Live {
            uid: metadata.uid.read(),
            resource_version: metadata.resource_version.read(),
            generation: metadata.generation.read(),
            labels: labels.iter().map(|(key, value)| (&*key.0, &*value.0)).collect(),
            finalizers: exact(metadata.finalizers.read()),
            owner_marks: owners.iter().map(|owner| mark(&*owner.uid.0)).collect(),
            suspended: annotation(names::SUSPEND_ANNOTATION).is_some_and(|value| value == "true"),
            reconcile_request: mark(annotation(names::RECONCILE_ANNOTATION)) as u32,
            claims: exact(proven_claims(&id, annotations, &entries)),
            text: Text::Plain(text),
            managers: entries.iter().map(|entry| mark(entry.identity())).collect(),
            found_intact: Default::default(),
            looked_up: Default::default(),
            id,
            api_version: api_version.into(),
            deleting,
            readiness,
        }
    }
}

fn proven_claims(id: &ObjectId, annotations: BTreeMap<Word<'_>, Field<'_>>, entries: &[Entry<'_>]) -> Vec<Claim> {
    let is_proven = |key: &str, claim: &Claim| {
        let manager = claim.manager();
        claim.seal == seal(id)
            && claim.key() == key
            && entries
                .iter()
                .any(|entry| entry.identity() == applier(&manager, Part::Main) && entry.owns_annotation(key))
    };
    let claim = |(key, text): (Word<'_>, Field<'_>)| {
        serde_json::from_str(&text.read::<Word<'_>>().0).ok().filter(|claim| is_proven(&key.0, claim))
    };
    annotations.into_iter().filter(|(key, _)| key.0.starts_with(names::CLAIM_PREFIX)).filter_map(claim).collect()
}

/// Without room to grow, which a cache would hold for every object.
fn exact<T>(mut items: Vec<T>) -> Vec<T> {
    let mut tight = Vec::with_capacity(items.len());
    tight.append(&mut items);
    tight
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_is_given_the_kind_that_its_list_left_out() {
        let kind = ApiKind::new("apps/v1", "Deployment", "deployments");
        let item = Live::parse_item(r#"{"metadata":{"name":"a"},"spec":{"replicas":3}}"#, &kind).unwrap();
        assert_eq!((item.id.path(), &item.value()["kind"]), ("apps/Deployment//a".into(), &json!("Deployment")));
        assert_eq!(item.readiness, Readiness::Pending("0 of 3 replicas are up to date and available".into()));
    }

    #[test]
    fn no_item_of_a_list_is_refused() {
        let kind = ApiKind::new("v1", "Pod", "pods");
        let odd_entries =
            r#"{"metadata":{"uid":"1","managedFields":[{"manager":null},{"fieldsV1":{"f:metadata":null}}]}}"#;
        assert_eq!(Live::parse_item(odd_entries, &kind).unwrap().uid, "1");
        for item in ["{}", "null", r#"{"kind":null}"#, r#"{"metadata":7}"#, r#"{"metadata":{"managedFields":7}}"#] {
            assert_eq!(Live::parse_item(item, &kind).unwrap().id.kind, "Pod", "{item}");
        }
    }

    #[test]
    fn odd_fields_cost_only_themselves() {
        let deep = format!("{}{}", "[".repeat(500), "]".repeat(500));
        let metadata = r#"{"name":"a\u003cb","uid":7,"labels":{"n":1},"generation":2}"#;
        let live =
            Live::parse(&format!(r#"{{"kind":"K","metadata":{metadata},"spec":{deep},"status":"up"}}"#)).unwrap();
        assert_eq!((&*live.id.name, &*live.uid, live.generation, live.labels.get("n")), ("a<b", "", 2, None));
        assert_eq!(live.value()["status"], "up");
    }
}
