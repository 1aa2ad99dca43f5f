//! A Repository's refs, read as package revisions.

use std::{collections::BTreeMap, time::Duration};

use porch_kpt::{KPTFILE, check_path};
use rehook_sdk::{Authorship, NewCommit, prelude::*};

use crate::{
    api::{CONFIG_API, Lifecycle, REPOSITORY, Repository},
    content::{Changes, is_below, join},
    note::Note,
    plugin::Config,
};

const DRAFTS: &str = "refs/heads/drafts/";
const PROPOSED: &str = "refs/heads/proposed/";
const TAGS: &str = "refs/tags/";

pub struct Store {
    pub repository: Repository,
    pub git: rehook_sdk::Repository,
    pub refs: BTreeMap<String, String>,
    now: u64,
}

/// A revision that is in git.
pub struct Entry {
    /// From the repository's root.
    pub path: String,
    pub workspace: String,
    pub lifecycle: Lifecycle,
    /// Set once it is published.
    pub revision: Option<String>,
    pub reference: String,
    pub commit: String,
}

pub fn find_repository(seen: &Observed, name: &str) -> Result<Option<Repository>> {
    Ok(seen.get_object(&ObjectRef::new(CONFIG_API, REPOSITORY, name))?)
}

pub fn working_branch(lifecycle: Lifecycle, path: &str, workspace: &str) -> String {
    format!("{}{path}/{workspace}", if lifecycle == Lifecycle::Draft { DRAFTS } else { PROPOSED })
}

pub fn deletion_marker(path: &str, revision: &str) -> String {
    format!("refs/heads/deletionProposed/{path}/{revision}")
}

pub fn tag(path: &str, revision: &str) -> String {
    format!("{TAGS}{path}/{revision}")
}

/// The numbers of `v3` or `v3.1.1`.
fn version(revision: &str) -> Option<Vec<u64>> {
    revision.strip_prefix('v')?.split('.').map(|number| number.parse().ok()).collect()
}

impl Store {
    pub fn named(seen: &Observed, name: &str) -> Result<Self> {
        let missing = || Failure::permanent("RepositoryNotFound", format!("there is no Repository {name}; create it"));
        Self::open(seen, find_repository(seen, name)?.ok_or_else(missing)?)
    }

    pub fn open(seen: &Observed, repository: Repository) -> Result<Self> {
        let (config, spec): (Config, _) = (seen.config()?, &repository.spec.git);
        let directory = spec.directory.trim_matches('/');
        if !directory.is_empty() {
            check_path(directory).map_err(|fault| Failure::permanent("InvalidPath", format!("directory: {fault}")))?;
        }
        let git = seen.repository(&spec.repo);
        if let Some(secret) = &spec.secret_ref {
            git.log_in_with(&secret.name);
        }
        let refs = git.refresh_every(Duration::from_secs(config.git_poll_seconds.into())).refs()?;
        Ok(Self { repository, git, refs, now: seen.now().as_second().unsigned_abs() })
    }

    pub fn directory(&self) -> &str {
        self.repository.spec.git.directory.trim_matches('/')
    }

    pub fn branch(&self) -> &str {
        &self.repository.spec.git.branch
    }

    pub fn main_ref(&self) -> String {
        format!("refs/heads/{}", self.branch())
    }

    pub fn at(&self, reference: &str) -> Option<&str> {
        self.refs.get(reference).map(String::as_str)
    }

    pub fn main(&self) -> Result<&str> {
        self.at(&self.main_ref()).ok_or_else(|| {
            let message =
                format!("git has no branch {}; push it, or set createBranch on the Repository", self.branch());
            Failure::permanent("BranchNotFound", message)
        })
    }

    pub fn derived_name(&self, path: &str, workspace: &str) -> String {
        let name = self.repository.name();
        format!("{name}-{}", sha1_smol::Sha1::from(format!("{name}:{path}:{workspace}")).digest())
    }

    pub fn commit(&self, parent: Option<&str>, message: String, changes: Changes) -> NewCommit {
        let authorship = Authorship { name: "porch".into(), email: "porch@rehook.dev".into(), time: self.now, message };
        NewCommit { parent: parent.map(Into::into), authorship, changes }
    }

