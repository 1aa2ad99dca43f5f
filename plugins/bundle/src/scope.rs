//! Finds out whether a resource's kind is served in its version, and whether it is namespaced.

use rehook_sdk::prelude::*;

use crate::{
    definition,
    resource::{group, text, version},
};

#[derive(Clone)]
pub enum Scope {
    Namespaced,
    Cluster,
    /// No version of the kind is served, but something may yet install it.
    Absent,
    /// Waiting would not help. Has the versions that are served.
    Unserved(Vec<String>),
}

/// The Bundle's own CRDs come first, since the server is about to follow them.
pub fn find(object: &ObjectRef, own_crds: &[Value], seen: &Observed) -> Result<Scope> {
    if let Some(crd) = own_crds.iter().find(|crd| definition::defines(crd, object)) {
        return Ok(by_definition(crd, object));
    }
    match seen.find_kind(&object.api_version, &object.kind)? {
        Some(kind) => Ok(if kind.namespaced { Scope::Namespaced } else { Scope::Cluster }),
        None => by_other_versions(object, seen),
    }
}

fn by_definition(crd: &Value, object: &ObjectRef) -> Scope {
    let served = definition::served_versions(crd);
    match (served.contains(&version(object)), crd["spec"]["scope"] == "Namespaced") {
        (true, true) => Scope::Namespaced,
        (true, false) => Scope::Cluster,
        (false, _) => Scope::Unserved(served.into_iter().map(Into::into).collect()),
    }
}

/// APIServices tell a group's versions, and are far smaller to cache than all CRDs.
fn by_other_versions(object: &ObjectRef, seen: &Observed) -> Result<Scope> {
    let group = group(object);
    let services: Vec<Value> = seen.list_objects("apiregistration.k8s.io/v1", "APIService", None, "")?;
    let (mut served, mut plural) = (Vec::new(), None);
    for service in services.iter().filter(|service| text(&service["spec"]["group"]) == group) {
        let version = text(&service["spec"]["version"]);
        let api_version = if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") };
        if let Some(kind) = seen.find_kind(&api_version, &object.kind)? {
            served.push(version.to_owned());
            plural = Some(kind.plural);
        }
    }
    // A CRD's group has a dot.
    if !group.contains('.') {
        return Ok(Scope::Unserved(served));
    }
    let Some(plural) = plural else { return Ok(Scope::Absent) };
    // The versions of a new CRD are discovered one by one, so it has the last word.
    let crd = ObjectRef::new(definition::API_VERSION, definition::KIND, format!("{plural}.{group}"));
    Ok(seen.get_object(&crd)?.map_or(Scope::Unserved(served), |crd| by_definition(&crd, object)))
}
