//! Decides which departing children are deleted, and which stay behind.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use rehook_sdk::{ObservedChild, prelude::*};

use crate::{
    definition,
    labels::{self, Lifecycle},
    resource::{group, is_crd, is_namespace, items, text},
    spec::Bundle,
};

/// A child and its live state.
struct Child {
    reference: ObjectRef,
    object: Value,
}

impl Child {
    fn read_all(children: &[ObservedChild]) -> Result<Vec<Self>, Problem> {
        children.iter().map(|child| Ok(Self { reference: child.reference(), object: child.object()? })).collect()
    }

    fn uid(&self) -> &str {
        text(&self.object["metadata"]["uid"])
    }

    fn is_deleting(&self) -> bool {
        self.object["metadata"]["deletionTimestamp"].is_string()
    }
}

/// For children that the spec dropped, or whose Bundle is deleted. `listed` is what the spec still asks for.
pub fn remove(
    bundle: &Bundle,
    is_leaving: impl Fn(&ObjectRef) -> bool,
    listed: &[&ObjectRef],
    seen: &Observed,
    wanted: &mut Desired,
) -> Result {
    let (leaving, others): (Vec<_>, Vec<_>) = seen.children().into_iter().partition(|it| is_leaving(&it.reference()));
    if leaving.is_empty() {
        return Ok(());
    }
    let is_deleted = |child: &Child| is_deleted(bundle, child, listed);
    let (doomed, mut staying): (Vec<_>, Vec<_>) = Child::read_all(&leaving)?.into_iter().partition(is_deleted);
    for child in &staying {
        wanted.dispose(child.reference.clone(), Disposal::Retain);
    }
    staying.extend(Child::read_all(&others)?);
    delete(bundle, &doomed, &staying, seen, wanted)
}

fn is_deleted(bundle: &Bundle, child: &Child, listed: &[&ObjectRef]) -> bool {
    let reference = &child.reference;
    let holds_data = group(reference).is_empty()
        && ["Namespace", "PersistentVolume", "PersistentVolumeClaim"].contains(&&*reference.kind);
    let is_needed = || listed.iter().any(|resource| definition::defines(&child.object, resource));
    labels::lifecycle(&child.object) == Lifecycle::Application
        && !holds_data
        && (!is_crd(reference) || (bundle.spec.delete_crds && !is_needed()))
}

/// The hook is not called again once it has finished. So it holds on until all else has gone, and only then looks at
/// whose resources a CRD would take along.
pub fn finalize(bundle: &Bundle, seen: &Observed, wanted: &mut Desired) -> Result {
    remove(bundle, |_| true, &[], seen, wanted)?;
    let (crds, rest): (Vec<_>, Vec<_>) = seen.children().into_iter().partition(|child| is_crd(&child.reference()));
    let goes = |child: &Child| is_deleted(bundle, child, &[]);
    let (crds, rest) = (Child::read_all(&crds)?, Child::read_all(&rest)?);
    if crds.iter().any(goes) && rest.iter().any(goes) {
        for child in crds.iter().chain(rest.iter().filter(|child| !goes(child))) {
            wanted.keep(child.reference.clone()).ready_when_applied();
        }
        wanted.wait("Waiting", "the resources go before their CRDs");
        wanted.prune_while_waiting();
    }
    Ok(())
}

/// Removes what this generation created, and keeps the rest as it is. Gives whether anything is left to remove.
pub fn roll_back(bundle: &Bundle, seen: &Observed, wanted: &mut Desired) -> Result<bool> {
    let generation = bundle.metadata.generation.and_then(|generation| u64::try_from(generation).ok());
    let is_new = |child: &ObservedChild| child.created_at_generation().is_some_and(|at| Some(at) == generation);
    let (new, old): (Vec<_>, Vec<_>) = seen.children().into_iter().partition(is_new);
    let (new, old) = (Child::read_all(&new)?, Child::read_all(&old)?);
    if new.iter().all(Child::is_deleting) {
        return Ok(false);
    }
    for child in &old {
        wanted.keep(child.reference.clone()).ready_when_applied();
    }
    wanted.allow_empty();
    delete(bundle, &new, &old, seen, wanted).map(|()| true)
}

