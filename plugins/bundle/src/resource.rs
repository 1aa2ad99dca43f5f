//! Reads `spec.resources` into a flat list of well-formed manifests.

use std::fmt;

use rehook_sdk::prelude::*;

use crate::{definition, reason, upgrade};

pub struct Resource {
    /// Where the spec has it, such as `spec.resources[2].items[0]`.
    pub place: String,
    pub reference: ObjectRef,
    pub manifest: Value,
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {} ({})", self.reference.kind, self.reference.name, self.place)
    }
}

/// What makes two references name one object: the group, kind, namespace and name.
pub type Identity = (String, String, Option<String>, String);

pub fn identity(of: &ObjectRef) -> Identity {
    (group(of).into(), of.kind.clone(), of.namespace.clone(), of.name.clone())
}

pub fn group(of: &ObjectRef) -> &str {
    of.api_version.split_once('/').map_or("", |(group, _)| group)
}

pub fn version(of: &ObjectRef) -> &str {
    of.api_version.split_once('/').map_or(&of.api_version, |(_, version)| version)
}

pub fn is_crd(reference: &ObjectRef) -> bool {
    (group(reference), &*reference.kind) == ("apiextensions.k8s.io", definition::KIND)
}

pub fn is_namespace(reference: &ObjectRef) -> bool {
    (group(reference), &*reference.kind) == ("", "Namespace")
}

/// The items of a list, and none of anything else.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn read_all(manifests: &[Value]) -> Result<Vec<Resource>> {
    let mut resources = Vec::new();
    for (index, manifest) in manifests.iter().enumerate() {
        read(manifest.clone(), format!("spec.resources[{index}]"), &mut resources)
            .map_err(|message| Failure::permanent(reason::INVALID_RESOURCE, message))?;
    }
    Ok(resources)
}

fn read(mut manifest: Value, place: String, resources: &mut Vec<Resource>) -> Result<(), String> {
    if !manifest.is_object() {
        return Err(format!("{place} is not an object; give a manifest"));
    }
    if is_list(&manifest) {
        return read_list(&manifest, &place, resources);
    }
    let required = |field: &str, value: &Value| match text(value) {
        "" => Err(format!("{place}.{field} is missing, or is not a string; every manifest needs one")),
        found => Ok(found.to_owned()),
    };
    let metadata = &manifest["metadata"];
    let mut reference = ObjectRef::new(
        required("apiVersion", &manifest["apiVersion"])?,
        required("kind", &manifest["kind"])?,
        required("metadata.name", &metadata["name"])?,
    );
    reference.namespace = match &metadata["namespace"] {
        Value::Null => None,
        Value::String(namespace) => Some(namespace.clone()).filter(|namespace| !namespace.is_empty()),
        _ => return Err(format!("{place}.metadata.namespace is not a string; quote it")),
    };
    for field in ["labels", "annotations"] {
        if !metadata[field].is_object() && !metadata[field].is_null() {
            return Err(format!("{place}.metadata.{field} is not a map; write it as `key: value` lines"));
        }
    }
    if is_crd(&reference) {
        if upgrade::is_v1beta1(&manifest) {
            manifest = upgrade::to_v1(&manifest);
            reference.api_version = definition::API_VERSION.into();
        }
        definition::check(&manifest)
            .map_err(|why| format!("{} {} ({place}): {why}", reference.kind, reference.name))?;
    }
    resources.push(Resource { place, reference, manifest });
    Ok(())
}

/// An ordinary kind may end in `List` too, but its objects have names.
fn is_list(manifest: &Value) -> bool {
    let kind = text(&manifest["kind"]);
    (kind == "List" && manifest["apiVersion"] == "v1")
        || (kind.ends_with("List") && manifest["metadata"]["name"].is_null() && manifest.get("items").is_some())
}

fn read_list(list: &Value, place: &str, resources: &mut Vec<Resource>) -> Result<(), String> {
    if !list["items"].is_array() && !list["items"].is_null() {
        return Err(format!("{place}.items is not a list; give a list of manifests"));
    }
    let item_kind = text(&list["kind"]).strip_suffix("List").filter(|kind| !kind.is_empty());
    for (index, item) in items(&list["items"]).iter().enumerate() {
        let mut item = item.clone();
        // The server leaves these out of the items of a typed list.
        if let Some((fields, kind)) = item.as_object_mut().zip(item_kind) {
            fields.entry("apiVersion").or_insert_with(|| list["apiVersion"].clone());
            fields.entry("kind").or_insert_with(|| kind.into());
        }
        read(item, format!("{place}.items[{index}]"), resources)?;
    }
    Ok(())
}
