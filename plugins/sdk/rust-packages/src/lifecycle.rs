//! The hooks for a revision: fetch, check, pre, establish and post, or else deactivate.

use rehook_sdk::prelude::*;
use std::{collections::BTreeMap, time::Duration};

use crate::{
    Content, PackageKind, Retirement, RevisionSpec, Settings, Step,
    api::{DesiredState, Established, PACKAGE_LABEL, RevisionStatus},
    contents::{self, Contents, Metadata},
    dependencies,
    establish::{PackageObject, WebhookTarget},
    health,
    image::Image,
};

type Stored<K> = Object<RevisionSpec<<K as PackageKind>::Spec>, Value>;

/// An active revision, with what its package says.
pub struct Revision<'a, K: PackageKind> {
    /// For look-ups.
    pub seen: &'a Observed<'a>,
    /// The Plugin's config.
    pub settings: &'a Settings,
    /// The revision's name.
    pub name: &'a str,
    /// Its package's name.
    pub package: &'a str,
    /// The revision's spec.
    pub spec: &'a RevisionSpec<K::Spec>,
    /// The name of the meta object in `package.yaml`.
    pub meta_name: &'a str,
    /// The kind's own fields in that object's spec.
    pub meta: &'a K::Meta,
    /// That object's labels.
    pub meta_labels: &'a BTreeMap<String, String>,
    /// The package's other objects.
    pub objects: &'a [ObjectRef],
}

pub fn reconcile<K: PackageKind>(seen: &Observed, wanted: &mut Desired) -> Result {
    let stored: Stored<K> = seen.parent()?;
    if stored.spec.desired_state == DesiredState::Inactive {
        deactivate::<K>(seen, &stored, wanted);
        return Ok(());
    }
    let settings: Settings = seen.config()?;
    let image = Image { seen, settings: &settings, options: &stored.spec.options, source: &stored.spec.image };
    let digest = stored.spec.digest.clone().map_or_else(|| image.resolve(), Ok);
    let result = match digest.and_then(|digest| contents::load::<K>(&image, &digest)) {
        Ok(contents) => activate::<K>(seen, &settings, &stored, contents, wanted),
        Err(problem) => {
            // What runs is no worse off because its image cannot be read again just now.
            if health::reported(&seen.parent()?, health::HEALTHY).is_some_and(|was| was.status == Truth::True) {
                return Err(problem.into());
            }
            Err(problem.into())
        }
    };
    result.inspect_err(|failure| wanted.set_condition(health::unhealthy(&failure.problem().message)))
}

fn activate<K: PackageKind>(
    seen: &Observed,
    settings: &Settings,
    stored: &Stored<K>,
    Contents { meta, objects }: Contents<K::Meta>,
    wanted: &mut Desired,
) -> Result {
    copy_metadata(&meta.metadata, wanted);
    let labelled = stored.metadata.labels.as_ref().and_then(|labels| labels.get(PACKAGE_LABEL));
    let (name, spec, meta_name) = (stored.name(), &stored.spec, &*meta.metadata.name);
    let package = labelled.map_or(name, String::as_str);
    let references: Vec<_> = objects.iter().map(|object| object.reference(K::KIND, package)).collect();
    let meta_labels = &meta.metadata.labels.clone().unwrap_or_default();
    let revision = Revision::<K> {
        seen,
        settings,
        name,
        package,
        spec,
        meta_name,
        meta: &meta.own,
        meta_labels,
        objects: &references,
    };

    let declared = meta.common.depends_on.filter(|_| !spec.options.skip_dependency_resolution).unwrap_or_default();
    let dependencies = dependencies::check(seen, settings, &spec.image, &spec.options, &declared)?;
    let listed = |ObjectRef { api_version, kind, name, .. }| Established { api_version, kind, name };
    let mut status = RevisionStatus {
        object_refs: references.iter().cloned().map(listed).collect(),
        dependencies: declared,
        found_dependencies: dependencies.found,
        installed_dependencies: dependencies.installed,
        invalid_dependencies: dependencies.invalid,
        own: None,
    };
    wanted.set_status(&status);
    if !dependencies.unmet.is_empty() {
        // Each is applied only until it exists. From then on it is its user's, and outlives this package.
        for package in dependencies.missing {
            wanted.apply(package).set_disposal(Disposal::Retain).ready_when_applied();
        }
        if dependencies.is_retried {
            wanted.run_again_after(Duration::from_secs(30));
        }
        let remedy = dependencies.unmet.join("; ");
        wanted.set_condition(health::unknown(&remedy));
        wanted.wait("UnmetDependency", remedy);
        return Ok(());
    }

    let [mut pre, mut establish, mut post] = [(); 3].map(|()| Step::new(owner::<K>(stored).map(|(owner, _)| owner)));
    status.own = Some(K::pre(&revision, &mut pre)?);
    wanted.set_status(status);
    let mut target = None;
    if let Some(server) = pre.webhook_server.take().filter(|_| objects.iter().any(PackageObject::calls_webhooks)) {
        let Some(ca_bundle) = certificate(seen, settings, &server.secret)? else {
            let cause = format!("the webhooks wait for the certificate in Secret {}", server.secret);
            apply(seen, [pre], wanted)?;
            wanted.set_condition(health::unhealthy(&cause));
            wanted.wait("Waiting", cause);
            return Ok(());
        };
        let service = json!({ "name": server.service, "namespace": settings.namespace, "port": server.port });
        target = Some(WebhookTarget { service, ca_bundle });
    }
    for (object, reference) in objects.into_iter().zip(&references) {
        let is_crd = object.content == Content::CRD;
        let options =
            establish.inherit(object.into_manifest(&reference.name, &spec.options.common_labels, target.as_ref()));
        if !is_crd {
            options.ready_when_applied();
        }
    }
    K::post(&revision, &mut post)?;

    // A revision whose image changes in place must not take users' objects with a CRD that it drops.
    for crd in seen.children().iter().map(|child| child.reference()).filter(|child| child.kind == Content::CRD.kind) {
        wanted.dispose(crd, Disposal::Retain);
    }
    let hindrance = apply(seen, [pre, establish, post], wanted)?;
    wanted.set_condition(hindrance.map_or_else(health::healthy, health::unhealthy));
    wanted.allow_empty();
    Ok(())
}

