//! Git repositories for a scenario.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    time::Duration,
};

use super::Reads;
use crate::{
    Commit, Problem, Push, TreeEntry,
    host::{Answer, HostRepository},
    short_hash,
};

/// What a git remote holds.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Remote {
    refs: BTreeMap<String, String>,
    commits: BTreeMap<String, (Commit, Files)>,
}

type Files = BTreeMap<String, Vec<u8>>;

fn is_within(path: &str, root: &str) -> bool {
    root.is_empty() || path.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Each directory that has a file, with all that is below it.
fn directories(files: &Files) -> impl Iterator<Item = (TreeEntry, Files)> {
    let paths: BTreeSet<&str> = files.keys().filter_map(|path| Some(path.rsplit_once('/')?.0)).collect();
    paths.into_iter().map(|path| {
        let inside = |(name, content): (&String, &Vec<u8>)| {
            Some((name.strip_prefix(path)?.strip_prefix('/')?.into(), content.clone()))
        };
        let files: Files = files.iter().filter_map(inside).collect();
        let id = format!("{:0>40}", short_hash(&files));
        (TreeEntry { path: path.into(), id, size: 0, mode: "040000".into() }, files)
    })
}

impl Remote {
    /// Points a ref, such as `refs/heads/main`, at a commit.
    pub fn reference(mut self, name: impl Into<String>, commit: impl Into<String>) -> Self {
        self.refs.insert(name.into(), commit.into());
        self
    }

    /// The remote after a push that a hook returned, so that the next scenario can start from it.
    ///
    /// # Panics
    ///
    /// If a ref is not as the push expects.
    #[track_caller]
    pub fn pushed(mut self, push: &Push) -> Self {
        let mut ids = BTreeMap::<String, String>::new();
        let id_of = |ids: &BTreeMap<String, String>, name: &String| ids.get(name).unwrap_or(name).clone();
        for (index, new) in push.commits.iter().enumerate() {
            let parents: Vec<String> = new.parent.iter().map(|name| id_of(&ids, name)).collect();
            let mut files =
                parents.first().and_then(|id| self.commits.get(id)).map(|(_, files)| files.clone()).unwrap_or_default();
            for (path, content) in &new.changes {
                files.retain(|existing, _| !is_within(existing, path));
                files.extend(content.clone().map(|content| (path.clone(), content)));
            }
            let id = format!("{:0>40}", short_hash(&format!("{parents:?}{new:?}")));
            ids.insert(Push::stand_in(index), id.clone());
            self.commits.insert(id.clone(), (Commit { id, parents, authorship: new.authorship.clone() }, files));
        }
        for update in &push.updates {
            assert_eq!(self.refs.remove(&update.name), update.expected, "{} is not as expected", update.name);
            self.refs.extend(update.target.as_ref().map(|name| (update.name.clone(), id_of(&ids, name))));
        }
        self
    }

    /// Each full ref name, with its commit.
    pub fn refs(&self) -> &BTreeMap<String, String> {
        &self.refs
    }
}

/// A repository that a hook opened, and the options that it gave.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RepositoryRead {
    /// As the hook gave it.
    pub url: String,
    /// The Secret to log in with.
    pub secret: Option<String>,
    /// How often it is to be polled.
    pub refresh_every: Option<Duration>,
}

pub(super) struct OpenRemote {
    remote: Answer<Remote>,
    reads: Rc<RefCell<Reads>>,
    index: usize,
}

impl OpenRemote {
    pub fn new(remotes: &BTreeMap<String, Answer<Remote>>, url: &str, reads: &Rc<RefCell<Reads>>) -> Self {
        let missing = || Err(Problem::new("NotFound", format!("the scenario has no repository {url}")));
        let opened = &mut reads.borrow_mut().repositories;
        opened.push(RepositoryRead { url: url.to_owned(), ..RepositoryRead::default() });
        Self {
            remote: remotes.get(url).cloned().unwrap_or_else(missing),
            reads: reads.clone(),
            index: opened.len() - 1,
        }
    }
}

impl OpenRemote {
    fn commit(&self, id: &str) -> Answer<&(Commit, Files)> {
        let found = self.remote.as_ref().map_err(Problem::clone)?.commits.get(id);
        found.ok_or_else(|| Problem::new("NotFound", format!("the repository has no commit {id}")))
    }
}

impl HostRepository for OpenRemote {
    fn refs(&self) -> Answer<BTreeMap<String, String>> {
        self.remote.clone().map(|remote| remote.refs)
    }

    fn history(&self, commit: &str, path: Option<&str>, limit: u32) -> Answer<Vec<Commit>> {
        let (mut found, mut next) = (Vec::new(), Some(commit.to_owned()));
        while let Some(id) = next.filter(|_| found.len() < limit as usize) {
            let (commit, _) = self.commit(&id)?;
            next = commit.parents.first().cloned();
            let before = |path| next.as_ref().map_or(Ok(Vec::new()), |parent| self.tree(parent, path));
            if path.is_none_or(|path| self.tree(&id, path) != before(path)) {
                found.push(commit.clone());
            }
        }
        Ok(found)
    }

    fn tree(&self, commit: &str, path: &str) -> Answer<Vec<TreeEntry>> {
        Ok(self.files(commit, path)?.into_iter().map(|(entry, _)| entry).collect())
    }

    fn files(&self, commit: &str, root: &str) -> Answer<Vec<(TreeEntry, Vec<u8>)>> {
        let file = |(path, content): (&String, &Vec<u8>)| {
            let (id, size) = (format!("{:0>40}", short_hash(content)), content.len() as u64);
            (TreeEntry { path: path.clone(), id, size, mode: "100644".into() }, content.clone())
        };
        let commits = &self.remote.as_ref().map_err(Problem::clone)?.commits;
        let mut trees = commits.values().flat_map(|(_, files)| directories(files));
        let files = match self.commit(commit) {
            Ok((_, files)) => files.clone(),
            Err(missing) => trees.find(|(entry, _)| entry.id == commit).ok_or(missing)?.1,
        };
        Ok(files.iter().filter(|(path, _)| is_within(path, root)).map(file).collect())
    }

    fn directories_with(&self, commit: &str, root: &str, file: &str) -> Answer<Vec<TreeEntry>> {
        let is_wanted = |(entry, files): &(TreeEntry, Files)| {
            entry.path != root && is_within(&entry.path, root) && files.contains_key(file)
        };
        Ok(directories(&self.commit(commit)?.1).filter(is_wanted).map(|(entry, _)| entry).collect())
    }

    fn log_in_with(&self, secret: &str) {
        self.reads.borrow_mut().repositories[self.index].secret = Some(secret.to_owned());
    }

    fn refresh_every(&self, seconds: u32) {
        self.reads.borrow_mut().repositories[self.index].refresh_every = Some(Duration::from_secs(seconds.into()));
    }

    fn resolve(&self, reference: &str) -> Answer<String> {
        if matches!(reference.len(), 40 | 64) && reference.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(reference.to_lowercase());
        }
        let refs = &self.remote.as_ref().map_err(Problem::clone)?.refs;
        let found =
            ["refs/heads/", "refs/tags/", ""].iter().find_map(|prefix| refs.get(&format!("{prefix}{reference}")));
        found
            .cloned()
            .ok_or_else(|| Problem::new("NotFound", format!("the repository has no branch or tag {reference:?}")))
    }
}
