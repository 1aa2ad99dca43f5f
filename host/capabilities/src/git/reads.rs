//! The refs, commits and trees of a repository on a granted host.

use std::sync::Arc;

use rehook_core::{Problem, object::ObjectId, problem::truncate, reason};
use rehook_engine::capability::{Read, Reader, Unanswered};
use serde_json::{Value, json};

use super::{
    Commit, Detail, Refs, Repository, TreeEntry,
    fetches::{DirectoriesOf, HistoryOf, RefsOf, TreeOf},
    objects::{check_path, is_commit_id, resolve},
};

pub const READS: &[&str] = &[COMMIT, REFS, HISTORY, TREE, FILES, DIRECTORIES];
const COMMIT: &str = "gitCommit";
const REFS: &str = "gitRefs";
const HISTORY: &str = "gitHistory";
const TREE: &str = "gitTree";
const FILES: &str = "gitFiles";
const DIRECTORIES: &str = "gitDirectories";
const OPTIONS: &[&str] = &["secret", "refreshSeconds"];

pub struct Resolve {
    pub repository: Repository,
    pub reference: String,
}

pub struct ListRefs {
    pub repository: Repository,
}

pub struct History {
    pub repository: Repository,
    pub commit: String,
    pub path: Option<String>,
    pub limit: u32,
}

pub struct Tree {
    pub repository: Repository,
    pub commit: String,
    pub path: String,
    pub detail: Detail,
}

pub struct Directories {
    pub repository: Repository,
    pub commit: String,
    pub path: String,
    pub file: String,
}

impl Read for Resolve {
    type Answer = String;
    type Checked = ();
    const OPTIONS: &[&str] = OPTIONS;

    fn name(&self) -> &'static str {
        COMMIT
    }

    fn arguments(&self, _: &ObjectId) -> Value {
        self.repository.arguments(json!({ "reference": self.reference }))
    }

    fn describe(&self) -> String {
        format!("{} in {}", self.reference, self.repository.without_login())
    }

    fn summarize(&self, answer: &Self::Answer) -> String {
        answer.clone()
    }

    fn check(&self, reader: &Reader) -> Result<(), Unanswered> {
        // A full id is its own answer, and reaches no host.
        if is_commit_id(&self.reference) {
            return Ok(());
        }
        Ok(self.repository.check(&reader.grants, &reader.parent)?)
    }

    fn ask(&self, (): (), reader: &Reader) -> Result<Self::Answer, Unanswered> {
        let Self { repository, reference } = self;
        if is_commit_id(reference) {
            return Ok(reference.to_lowercase());
        }
        // A branch that is newer than the last poll is asked for at once.
        for refresh_seconds in [repository.refresh_seconds, None] {
            let refs = reader.fetch(RefsOf(repository.access(reader)?), refresh_seconds)?;
            if let Some(commit) = resolve(&refs, reference) {
                return Ok(commit.clone());
            }
        }
        let message = format!("the repository has no branch or tag {reference:?}; name one, or a full commit id");
        Err(Problem::new(reason::NOT_FOUND, message).into())
    }
}

impl Read for ListRefs {
    type Answer = Arc<Refs>;
    type Checked = ();
    const OPTIONS: &[&str] = OPTIONS;

    fn name(&self) -> &'static str {
        REFS
    }

    fn arguments(&self, _: &ObjectId) -> Value {
        self.repository.arguments(json!({}))
    }

    fn describe(&self) -> String {
        format!("the refs of {}", self.repository.without_login())
    }

    fn summarize(&self, _: &Self::Answer) -> String {
        "found".into()
    }

    fn check(&self, reader: &Reader) -> Result<(), Unanswered> {
        Ok(self.repository.check(&reader.grants, &reader.parent)?)
    }

    fn ask(&self, (): (), reader: &Reader) -> Result<Self::Answer, Unanswered> {
        reader.fetch(RefsOf(self.repository.access(reader)?), self.repository.refresh_seconds)
    }
}