/// Makes each step a stage. Gives why the first child that is not ready is not.
fn apply<const N: usize>(seen: &Observed, steps: [Step; N], wanted: &mut Desired) -> Result<Option<String>, Problem> {
    let mut hindrance = None;
    for (stage, step) in (0..).zip(steps) {
        for (manifest, mut options) in step.children {
            if hindrance.is_none() {
                hindrance = health::hindrance(seen, &reference_to(&manifest), &options.ready_when)?;
            }
            options.in_stage(stage);
            *wanted.apply(manifest) = options;
        }
    }
    Ok(hindrance)
}

/// Needs no registry, so that a revision can always make way.
fn deactivate<K: PackageKind>(seen: &Observed, stored: &Stored<K>, wanted: &mut Desired) {
    let mut retirement = Retirement { staying: seen.children().iter().map(|child| child.reference()).collect() };
    retirement.remove(dependencies::is_dependency);
    K::deactivate(&mut retirement);
    for child in retirement.staying {
        wanted.offer(child);
    }
    wanted.allow_empty();

    // What was learned from the package stays on show.
    let (labels, annotations) = (stored.metadata.labels.clone(), stored.metadata.annotations.clone());
    copy_metadata(&Metadata { name: stored.name().into(), labels, annotations }, wanted);
    wanted.set_status(stored.status.clone().unwrap_or_else(|| json!({})));
    wanted.set_condition(health::healthy());
    wanted.set_condition(Condition::new("Ready", true, "InactivePackageRevision"));
}

/// What a revision inherits outlives it, unless its package has gone too.
pub fn finalize<K: PackageKind>(seen: &Observed, wanted: &mut Desired) -> Result {
    let stored: Stored<K> = seen.parent()?;
    let Some((package, uid)) = owner::<K>(&stored) else { return Ok(()) };
    let package = seen.get_object::<Object>(&package)?.map(|package| package.metadata);
    if package.is_some_and(|package| package.uid.as_ref() == Some(uid) && package.deletion_timestamp.is_none()) {
        return Ok(());
    }
    for child in seen.children().iter().filter(|child| !dependencies::is_dependency(&child.reference())) {
        let owners = child.object::<Object<serde::de::IgnoredAny>>()?.metadata.owner_references;
        if owners.iter().flatten().any(|owner| Some(&owner.uid) == stored.metadata.uid.as_ref()) {
            wanted.dispose(child.reference(), Disposal::Delete);
        }
    }
    Ok(())
}

/// The revision's package, and its UID.
fn owner<K: PackageKind>(stored: &Stored<K>) -> Option<(ObjectRef, &String)> {
    let owner = stored.metadata.owner_references.iter().flatten().find(|owner| owner.kind == K::KIND)?;
    Some((ObjectRef::new(&owner.api_version, &owner.kind, &owner.name), &owner.uid))
}

fn copy_metadata(metadata: &Metadata, wanted: &mut Desired) {
    let is_free = |(key, _): &(&String, &String)| {
        *key != PACKAGE_LABEL && !key.split_once('/').is_some_and(|(prefix, _)| prefix.ends_with("rehook.dev"))
    };
    for (key, value) in metadata.labels.iter().flatten().filter(is_free) {
        wanted.set_label(key, value);
    }
    for (key, value) in metadata.annotations.iter().flatten().filter(is_free) {
        wanted.set_annotation(key, value);
    }
}

fn certificate(seen: &Observed, settings: &Settings, secret: &str) -> Result<Option<String>, Problem> {
    let secret = seen.child(&ObjectRef::new("v1", "Secret", secret).in_namespace(&settings.namespace));
    let secret: Value = secret.map(|secret| secret.object()).transpose()?.unwrap_or_default();
    Ok(secret["data"]["tls.crt"].as_str().filter(|certificate| !certificate.is_empty()).map(String::from))
}

fn reference_to(manifest: &Value) -> ObjectRef {
    let text = |pointer| manifest.pointer(pointer).and_then(Value::as_str);
    let [api_version, kind, name] = ["/apiVersion", "/kind", "/metadata/name"].map(|it| text(it).unwrap_or_default());
    ObjectRef { namespace: text("/metadata/namespace").map(String::from), ..ObjectRef::new(api_version, kind, name) }
}