    /// Each ref `PREFIX<path>/<last>` in the directory, as its path, last segment and commit.
    fn under<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a str, &'a str)> {
        self.refs.iter().filter_map(move |(name, commit)| {
            let (path, last) = name.strip_prefix(prefix)?.rsplit_once('/')?;
            is_below(path, self.directory()).then_some((path, last, commit.as_str()))
        })
    }

    /// The highest version that a package has a tag for.
    pub fn latest(&self, package: &str) -> Option<(Vec<u64>, &str)> {
        let tags = self.under(TAGS).filter(|(path, ..)| *path == package);
        tags.filter_map(|(_, revision, _)| Some((version(revision)?, revision))).max()
    }

    /// The packages on the main branch, less their subpackages.
    fn main_packages(&self) -> Result<Vec<String>> {
        let Some(main) = self.at(&self.main_ref()) else { return Ok(Vec::new()) };
        let tree = self.git.tree(main, self.directory())?;
        let all = tree.iter().filter_map(|entry| entry.path.strip_suffix(KPTFILE)?.strip_suffix('/'));
        let all: Vec<&str> = all.filter(|path| is_below(path, self.directory())).collect();
        Ok(all.iter().filter(|path| !all.iter().any(|outer| is_below(path, outer))).map(|&path| path.into()).collect())
    }

    /// The revisions of the packages whose path passes. Of several refs for one workspace, the most advanced counts.
    pub fn entries(&self, passes: impl Fn(&str) -> bool) -> Result<Vec<Entry>> {
        let mut found = BTreeMap::new();
        let mut add = |path: &str, workspace: &str, lifecycle, revision: Option<&str>, reference, commit: &str| {
            let is_marked = revision.is_some_and(|revision| self.at(&deletion_marker(path, revision)).is_some());
            let entry = Entry {
                path: path.into(),
                workspace: workspace.into(),
                lifecycle: if is_marked { Lifecycle::DeletionProposed } else { lifecycle },
                revision: revision.map(Into::into),
                reference,
                commit: commit.into(),
            };
            found.insert((path.to_owned(), workspace.to_owned()), entry);
        };
        for (prefix, lifecycle) in [(DRAFTS, Lifecycle::Draft), (PROPOSED, Lifecycle::Proposed)] {
            for (path, workspace, commit) in self.under(prefix).filter(|(path, ..)| passes(path)) {
                add(path, workspace, lifecycle, None, working_branch(lifecycle, path, workspace), commit);
            }
        }
        for (path, revision, commit) in self.under(TAGS).filter(|(path, ..)| passes(path)) {
            if self.git.tree(commit, &join(path, KPTFILE))?.is_empty() {
                continue;
            }
            let note = self.git.history(commit, None, 1)?.first().and_then(|commit| Note::of(commit, path));
            let note = note.filter(|it| it.revision.as_deref() == Some(revision) && !it.workspace_name.is_empty());
            let workspace = note.as_ref().map_or(revision, |note| &note.workspace_name);
            add(path, workspace, Lifecycle::Published, Some(revision), tag(path, revision), commit);
        }
        for path in self.main_packages()?.iter().filter(|path| passes(path)) {
            add(path, self.branch(), Lifecycle::Published, Some(self.branch()), self.main_ref(), self.main()?);
        }
        Ok(found.into_values().collect())
    }

    pub fn find(&self, package: &str, workspace: &str) -> Result<Option<Entry>> {
        let wanted = join(self.directory(), package);
        Ok(self.entries(|path| path == wanted)?.into_iter().find(|entry| entry.workspace == workspace))
    }

    /// Publishing replaces a whole directory, so a package may neither hold another nor be inside one.
    pub fn check_room(&self, package: &str) -> Result {
        let others = self.entries(|path| is_below(path, package) || is_below(package, path))?;
        let Some(other) = others.first() else { return Ok(()) };
        let message = format!("{package} overlaps the package {}; choose another packageName", other.path);
        Err(Failure::permanent("PackageOverlaps", message))
    }
}

impl Entry {
    pub fn note(&self) -> Note {
        Note { package: self.path.clone(), workspace_name: self.workspace.clone(), ..Note::default() }
    }
}
