//! Reading from git repositories.

use std::{cell::RefCell, collections::BTreeMap, time::Duration};

use crate::{
    Problem,
    host::{HostRepository, whole_seconds},
};

/// A remote repository, from [`Observed::repository`](crate::Observed::repository).
///
/// A problem's reason is `NotGranted`, `InvalidRequest`, `NotFound`, `LoginRefused`, `HostKeyRefused`, `LimitExceeded`
/// or `Unavailable`. A repository that cannot be read is not polled: the hook chooses when to try again.
pub struct Repository {
    host: Box<dyn HostRepository>,
    pub(crate) url: String,
    pub(crate) secret: RefCell<Option<String>>,
}

/// Who made a commit, when and why.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Authorship {
    /// The author's name.
    pub name: String,
    /// The author's address.
    pub email: String,
    /// Seconds since the Unix epoch.
    pub time: u64,
    /// The whole message.
    pub message: String,
}

/// A commit that exists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    /// Its id.
    pub id: String,
    /// Its parents' ids.
    pub parents: Vec<String>,
    /// Who made it.
    pub authorship: Authorship,
}

/// A regular file, or something in its place such as a link or a submodule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeEntry {
    /// From the repository's root.
    pub path: String,
    /// The id of its content.
    pub id: String,
    /// In bytes.
    pub size: u64,
    /// Git's mode, such as `100644`.
    pub mode: String,
}

impl Repository {
    pub(crate) fn new(url: &str, host: impl HostRepository + 'static) -> Self {
        Self { host: Box::new(host), url: url.to_owned(), secret: RefCell::default() }
    }

    /// Logs in with a Secret of the parent's namespace, which the hook never sees. A change to it runs the hook again.
    pub fn log_in_with(&self, secret: &str) -> &Self {
        self.host.log_in_with(secret);
        self.secret.replace(Some(secret.to_owned()));
        self
    }

    /// Polls the refs at this interval, and runs the hook again when one has moved.
    pub fn refresh_every(&self, interval: Duration) -> &Self {
        self.host.refresh_every(whole_seconds(interval));
        self
    }

    /// The commit of a branch or, failing that, a tag. A full commit id is its own answer, and needs no network.
    pub fn resolve(&self, reference: &str) -> Result<String, Problem> {
        self.host.resolve(reference)
    }

    /// Every branch and tag by its full name, and `HEAD`, each with the commit that it leads to.
    pub fn refs(&self) -> Result<BTreeMap<String, String>, Problem> {
        self.host.refs()
    }

    /// Up to `limit` commits from this one back along first parents. With a path, only those that changed it.
    pub fn history(&self, commit: &str, path: Option<&str>, limit: u32) -> Result<Vec<Commit>, Problem> {
        self.host.history(commit, path, limit)
    }

    /// Everything at or below a path of a commit. `""` is the root.
    pub fn tree(&self, commit: &str, path: &str) -> Result<Vec<TreeEntry>, Problem> {
        self.host.tree(commit, path)
    }

    /// The same, with each entry's content, up to 7 MiB in all. A link's content is its target.
    pub fn files(&self, commit: &str, path: &str) -> Result<Vec<(TreeEntry, Vec<u8>)>, Problem> {
        self.host.files(commit, path)
    }

    /// The directories below a path that hold a file of this name, each with the id of its tree. [`Self::tree`] and
    /// [`Self::files`] take such an id in place of a commit.
    pub fn directories_with(&self, commit: &str, path: &str, file: &str) -> Result<Vec<TreeEntry>, Problem> {
        self.host.directories_with(commit, path, file)
    }
}
