//! `rehook:plugin/git`, and the pushes of `rehook:plugin/output`.

use rehook_core::{
    git::{ObjectQuery, Objects, Repository, TreeEntry},
    push::{NewCommit, Push, RefUpdate},
};
use wasmtime::{Result, component::Resource};

use super::{State, reads::Answer};
use crate::abi::{git, output};

type This = Resource<Repository>;

/// An index into the result's pushes.
pub struct PushPosition(usize);

impl State {
    pub(super) fn add_push(&mut self, target: &This) -> Result<Resource<PushPosition>> {
        let Repository { url, secret, .. } = self.handles.get(target)?.clone();
        let (url, secret) = self.budget.accept((url, secret))?;
        let repository = Repository { url, secret, refresh_seconds: None };
        self.desired.pushes.push(Push { repository, commits: Vec::new(), updates: Vec::new() });
        Ok(self.handles.push(PushPosition(self.desired.pushes.len() - 1))?)
    }

    fn read_tree(
        &mut self,
        this: &This,
        commit: String,
        path: String,
        with_content: bool,
    ) -> Answer<Vec<(git::TreeEntry, Vec<u8>)>> {
        let ((commit, path), repository) = (self.budget.accept((commit, path))?, self.handles.get(this)?);
        let split = |TreeEntry { path, id, size, mode, content }| (git::TreeEntry { path, id, size, mode }, content);
        self.ask(|reader| match &*reader.git_objects(repository, ObjectQuery::Tree { commit, path, with_content })? {
            Objects::Tree(entries) => Ok(entries.iter().cloned().map(split).collect()),
            Objects::History(_) => Ok(Vec::new()),
        })
    }
}

impl git::Host for State {}

impl git::HostRepository for State {
    fn new(&mut self, url: String) -> Result<This> {
        Ok(self.handles.push(Repository { url: self.budget.accept(url)?, secret: None, refresh_seconds: None })?)
    }

    fn log_in_with(&mut self, this: This, secret: String) -> Result<()> {
        self.handles.get_mut(&this)?.secret = Some(self.budget.accept(secret)?);
        Ok(())
    }

    fn refresh_every(&mut self, this: This, seconds: u32) -> Result<()> {
        self.handles.get_mut(&this)?.refresh_seconds = Some(seconds);
        Ok(())
    }

    fn resolve(&mut self, this: This, reference: String) -> Answer<String> {
        let (reference, repository) = (self.budget.accept(reference)?, self.handles.get(&this)?);
        self.ask(|reader| reader.git_resolve(repository, &reference))
    }

    fn refs(&mut self, this: This) -> Answer<Vec<git::GitRef>> {
        let repository = self.handles.get(&this)?;
        let git_ref = |(name, commit): (&String, &String)| git::GitRef { name: name.clone(), commit: commit.clone() };
        self.ask(|reader| Ok(reader.git_refs(repository)?.iter().map(git_ref).collect()))
    }

    fn history(
        &mut self,
        this: This,
        commit: String,
        path: Option<String>,
        limit: u32,
    ) -> Answer<Vec<git::CommitInfo>> {
        let ((commit, path), repository) = (self.budget.accept((commit, path))?, self.handles.get(&this)?);
        self.ask(|reader| match &*reader.git_objects(repository, ObjectQuery::History { commit, path, limit })? {
            Objects::History(commits) => Ok(commits.iter().cloned().map(Into::into).collect()),
            Objects::Tree(_) => Ok(Vec::new()),
        })
    }

    fn tree(&mut self, this: This, commit: String, path: String) -> Answer<Vec<git::TreeEntry>> {
        Ok(self.read_tree(&this, commit, path, false)?.map(|files| files.into_iter().map(|(entry, _)| entry).collect()))
    }

    fn files(&mut self, this: This, commit: String, path: String) -> Answer<Vec<(git::TreeEntry, Vec<u8>)>> {
        self.read_tree(&this, commit, path, true)
    }

    fn drop(&mut self, this: This) -> Result<()> {
        self.release(this)
    }
}

impl output::HostPush for State {
    fn add_commit(
        &mut self,
        this: Resource<PushPosition>,
        parent: Option<String>,
        by: git::Authorship,
        changes: Vec<output::FileChange>,
    ) -> Result<String> {
        let (parent, (by, changes)) = self.budget.accept((parent, (by, changes)))?;
        let changes = changes.into_iter().map(|change| (change.path, change.content)).collect();
        Ok(self.desired.pushes[self.handles.get(&this)?.0].add_commit(NewCommit {
            parent,
            authorship: by.into(),
            changes,
        }))
    }

    fn set_ref(
        &mut self,
        this: Resource<PushPosition>,
        name: String,
        expected: Option<String>,
        target: Option<String>,
    ) -> Result<()> {
        let (name, (expected, target)) = self.budget.accept((name, (expected, target)))?;
        self.desired.pushes[self.handles.get(&this)?.0].updates.push(RefUpdate { name, expected, target });
        Ok(())
    }

    fn drop(&mut self, this: Resource<PushPosition>) -> Result<()> {
        self.release(this)
    }
}
