//! The hook for a package: its children are its revisions.

use rehook_sdk::{k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta, prelude::*};

use crate::{
    PackageKind, PullPolicy, RevisionSpec, Settings,
    api::{ActivationPolicy, DesiredState, PACKAGE_LABEL, PackageSpec, PackageStatus, revision_kind},
    contents::{self, Contents},
    dependencies,
    establish::{PackageObject, WebhookTarget},
    health, history,
    image::Image,
};

type Package<K> = Object<PackageSpec<<K as PackageKind>::Spec>, PackageStatus>;
type Stored<K> = Object<RevisionSpec<<K as PackageKind>::Spec>>;

pub fn reconcile<K: PackageKind>(seen: &Observed, wanted: &mut Desired) -> Result {
    let package: Package<K> = seen.parent()?;
    let mut revisions = seen.children().iter().map(|child| child.object()).collect::<Result<Vec<Stored<K>>, _>>()?;
    revisions.sort_by_key(|revision| revision.spec.revision);

    let status = match choose::<K>(seen, &seen.config()?, &package, &revisions) {
        Ok(status) => status,
        Err(problem) => {
            let active = revisions.iter().rfind(|revision| revision.spec.desired_state == DesiredState::Active);
            let health = active.map(|active| health_of::<K>(seen, active.name())).transpose()?;
            let health = health.unwrap_or_else(|| health::unhealthy(&problem.message));
            report(wanted, Condition::new("Installed", false, "UnpackingPackage").because(&problem.message), health);
            // A failure leaves every revision as it is.
            return Err(problem.into());
        }
    };

    let name = package.name().to_owned();
    let position = revisions.iter().position(|revision| revision.name() == status.current_revision);
    let current = position.map(|position| revisions.remove(position).spec);
    let is_active = package.spec.revision_activation_policy == ActivationPolicy::Automatic
        || current.as_ref().is_some_and(|current| current.desired_state == DesiredState::Active);
    let spec = RevisionSpec {
        desired_state: if is_active { DesiredState::Active } else { DesiredState::Inactive },
        image: package.spec.package,
        digest: Some(status.current_digest.clone()),
        revision: history::number(current.map(|it| it.revision), revisions.last().map(|it| it.spec.revision)),
        options: package.spec.options,
        own: package.spec.own,
    };

    revisions.retain(|revision| revision.metadata.deletion_timestamp.is_none());
    revisions.drain(..history::excess(revisions.len(), package.spec.revision_history_limit));
    for mut earlier in revisions {
        earlier.spec.desired_state = DesiredState::Inactive;
        wanted.apply(manifest::<K>(&name, earlier.name(), json!(earlier.spec)));
    }
    let mut spec = json!(spec);
    if !is_active {
        // The server's default is the same, and leaving the field to it cannot undo an activation by hand.
        spec["desiredState"] = Value::Null;
    }
    wanted.apply(manifest::<K>(&name, &status.current_revision, spec));

    let installed = if is_active {
        Condition::new("Installed", true, "ActivePackageRevision")
    } else {
        let remedy = format!("set spec.desiredState of {}Revision {} to Active", K::KIND, status.current_revision);
        Condition::new("Installed", false, "InactivePackageRevision").because(remedy)
    };
    report(wanted, installed, health_of::<K>(seen, &status.current_revision)?);
    wanted.set_status(status);
    Ok(())
}

