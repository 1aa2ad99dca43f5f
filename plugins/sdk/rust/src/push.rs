//! Git updates, for the host to perform.

use crate::Authorship;

/// Commits and ref updates that reach a repository together or not at all. Hooks call the methods, and tests read the
/// fields.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Push {
    /// The repository's address.
    pub url: String,
    /// The Secret to log in with.
    pub secret: Option<String>,
    /// See [`Self::add_commit`].
    pub commits: Vec<NewCommit>,
    /// See [`Self::set_ref`].
    pub updates: Vec<RefUpdate>,
}

/// A commit to make.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewCommit {
    /// Absent for a root commit.
    pub parent: Option<String>,
    /// Who makes it.
    pub authorship: Authorship,
    /// In order, each path with its new content, or none to remove the file or the whole directory.
    pub changes: Vec<(String, Option<Vec<u8>>)>,
}

/// A ref to move. An absent value means that the ref does not exist.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RefUpdate {
    /// In full, such as `refs/heads/main`.
    pub name: String,
    /// Where it must be now.
    pub expected: Option<String>,
    /// Where it is to be.
    pub target: Option<String>,
}

impl Push {
    /// Returns a name that stands for the commit's id within this push. The same arguments give the same commit.
    pub fn add_commit(&mut self, commit: NewCommit) -> String {
        self.commits.push(commit);
        Self::stand_in(self.commits.len() - 1)
    }

    /// Moves a ref. If any ref is not as expected, nothing is pushed, and the hook runs again on fresh refs.
    pub fn set_ref(&mut self, name: impl Into<String>, expected: Option<&str>, target: Option<&str>) -> &mut Self {
        self.updates.push(RefUpdate {
            name: name.into(),
            expected: expected.map(Into::into),
            target: target.map(Into::into),
        });
        self
    }

    pub(crate) fn stand_in(index: usize) -> String {
        format!("commit-{index}")
    }
}