impl Read for History {
    type Answer = Arc<Vec<Commit>>;
    type Checked = ();
    const OPTIONS: &[&str] = OPTIONS;

    fn name(&self) -> &'static str {
        HISTORY
    }

    fn arguments(&self, _: &ObjectId) -> Value {
        self.repository.arguments(json!({ "commit": self.commit, "path": self.path, "limit": self.limit }))
    }

    fn describe(&self) -> String {
        format!("the history of {} in {}", self.commit, self.repository.without_login())
    }

    fn summarize(&self, answer: &Self::Answer) -> String {
        format!("{} found", answer.len())
    }

    fn check(&self, reader: &Reader) -> Result<(), Unanswered> {
        check_place(&self.commit, self.path.as_deref().unwrap_or_default())?;
        Ok(self.repository.check(&reader.grants, &reader.parent)?)
    }

    fn ask(&self, (): (), reader: &Reader) -> Result<Self::Answer, Unanswered> {
        let access = self.repository.access(reader)?;
        reader
            .fetch(HistoryOf { access, commit: self.commit.clone(), path: self.path.clone(), limit: self.limit }, None)
    }
}

impl Read for Tree {
    type Answer = Arc<Vec<TreeEntry>>;
    type Checked = ();
    const OPTIONS: &[&str] = OPTIONS;

    fn name(&self) -> &'static str {
        match self.detail {
            Detail::Listing => TREE,
            Detail::WithContent => FILES,
        }
    }

    fn arguments(&self, _: &ObjectId) -> Value {
        self.repository.arguments(json!({ "commit": self.commit, "path": self.path }))
    }

    fn describe(&self) -> String {
        format!("{}:{} in {}", self.commit, self.path, self.repository.without_login())
    }

    fn summarize(&self, answer: &Self::Answer) -> String {
        format!("{} found", answer.len())
    }

    fn check(&self, reader: &Reader) -> Result<(), Unanswered> {
        check_place(&self.commit, &self.path)?;
        Ok(self.repository.check(&reader.grants, &reader.parent)?)
    }

    fn ask(&self, (): (), reader: &Reader) -> Result<Self::Answer, Unanswered> {
        let access = self.repository.access(reader)?;
        reader.fetch(TreeOf { access, commit: self.commit.clone(), path: self.path.clone(), detail: self.detail }, None)
    }
}

impl Read for Directories {
    type Answer = Arc<Vec<TreeEntry>>;
    type Checked = ();
    const OPTIONS: &[&str] = OPTIONS;

    fn name(&self) -> &'static str {
        DIRECTORIES
    }

    fn arguments(&self, _: &ObjectId) -> Value {
        self.repository.arguments(json!({ "commit": self.commit, "path": self.path, "file": self.file }))
    }

    fn describe(&self) -> String {
        format!("each {} below {}:{} in {}", self.file, self.commit, self.path, self.repository.without_login())
    }

    fn summarize(&self, answer: &Self::Answer) -> String {
        format!("{} found", answer.len())
    }

    fn check(&self, reader: &Reader) -> Result<(), Unanswered> {
        check_place(&self.commit, &self.path)?;
        Ok(self.repository.check(&reader.grants, &reader.parent)?)
    }

    fn ask(&self, (): (), reader: &Reader) -> Result<Self::Answer, Unanswered> {
        let (access, [commit, path, file]) =
            (self.repository.access(reader)?, [&self.commit, &self.path, &self.file].map(String::clone));
        reader.fetch(DirectoriesOf { access, commit, path, file }, None)
    }
}

/// An empty path is the root.
fn check_place(commit: &str, path: &str) -> Result<(), Problem> {
    let checked = match path {
        _ if !is_commit_id(commit) => {
            Err(format!("{:?} is not a full commit id; resolve it first", truncate(commit, 100)))
        }
        "" => Ok(()),
        _ => check_path(path),
    };
    checked.map_err(|why| Problem::new(reason::INVALID_REQUEST, why))
}
