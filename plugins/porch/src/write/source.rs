//! Reads the packages that tasks name.

use porch_kpt::Upstream;
use rehook_sdk::prelude::*;

use super::{Write, tasks::failed};
use crate::{
    api::{CONFIG_API, GitSource, REPOSITORY, REVISION, Repository, Revision, Source},
    content::{Content, join},
    listing::place_of,
    oci::Registry,
    store::{Store, connect},
};

pub struct Fetched {
    pub content: Content,
    /// Both are absent for a package from a registry.
    pub upstream: Option<Upstream>,
    git: Option<rehook_sdk::Repository>,
}

fn missing(name: &str, what: &str) -> Failure {
    Failure::permanent("SourceNotFound", format!("{name} is no {what}PackageRevision in this namespace; name one"))
}

fn from_git(git: rehook_sdk::Repository, upstream: Upstream) -> Result<Fetched> {
    let content = Content::read(&git, &upstream.commit, upstream.directory.trim_matches('/'))?;
    Ok(Fetched { content, upstream: Some(upstream), git: Some(git) })
}

impl Write<'_, '_> {
    pub fn fetch(&self, source: &Source) -> Result<Fetched> {
        match (&source.upstream_ref, &source.git) {
            (Some(named), None) => {
                let revision: Option<Revision> = self.call.get_served(REVISION, &named.name)?;
                self.served(
                    &revision
                        .filter(|it| it.spec.revision.is_some())
                        .ok_or_else(|| missing(&named.name, "published "))?,
                )
            }
            (None, Some(source)) => self.by_address(source),
            _ => Err(failed("upstreamRef needs either `upstreamRef` or `git`")),
        }
    }

    /// The files of another revision of the same package.
    pub fn sibling(&self, name: &str) -> Result<Content> {
        let source: Revision = self.call.get_served(REVISION, name)?.ok_or_else(|| missing(name, ""))?;
        if (&source.spec.key.repository, &source.spec.key.package_name)
            != (&self.key.repository, &self.key.package_name)
        {
            return Err(failed(format!("{name} is a revision of another package; use a clone task")));
        }
        Ok(self.served(&source)?.content)
    }

    /// The upstream package as it was when it was cloned, or last merged.
    pub fn original(&self, lock: &Upstream, updated: &Fetched) -> Result<Content> {
        let read = |git: &rehook_sdk::Repository| Content::read(git, &lock.commit, lock.directory.trim_matches('/'));
        if let Some((git, _)) =
            updated.git.as_ref().zip(updated.upstream.as_ref()).filter(|(_, it)| it.repo == lock.repo)
        {
            return read(git);
        }
        let all: Vec<Repository> = self.seen.list_objects(CONFIG_API, REPOSITORY, self.repository.namespace(), "")?;
        let registered = all.iter().filter_map(|it| it.spec.git.as_ref()).find(|git| git.repo == lock.repo);
        read(&connect(self.seen, &lock.repo, registered.and_then(|git| git.secret_ref.as_ref())))
    }

    fn served(&self, revision: &Revision) -> Result<Fetched> {
        let (key, gone) = (&revision.spec.key, || missing(revision.name(), ""));
        let repository: Repository =
            self.seen.get_object(&ObjectRef::new(CONFIG_API, REPOSITORY, &key.repository))?.ok_or_else(gone)?;
        if let Some(registry) = Registry::of(self.seen, &repository)? {
            let digest = place_of(&revision.metadata);
            return Ok(Fetched { content: registry.content(&key.package_name, digest)?, upstream: None, git: None });
        }
        let store = Store::open(self.seen, &repository)?;
        let package = store.package(&key.package_name)?;
        let entries = package.entries(&store.git, &store.spec.branch)?;
        let entry = entries.into_iter().find(|entry| entry.workspace == key.workspace_name).ok_or_else(gone)?;
        let reference = entry.head.map_or_else(|| store.main_ref(), |head| head.reference);
        let upstream = Upstream {
            commit: store.at(&reference).ok_or_else(gone)?.into(),
            r#ref: reference.splitn(3, '/').last().unwrap_or_default().into(),
            directory: format!("/{}", package.path),
            repo: store.spec.repo,
        };
        from_git(store.git, upstream)
    }

    fn by_address(&self, source: &GitSource) -> Result<Fetched> {
        let git = connect(self.seen, &source.repo, source.secret_ref.as_ref());
        let directory = source.directory.as_deref().unwrap_or_default().trim_matches('/');
        // As in kpt, the package's own tag comes before one of the whole repository.
        let own = join(directory, &source.r#ref);
        let r#ref = if git.refs()?.contains_key(&format!("refs/tags/{own}")) { own } else { source.r#ref.clone() };
        let commit = git.resolve(&r#ref)?;
        from_git(git, Upstream { repo: source.repo.clone(), directory: format!("/{directory}"), r#ref, commit })
    }
}
