//! Turns a Bundle's resources into children, in two stages.

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use rehook_sdk::prelude::*;

use crate::{
    definition,
    labels::{self, Lifecycle},
    reason, removal,
    resource::{Resource, identity, is_crd, is_namespace, items, text, version},
    scope::{self, Scope},
    spec::Bundle,
};

pub fn deploy(bundle: &Bundle, resources: Vec<Resource>, seen: &Observed, wanted: &mut Desired) -> Result {
    let mut placed = place(bundle, resources, seen)?;
    refuse_duplicates(&placed)?;
    let model = ObjectRef::new("v1", "Namespace", &bundle.spec.namespace);
    // The model may own what follows it.
    placed.sort_by_key(|(resource, _)| resource.reference != model);
    let has_model = placed.first().is_some_and(|(first, _)| first.reference == model);

    let obstacle = unserved_version(&placed, seen)?.or(unestablished_crd(&placed, seen)?);
    let mut waits: Vec<Problem> = obstacle.iter().cloned().collect();
    for (resource, scope) in &placed {
        let ObjectRef { api_version, kind, .. } = &resource.reference;
        let stage = if is_crd(&resource.reference) || is_namespace(&resource.reference) { 0 } else { 1 };
        let goes_with_model = needs_model_as_owner(resource, &model);
        if matches!(scope, Scope::Unserved(_)) || (stage > 0 && obstacle.is_some()) {
            continue;
        }
        if matches!(scope, Scope::Absent) {
            let message = format!("{resource} waits for the server to serve {kind} in {api_version}; install its CRD");
            waits.push(Problem::new(reason::KIND_NOT_SERVED, message));
            continue;
        }
        if goes_with_model && !has_model && seen.get_object::<Value>(&model)?.is_none() {
            let message = format!("{resource} is to live as long as Namespace {}; create that", model.name);
            waits.push(Problem::new(reason::MODEL_NOT_FOUND, message));
            continue;
        }

        let child = wanted.apply(&resource.manifest).in_stage(stage);
        if has_null(&resource.manifest) {
            child.keep_nulls();
        }
        if bundle.spec.adopt {
            child.adopt();
        }
        if labels::lifecycle(&resource.manifest) != Lifecycle::Application {
            child.set_disposal(Disposal::Retain);
        }
        if goes_with_model {
            child.also_owned_by(model.clone());
        }
    }
    if let Some(Problem { reason, message }) = waits.into_iter().next() {
        wanted.wait(reason, message);
        return Ok(());
    }

    let listed: BTreeSet<_> = placed.iter().map(|(resource, _)| identity(&resource.reference)).collect();
    let staying: Vec<_> = placed.iter().map(|(resource, _)| &resource.reference).collect();
    wanted.allow_empty();
    removal::remove(bundle, |child| !listed.contains(&identity(child)), &staying, seen, wanted)
}

fn has_null(manifest: &Value) -> bool {
    fn within(value: &Value) -> bool {
        value.is_null()
            || items(value).iter().any(within)
            || value.as_object().is_some_and(|it| it.values().any(within))
    }
    manifest.as_object().into_iter().flatten().any(|(field, value)| field != "metadata" && within(value))
}

/// Gives each resource the namespace and the labels that its scope calls for.
fn place(bundle: &Bundle, resources: Vec<Resource>, seen: &Observed) -> Result<Vec<(Resource, Scope)>> {
    let own_crds: Vec<_> = resources.iter().filter(|it| is_crd(&it.reference)).map(|it| it.manifest.clone()).collect();
    let mut scopes = BTreeMap::new();
    let mut placed = Vec::new();
    for mut resource in resources {
        let reference = &mut resource.reference;
        let scope = match scopes.entry((reference.api_version.clone(), reference.kind.clone())) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(scope::find(reference, &own_crds, seen)?),
        };
        reference.namespace = match scope {
            Scope::Cluster => None,
            _ => reference.namespace.take().or_else(|| Some(bundle.spec.namespace.clone())),
        };
        resource.manifest["metadata"]["namespace"] = json!(reference.namespace);
        labels::add(&mut resource, bundle)?;
        placed.push((resource, scope.clone()));
    }
    Ok(placed)
}

fn refuse_duplicates(placed: &[(Resource, Scope)]) -> Result {
    let mut places = BTreeMap::new();
    for (resource, _) in placed {
        if let Some(first) = places.insert(identity(&resource.reference), &resource.place) {
            let message = format!("{resource} is the same object as {first}; list it once");
            return Err(Failure::permanent(reason::DUPLICATE_RESOURCE, message));
        }
    }
    Ok(())
}

/// Fails outright if the resource is running, since the Bundle's CRDs might take its version away.
fn unserved_version(placed: &[(Resource, Scope)], seen: &Observed) -> Result<Option<Problem>> {
    let mut first = None;
    for (resource, scope) in placed {
        let Scope::Unserved(served) = scope else { continue };
        let ObjectRef { api_version, kind, .. } = &resource.reference;
        let remedy = match served.join(" or ") {
            none if none.is_empty() => "correct its apiVersion or its kind".to_owned(),
            served => format!("use {served} in place of {}", version(&resource.reference)),
        };
        let message = format!("{resource}: {kind} is not served in {api_version}; {remedy}");
        let problem = Problem::new(reason::UNSERVED_VERSION, message);
        if seen.child(&resource.reference).is_some() {
            return Err(Failure::Permanent(problem));
        }
        first.get_or_insert(problem);
    }
    Ok(first)
}

/// If nothing came after such a CRD, the host would prune, and call the Bundle synced. A failed one is named first.
fn unestablished_crd(placed: &[(Resource, Scope)], seen: &Observed) -> Result<Option<Problem>> {
    let mut pending = None;
    for (resource, _) in placed.iter().filter(|(resource, _)| is_crd(&resource.reference)) {
        let crd = seen.child(&resource.reference);
        let why = match crd.as_ref().map(|crd| (crd, crd.readiness())) {
            Some((_, Readiness::Ready)) => continue,
            Some((_, Readiness::Failed(why))) => {
                let message = format!("{resource} cannot be established: {why}; give it other names");
                return Ok(Some(Problem::new(reason::CRD_NOT_ESTABLISHED, message)));
            }
            Some((crd, Readiness::Pending(why))) => match definition::established(&crd.object()?) {
                denial if denial["status"] == "False" => format!("{why}: {}", text(&denial["message"])),
                _ => why,
            },
            None => "it does not exist yet".into(),
        };
        pending.get_or_insert(Problem::new(reason::CRD_PENDING, format!("waiting for {resource}: {why}")));
    }
    Ok(pending)
}

/// What is inside the model goes with it anyway. A CRD never gets an owner: the garbage collector would delete it
/// without asking whose resources go too.
fn needs_model_as_owner(resource: &Resource, model: &ObjectRef) -> bool {
    let reference = &resource.reference;
    labels::lifecycle(&resource.manifest) == Lifecycle::Model
        && !is_crd(reference)
        && reference != model
        && reference.namespace.as_ref() != Some(&model.name)
}
