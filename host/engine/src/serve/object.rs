//! An object that a hook has shown.

use std::sync::Arc;

use rehook_core::{
    Digest, json,
    object::{
        ObjectId,
        labels::{Labels, is_object_name},
        live::Live,
        text_at,
    },
    policy::description::Description,
};
use serde_json::Value;

#[derive(Debug)]
pub struct ServedObject {
    pub id: ObjectId,
    pub labels: Labels,
    pub text: Arc<str>,
}

impl ServedObject {
    /// Checks it, and fills in the metadata that every object has. An error says what the hook did wrong.
    pub(super) fn new(text: &str, parent: &Live, module: &Description) -> Result<Self, String> {
        let object = json::parse(text).ok().filter(|object| object["metadata"].is_object());
        let mut object = object.ok_or("showed something that is no object with metadata")?;
        let id = ObjectId { namespace: parent.id.namespace.clone(), ..ObjectId::of(&object) };
        let api = module.api(&id).filter(|api| {
            object["apiVersion"] == api.kind.api_version
                && parent.id.is(api.parent.group(), &api.parent.kind)
                && api.is_namespaced() != id.namespace.is_empty()
        });
        if api.is_none() || !is_object_name(&id.name) {
            return Err(format!("showed {id}, which has no name, or no kind that is served from {}", parent.id));
        }
        // Each replica must come to the same values, so none is random.
        let (uid, version) = (Digest::of(id.path().as_bytes()), Digest::of(text.as_bytes()));
        let uid = [0..8, 8..12, 12..16, 16..20, 20..32].map(|range| &uid.hex()[range]).join("-");
        let metadata = &mut object["metadata"];
        for (field, default) in [("uid", &*uid), ("resourceVersion", &version.hex()[..16])] {
            if metadata[field].as_str().is_none_or(str::is_empty) {
                metadata[field] = default.into();
            }
        }
        if metadata["creationTimestamp"].is_null() {
            metadata["creationTimestamp"] = text_at(&parent.value(), "/metadata/creationTimestamp").into();
        }
        if !id.namespace.is_empty() {
            metadata["namespace"] = id.namespace.as_str().into();
        }
        Ok(Self { id, labels: Labels::of(&object), text: json::text(&object).into() })
    }

    pub fn value(&self) -> Value {
        json::parse(&self.text).unwrap_or_default()
    }
}
