//! `rehook:plugin/git`, and the pushes of `rehook:plugin/output`.

use rehook_sandbox::{
    Answer, EffectPosition, State,
    abi::{git as abi, output},
};
use wasmtime::{
    Result,
    component::{Linker, Resource},
};

use super::{
    Authorship, Commit, Detail, Directories, History, ListRefs, NewCommit, Push, RefUpdate, Repository, Resolve, Tree,
    TreeEntry,
};
use crate::binding::{HasImports, Imports};

/// With the version in `wit/`.
const OUTPUT: &str = "rehook:plugin/output@0.1.0";

type This = Resource<abi::Repository>;
type PushHandle = Resource<EffectPosition>;

pub fn link(linker: &mut Linker<State>) -> Result<()> {
    abi::add_to_linker::<_, HasImports>(linker, |state| Imports(state))?;
    let mut output = linker.instance(OUTPUT)?;
    output.func_wrap("[method]desired.push", |mut store, (_, target): (Resource<output::Desired>, This)| {
        Ok((Imports(store.data_mut()).start_push(&target)?,))
    })?;
    output.func_wrap("[method]push.add-commit", |mut store, (push, parent, by, changes)| {
        Ok((Imports(store.data_mut()).add_commit(push, parent, by, changes)?,))
    })?;
    output.func_wrap("[method]push.set-ref", |mut store, (push, name, expected, target)| {
        Imports(store.data_mut()).set_ref(push, RefUpdate { name, expected, target })
    })
}

impl Imports<'_> {
    fn repository(&mut self, this: &This) -> Result<&mut Repository> {
        self.0.handle(this)
    }

    fn read_tree(
        &mut self,
        this: &This,
        commit: String,
        path: String,
        detail: Detail,
    ) -> Answer<Vec<(abi::TreeEntry, Vec<u8>)>> {
        let ((commit, path), repository) = (self.0.accept((commit, path))?, self.repository(this)?.clone());
        let split =
            |TreeEntry { path, id, size, mode, content }| (abi::TreeEntry { path, id, size, mode }, content.0.to_vec());
        Ok(self.0.read(&Tree { repository, commit, path, detail })?.map(|all| all.iter().cloned().map(split).collect()))
    }

    fn start_push(&mut self, target: &This) -> Result<PushHandle> {
        let Repository { url, secret, .. } = self.repository(target)?.clone();
        let (url, secret) = self.0.accept((url, secret))?;
        let repository = Repository { url, secret, refresh_seconds: None };
        self.0.add_effect(Push { repository, commits: Vec::new(), updates: Vec::new() })
    }

    fn add_commit(
        &mut self,
        push: PushHandle,
        parent: Option<String>,
        by: abi::Authorship,
        changes: Vec<output::FileChange>,
    ) -> Result<String> {
        let ((parent, name), (email, message)) = self.0.accept(((parent, by.name), (by.email, by.message)))?;
        let mut accept = |output::FileChange { path, content }| -> Result<_> {
            Ok((self.0.accept((path, content.as_deref()))?.0, content))
        };
        let changes = changes.into_iter().map(&mut accept).collect::<Result<_>>()?;
        let authorship = Authorship { name, email, time: by.time, message };
        Ok(self.0.effect::<Push>(&push)?.add_commit(NewCommit { parent, authorship, changes }))
    }

    fn set_ref(&mut self, push: PushHandle, RefUpdate { name, expected, target }: RefUpdate) -> Result<()> {
        let (name, (expected, target)) = self.0.accept((name, (expected, target)))?;
        self.0.effect::<Push>(&push).map(|push| push.updates.push(RefUpdate { name, expected, target }))
    }
}

impl abi::Host for Imports<'_> {}

impl abi::HostRepository for Imports<'_> {
    fn new(&mut self, url: String) -> Result<This> {
        let repository = Repository { url: self.0.accept(url)?, ..Repository::default() };
        self.0.new_handle(repository)
    }

    fn log_in_with(&mut self, this: This, secret: String) -> Result<()> {
        let secret = self.0.accept(secret)?;
        self.repository(&this).map(|repository| repository.secret = Some(secret))
    }

    fn refresh_every(&mut self, this: This, seconds: u32) -> Result<()> {
        self.repository(&this).map(|repository| repository.refresh_seconds = Some(seconds))
    }

    fn resolve(&mut self, this: This, reference: String) -> Answer<String> {
        let (reference, repository) = (self.0.accept(reference)?, self.repository(&this)?.clone());
        self.0.read(&Resolve { repository, reference })
    }

    fn refs(&mut self, this: This) -> Answer<Vec<abi::GitRef>> {
        let repository = self.repository(&this)?.clone();
        let git_ref = |(name, commit): (&String, &String)| abi::GitRef { name: name.clone(), commit: commit.clone() };
        Ok(self.0.read(&ListRefs { repository })?.map(|refs| refs.iter().map(git_ref).collect()))
    }

    fn history(
        &mut self,
        this: This,
        commit: String,
        path: Option<String>,
        limit: u32,
    ) -> Answer<Vec<abi::CommitInfo>> {
        let ((commit, path), repository) = (self.0.accept((commit, path))?, self.repository(&this)?.clone());
        let info = |Commit { id, parents, authorship: Authorship { name, email, time, message } }| abi::CommitInfo {
            id,
            parents,
            authorship: abi::Authorship { name, email, time, message },
        };
        Ok(self
            .0
            .read(&History { repository, commit, path, limit })?
            .map(|all| all.iter().cloned().map(info).collect()))
    }

    fn tree(&mut self, this: This, commit: String, path: String) -> Answer<Vec<abi::TreeEntry>> {
        let files = self.read_tree(&this, commit, path, Detail::Listing)?;
        Ok(files.map(|files| files.into_iter().map(|(entry, _)| entry).collect()))
    }

    fn files(&mut self, this: This, commit: String, path: String) -> Answer<Vec<(abi::TreeEntry, Vec<u8>)>> {
        self.read_tree(&this, commit, path, Detail::WithContent)
    }

    fn directories_with(
        &mut self,
        this: This,
        commit: String,
        path: String,
        file: String,
    ) -> Answer<Vec<abi::TreeEntry>> {
        let ((commit, (path, file)), repository) =
            (self.0.accept((commit, (path, file)))?, self.repository(&this)?.clone());
        let entry = |TreeEntry { path, id, size, mode, .. }| abi::TreeEntry { path, id, size, mode };
        Ok(self
            .0
            .read(&Directories { repository, commit, path, file })?
            .map(|all| all.iter().cloned().map(entry).collect()))
    }

    fn drop(&mut self, this: This) -> Result<()> {
        self.0.drop_handle::<Repository, _>(this)
    }
}
