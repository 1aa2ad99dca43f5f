//! Git repositories for a scenario.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc, time::Duration};

use super::Reads;
use crate::{
    Problem,
    host::{Answer, HostRepository},
};

/// What a git remote holds.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Remote {
    refs: BTreeMap<String, String>,
}

impl Remote {
    /// Points a ref, such as `refs/heads/main`, at a commit.
    pub fn reference(mut self, name: impl Into<String>, commit: impl Into<String>) -> Self {
        self.refs.insert(name.into(), commit.into());
        self
    }
}

/// A repository that a hook opened, and the options that it gave.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RepositoryRead {
    /// As the hook gave it.
    pub url: String,
    /// The Secret to log in with.
    pub login: Option<String>,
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

impl HostRepository for OpenRemote {
    fn log_in_with(&self, secret: &str) {
        self.reads.borrow_mut().repositories[self.index].login = Some(secret.to_owned());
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
