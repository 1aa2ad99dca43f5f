//! Turns a request into at most one push, and one change to the revision's record.

mod create;
mod draft;
mod lifecycle;
mod source;
mod tasks;
mod update;

use rehook_sdk::prelude::*;

use crate::{
    api::{Key, RESOURCES, Repository, derived_name, directory_of},
    content::join,
    listing::{View, steps_of},
    note::Note,
    record::Record,
    store::{Entry, Package, Store},
};

/// A request, and the revision that it is about.
struct Write<'a, 'c> {
    seen: &'a Observed<'a>,
    call: &'a mut ApiCall<'c>,
    wanted: &'a mut Desired,
    repository: Repository,
    key: Key,
    /// The package's, from the root of the git repository.
    path: String,
    record: Record,
}

/// The revision as git has it.
struct Stored {
    store: Store,
    package: Package,
    entry: Entry,
}

fn invalid(message: impl Into<String>) -> Failure {
    Failure::permanent("Invalid", message)
}

pub fn perform(seen: &Observed, call: &mut ApiCall, wanted: &mut Desired) -> Result {
    let repository: Repository = seen.parent()?;
    let Object::<Key> { kind, spec: key, .. } = call.old_object()?.map_or_else(|| call.object(), Ok)?;
    let path = join(directory_of(&repository), &key.package_name);
    let record = Record::find(seen, &repository, derived_name(&repository, &[&path, &key.workspace_name]))?;
    let write = Write { seen, call, wanted, repository, key, path, record };
    match write.call.operation() {
        _ if kind == RESOURCES => write.edit_files(),
        Operation::Create => write.create(),
        Operation::Update => write.update(),
        Operation::Delete => write.delete(),
    }
}

impl Write<'_, '_> {
    fn open(&self) -> Result<Store> {
        Ok(Store::open(self.seen, &self.repository)?.by(&self.call.user().username))
    }

    /// Fails unless git still has what the user saw.
    fn stored(&self) -> Result<Stored> {
        let (store, old) = (self.open()?, self.call.old_object::<Value>()?.map_or_else(|| self.call.object(), Ok)?);
        let package = store.package(&self.key.package_name)?;
        let version = old["metadata"]["resourceVersion"].as_str().unwrap_or_default();
        let is_as_seen = |entry: &Entry| {
            entry.workspace == self.key.workspace_name
                && version.starts_with(&entry.place.id)
                && (old["kind"] == RESOURCES || old["spec"]["lifecycle"] == json!(entry.lifecycle))
        };
        let entry = package.entries(&store.git, &store.spec.branch)?.into_iter().find(is_as_seen);
        let entry = entry.ok_or_else(|| {
            Failure::permanent("Conflict", "the revision has just changed in git; read it again, and retry")
        })?;
        Ok(Stored { store, package, entry })
    }

    /// For the revision's next commit.
    fn note(&self, Stored { store, entry, .. }: &Stored) -> Result<Note> {
        let kptfile = entry.place.kptfile(&store.git)?.and_then(|text| porch_kpt::Kptfile::parse("", &text).ok());
        Ok(Note {
            steps: steps_of(entry, &self.record, kptfile.as_ref()),
            created: entry.note.created.or(entry.head.as_ref().map(|head| head.authorship.time)),
            render_status: entry.note.render_status.clone(),
            conflicts: entry.note.conflicts.clone(),
            ..self.bare_note()
        })
    }

    fn bare_note(&self) -> Note {
        Note { package: self.path.clone(), workspace_name: self.key.workspace_name.clone(), ..Note::default() }
    }

    /// For the reply to a dry run. After a real one the host shows what it then lists.
    fn view<'v>(&'v self, entry: &'v Entry, kptfile: Option<&'v str>) -> View<'v> {
        View {
            repository: &self.repository,
            path: &self.path,
            entry,
            record: &self.record,
            kptfile,
            latest: entry.revision.as_deref(),
        }
    }
}
