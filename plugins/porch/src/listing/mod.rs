//! Lists a Repository. Each package is a part, so a change to one reads no other again.

mod view;

use rehook_sdk::{k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta, prelude::*};

pub use self::view::{View, steps_of};
use crate::{
    api::{PACKAGE, PackageSpec, PackageStatus, Repository, ResourcesSpec, derived_name, directory_of, served},
    content::join,
    oci::Registry,
    record::{self, Record},
    store::{Package, Place, Store, connect, git_of},
};

pub fn index(seen: &Observed, call: &mut ApiCall) -> Result {
    let repository: Repository = seen.parent()?;
    let indexed = match Registry::of(seen, &repository)? {
        Some(registry) => registry.index(call),
        None => Store::open(seen, &repository).and_then(|store| store.packages()).map(|packages| {
            packages.iter().for_each(|(path, package)| call.add_part(path, package));
        }),
    };
    if indexed.is_err() {
        let derived = ['-', ':'].map(|mark| format!("{}{mark}", repository.name()));
        record::given_names(seen, &repository.reference())?.iter().chain(&derived).for_each(|name| call.may_have(name));
    }
    indexed
}

pub fn list_part(seen: &Observed, call: &mut ApiCall) -> Result {
    let repository: Repository = seen.parent()?;
    if let Some(registry) = Registry::of(seen, &repository)? {
        return registry.list_part(call);
    }
    let (package, spec): (Package, _) = (call.part()?, git_of(&repository)?);
    let git = connect(seen, &spec.repo, spec.secret_ref.as_ref());
    let (entries, latest) = (package.entries(&git, &spec.branch)?, package.latest().map(|(_, revision)| revision));
    for entry in &entries {
        let record = Record::find(seen, &repository, derived_name(&repository, &[&package.path, &entry.workspace]))?;
        let kptfile = entry.place.kptfile(&git)?;
        let view = View {
            repository: &repository,
            path: &package.path,
            entry,
            record: &record,
            kptfile: kptfile.as_deref(),
            latest,
        };
        call.show(view.revision());
        call.show(view.resources(&Record::of_resources(seen, record.name())?));
    }
    if !entries.is_empty() {
        call.show(self::package(&repository, &package.path, latest));
    }
    Ok(())
}

pub fn package(repository: &Repository, path: &str, latest: Option<&str>) -> Value {
    let spec = PackageSpec { package_name: package_name(repository, path), repository: repository.name().into() };
    let status = PackageStatus { latest_revision: latest.map(Into::into) };
    served(PACKAGE, json!({ "name": derived_name(repository, &[path]) }), spec, status)
}

fn package_name(repository: &Repository, path: &str) -> String {
    path[join(directory_of(repository), "").len()..].into()
}

/// The commit, the tree or the image's digest, with which a resource version starts.
pub fn place_of(metadata: &ObjectMeta) -> &str {
    metadata.resource_version.as_deref().and_then(|version| version.split('.').next()).unwrap_or_default()
}

/// The resource version says where the files are, so they are those of the outline even if git has moved on.
pub fn fill(seen: &Observed, call: &mut ApiCall) -> Result {
    let (repository, outline): (Repository, Object<ResourcesSpec>) = (seen.parent()?, call.object()?);
    let (key, id) = (&outline.spec.key, place_of(&outline.metadata).to_owned());
    let content = match Registry::of(seen, &repository)? {
        Some(registry) => registry.content(&key.package_name, &id)?,
        None => {
            let spec = git_of(&repository)?;
            let is_tree = outline.spec.revision.as_ref() == Some(&spec.branch) && key.workspace_name == spec.branch;
            let path = if is_tree { String::new() } else { join(directory_of(&repository), &key.package_name) };
            Place { id, path }.content(&connect(seen, &spec.repo, spec.secret_ref.as_ref()))?
        }
    };
    let mut object: Value = call.object()?;
    object["spec"]["resources"] = json!(content.text);
    call.show(object);
    Ok(())
}