/// Finds the current revision. One that is about to take over is vetted first, so that a bad one displaces nothing.
fn choose<K: PackageKind>(
    seen: &Observed,
    settings: &Settings,
    package: &Package<K>,
    revisions: &[Stored<K>],
) -> Result<PackageStatus, Problem> {
    let (source, options) = (&package.spec.package, &package.spec.options);
    let image = Image { seen, settings, options, source };
    let known = package.status.as_ref().filter(|status| {
        options.package_pull_policy == PullPolicy::IfNotPresent
            && status.current_identifier == *source
            && !status.current_digest.is_empty()
    });
    let status = match known {
        Some(status) => status.clone(),
        None => {
            let digest = image.resolve()?;
            let identifier = match options.package_pull_policy {
                PullPolicy::Never => source,
                _ => digest.rsplit(':').next().unwrap_or_default(),
            };
            let current_revision = history::revision_name(package.name(), identifier);
            PackageStatus { current_revision, current_identifier: source.clone(), current_digest: digest }
        }
    };

    let is_vetted = revisions.last().is_some_and(|latest| {
        latest.name() == status.current_revision && latest.spec.digest.as_ref() == Some(&status.current_digest)
    });
    if !is_vetted {
        let Contents { meta, objects } = contents::load::<K>(&image, &status.current_digest)?;
        for object in &objects {
            check_control::<K>(seen, &object.reference(K::KIND, package.name()), revisions)?;
        }
        if revisions.iter().any(|revision| revision.spec.desired_state == DesiredState::Active) {
            let declared = meta.common.depends_on.filter(|_| !options.skip_dependency_resolution).unwrap_or_default();
            let dependencies = dependencies::check(seen, settings, source, options, &declared)?;
            if dependencies.is_stuck {
                return Err(Problem::new("UnmetDependency", dependencies.unmet.join("; ")));
            }
            try_out::<K>(seen, settings, package, objects)?;
        }
    }
    Ok(status)
}

/// Fails if the server would refuse one of them. One whose kind it does not serve yet is waited for later.
fn try_out<K: PackageKind>(
    seen: &Observed,
    settings: &Settings,
    package: &Package<K>,
    objects: Vec<PackageObject>,
) -> Result<(), Problem> {
    let service = json!({ "name": package.name(), "namespace": settings.namespace });
    let (target, mut manifests) = (WebhookTarget { service, ca_bundle: String::new() }, Vec::new());
    for object in objects {
        let ObjectRef { api_version, kind, name, .. } = object.reference(K::KIND, package.name());
        if seen.find_kind(&api_version, &kind)?.is_some() {
            manifests.push(object.into_manifest(&name, &package.spec.options.common_labels, Some(&target)));
        }
    }
    seen.dry_run(manifests)
}

fn check_control<K: PackageKind>(seen: &Observed, target: &ObjectRef, revisions: &[Stored<K>]) -> Result<(), Problem> {
    #[derive(Deserialize)]
    struct Existing {
        metadata: ObjectMeta,
    }
    let owners = seen.get_object::<Existing>(target)?.and_then(|existing| existing.metadata.owner_references);
    let is_ours = |uid: &String| revisions.iter().any(|revision| revision.metadata.uid.as_ref() == Some(uid));
    match owners.into_iter().flatten().find(|owner| owner.controller == Some(true) && !is_ours(&owner.uid)) {
        Some(other) => {
            let (ObjectRef { kind, name, .. }, other) = (target, format!("{} {}", other.kind, other.name));
            let message = format!("{kind} {name} is controlled by {other}; remove that, or name another package");
            Err(Problem::new("OwnedByOther", message))
        }
        None => Ok(()),
    }
}

fn manifest<K: PackageKind>(package: &str, name: &str, spec: Value) -> Value {
    let ApiKind { api_version, kind, .. } = revision_kind::<K>();
    let metadata = json!({ "name": name, "labels": { PACKAGE_LABEL: package } });
    json!({ "apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec })
}

fn health_of<K: PackageKind>(seen: &Observed, revision: &str) -> Result<Condition, Problem> {
    let ApiKind { api_version, kind, .. } = revision_kind::<K>();
    let child = seen.child(&ObjectRef::new(api_version, kind, revision));
    Ok(health::mirrored(&child.map(|child| child.object()).transpose()?.unwrap_or_default()))
}

fn report(wanted: &mut Desired, installed: Condition, health: Condition) {
    let decisive = if installed.status == Truth::True { &health } else { &installed };
    let ready = Condition::new("Ready", decisive.status == Truth::True, &decisive.reason).because(&decisive.message);
    for condition in [installed, health, ready] {
        wanted.set_condition(condition);
    }
}