/// Deletes the doomed, but for those that would take with them something that is to stay.
fn delete(bundle: &Bundle, doomed: &[Child], staying: &[Child], seen: &Observed, wanted: &mut Desired) -> Result {
    let fates = Fates {
        bundle: bundle.metadata.uid.as_deref().unwrap_or_default(),
        doomed: doomed.iter().map(Child::uid).collect(),
        staying: staying.iter().map(Child::uid).collect(),
    };
    for child in doomed {
        let objection = match &child.reference {
            _ if child.is_deleting() => None,
            crd if is_crd(crd) => resource_in_the_way(&child.object, &fates, seen)?,
            namespace if is_namespace(namespace) => dependant_in_the_way(child, staying),
            _ => None,
        };
        let ObjectRef { kind, name, .. } = &child.reference;
        if let Some(why) = &objection {
            wanted.emit(Event::warning("Retained", format!("{kind} {name} is not deleted: {why}")));
        }
        wanted.dispose(child.reference.clone(), if objection.is_some() { Disposal::Retain } else { Disposal::Delete });
    }
    Ok(())
}

/// UIDs.
struct Fates<'a> {
    bundle: &'a str,
    doomed: BTreeSet<&'a str>,
    staying: BTreeSet<&'a str>,
}

impl Fates<'_> {
    /// A look-up may still show a child that has just been deleted, which is then known by its owner.
    fn goes_anyway(&self, object: &ObjectMeta) -> bool {
        let uid = object.uid.as_deref().unwrap_or_default();
        // The host's anchor does not keep a child from the host.
        let is_anchor = |owner: &&OwnerReference| owner.kind == "Namespace" && owner.name == "kube-system";
        let owners: Vec<_> = object.owner_references.iter().flatten().filter(|owner| !is_anchor(owner)).collect();
        let loses_its_owners =
            !owners.is_empty() && owners.iter().all(|it| it.uid == self.bundle || self.doomed.contains(&*it.uid));
        object.deletion_timestamp.is_some()
            || self.doomed.contains(uid)
            || (loses_its_owners && !self.staying.contains(uid))
    }
}

fn resource_in_the_way(crd: &Value, fates: &Fates, seen: &Observed) -> Result<Option<String>> {
    #[derive(Deserialize)]
    struct Listed {
        metadata: ObjectMeta,
    }

    if definition::established(crd)["status"] != "True" {
        return Ok(None);
    }
    let Some(version) = definition::served_versions(crd).into_iter().next() else {
        return Ok(Some("it serves no version, so its resources cannot be checked".into()));
    };
    let api_version = format!("{}/{version}", text(&crd["spec"]["group"]));
    let kind = text(&crd["status"]["acceptedNames"]["kind"]);
    // A kind that the host has not discovered yet would read as empty.
    if seen.find_kind(&api_version, kind)?.is_none() {
        let message = format!("cannot list {kind} in {api_version} yet, to see whether its CRD may be deleted");
        return Err(Failure::retryable("Unavailable", message));
    }
    let resources: Vec<Listed> = seen.list_objects(&api_version, kind, Some("*"), "")?;
    Ok(resources.into_iter().map(|it| it.metadata).find(|it| !fates.goes_anyway(it)).map(|other| {
        let path: Vec<_> = other.namespace.into_iter().chain(other.name).collect();
        format!("{kind} {} would go with it", path.join("/"))
    }))
}

fn dependant_in_the_way(namespace: &Child, staying: &[Child]) -> Option<String> {
    let depends = |child: &&Child| {
        items(&child.object["metadata"]["ownerReferences"]).iter().any(|owner| owner["uid"] == namespace.uid())
    };
    staying.iter().find(depends).map(|it| format!("{} {} would go with it", it.reference.kind, it.reference.name))
}
