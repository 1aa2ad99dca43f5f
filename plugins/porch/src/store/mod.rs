//! A git Repository, read as packages.

mod package;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use porch_kpt::{KPTFILE, check_path};
use rehook_sdk::{Authorship, NewCommit, Push, prelude::*};

pub use self::package::{Entry, Package, Place, version};
use crate::{
    api::{GitRepository, Lifecycle, Named, Repository, directory_of},
    content::{Changes, is_below, join},
    plugin::Config,
};

const DRAFTS: &str = "refs/heads/drafts/";
const PROPOSED: &str = "refs/heads/proposed/";
const MARKERS: &str = "refs/heads/deletionProposed/";
const TAGS: &str = "refs/tags/";

pub struct Store {
    pub git: rehook_sdk::Repository,
    pub spec: GitRepository,
    directory: String,
    refs: BTreeMap<String, String>,
    author: Authorship,
}

pub fn working_branch(lifecycle: Lifecycle, path: &str, workspace: &str) -> String {
    format!("{}{path}/{workspace}", if lifecycle == Lifecycle::Draft { DRAFTS } else { PROPOSED })
}

pub fn deletion_marker(path: &str, revision: &str) -> String {
    format!("{MARKERS}{path}/{revision}")
}

pub fn tag(path: &str, revision: &str) -> String {
    format!("{TAGS}{path}/{revision}")
}

pub fn connect(seen: &Observed, address: &str, login: Option<&Named>) -> rehook_sdk::Repository {
    let git = seen.repository(address);
    if let Some(secret) = login.and_then(Named::get) {
        git.log_in_with(secret);
    }
    git
}

pub fn git_of(repository: &Repository) -> Result<&GitRepository> {
    let read_only =
        || format!("{} is an OCI registry, which is only read; clone the package into git", repository.name());
    repository.spec.git.as_ref().ok_or_else(|| Failure::permanent("Forbidden", read_only()))
}

impl Store {
    pub fn open(seen: &Observed, repository: &Repository) -> Result<Self> {
        let (config, spec, directory): (Config, _, _) =
            (seen.config()?, git_of(repository)?.clone(), directory_of(repository));
        if !directory.is_empty() {
            check_path(directory).map_err(|fault| Failure::permanent("InvalidPath", format!("directory: {fault}")))?;
        }
        let git = connect(seen, &spec.repo, spec.secret_ref.as_ref());
        let refs = git.refresh_every(Duration::from_secs(config.git_poll_seconds.into())).refs()?;
        let time = seen.now().as_second().unsigned_abs();
        let author =
            Authorship { name: "porch".into(), email: "porch@rehook.dev".into(), time, message: String::new() };
        Ok(Self { git, spec, directory: directory.into(), refs, author })
    }

    /// Makes a user the author of its commits.
    pub fn by(mut self, user: &str) -> Self {
        // Git has no way to write these in a name.
        self.author.name = user.replace(|c: char| c.is_control() || "<>".contains(c), "_");
        self.author.email.clone_from(&self.author.name);
        self
    }

    pub fn main_ref(&self) -> String {
        format!("refs/heads/{}", self.spec.branch)
    }

    pub fn at(&self, reference: &str) -> Option<&str> {
        self.refs.get(reference).map(String::as_str)
    }

    /// Absent if the branch has yet to be created.
    pub fn main(&self) -> Result<Option<&str>> {
        match self.at(&self.main_ref()) {
            None if !self.spec.create_branch => {
                let message =
                    format!("git has no branch {}; push it, or set createBranch on the Repository", self.spec.branch);
                Err(Failure::permanent("BranchNotFound", message))
            }
            main => Ok(main),
        }
    }

    /// Returns the branch's first commit.
    pub fn create_main(&self, push: &mut Push) -> String {
        let readme = vec![("README.md".to_owned(), Some(b"This branch holds kpt packages.\n".to_vec()))];
        let first = push.add_commit(self.commit(None, format!("Create {}\n", self.spec.branch), readme));
        push.set_ref(self.main_ref(), None, Some(&first));
        first
    }

    pub fn commit(&self, parent: Option<&str>, message: String, changes: Changes) -> NewCommit {
        NewCommit { parent: parent.map(Into::into), authorship: Authorship { message, ..self.author.clone() }, changes }
    }

    /// By path, each package that has a ref or is on the main branch.
    pub fn packages(&self) -> Result<BTreeMap<String, Package>> {
        self.packages_in(&self.directory)
    }

    /// It has no revisions if there is none at this path.
    pub fn package(&self, name: &str) -> Result<Package> {
        let path = join(&self.directory, name);
        let mut found = self.packages_in(&path)?;
        Ok(found.remove(&path).unwrap_or(Package { path, ..Package::default() }))
    }

    /// Those at or below a path. A subpackage on the main branch is part of the package around it.
    fn packages_in(&self, place: &str) -> Result<BTreeMap<String, Package>> {
        let mut all = BTreeMap::<String, Package>::new();
        let is_there = |path: &str| path != self.directory && (path == place || is_below(path, place));
        for (reference, commit) in &self.refs {
            let Some(prefix) = [DRAFTS, PROPOSED, TAGS, MARKERS].into_iter().find(|it| reference.starts_with(it))
            else {
                continue;
            };
            let Some((path, last)) = reference[prefix.len()..].rsplit_once('/').filter(|(path, _)| is_there(path))
            else {
                continue;
            };
            let package = all.entry(path.into()).or_default();
            let refs = match prefix {
                DRAFTS => &mut package.drafts,
                PROPOSED => &mut package.proposed,
                TAGS => &mut package.tags,
                _ => &mut package.markers,
            };
            refs.insert(last.into(), commit.clone());
        }
        if let Some(main) = self.at(&self.main_ref()) {
            // From one level up, since a directory is not among those below it.
            let outer =
                if place == self.directory { place } else { place.rsplit_once('/').map_or("", |(outer, _)| outer) };
            let found = self.git.directories_with(main, outer, KPTFILE)?;
            let paths: BTreeSet<&str> = found.iter().map(|it| &*it.path).collect();
            for directory in
                found.iter().filter(|it| is_there(&it.path) && !ancestors(&it.path).any(|outer| paths.contains(outer)))
            {
                all.entry(directory.path.clone()).or_default().on_main = Some(directory.id.clone());
            }
        }
        all.iter_mut().for_each(|(path, package)| package.path.clone_from(path));
        Ok(all)
    }

    /// Publishing replaces a whole directory, so a package may neither hold another nor be inside one.
    pub fn check_room(&self, path: &str) -> Result {
        for other in self.packages()?.into_values().filter(|it| is_below(&it.path, path) || is_below(path, &it.path)) {
            if !other.entries(&self.git, &self.spec.branch)?.is_empty() {
                let message = format!("{path} overlaps the package {}; choose another packageName", other.path);
                return Err(Failure::permanent("PackageOverlaps", message));
            }
        }
        Ok(())
    }
}

fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at])
}
