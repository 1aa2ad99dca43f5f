//! Local bare copies of remotes, in a cache of bounded size.

use std::{
    fs::{self, DirBuilder, File},
    io,
    os::unix::fs::DirBuilderExt,
    path::{self, Path, PathBuf},
    time::SystemTime,
};

use rehook_core::{Digest, Problem, reason};
use rehook_sources::blocking;

use super::{
    Git,
    batch::{Command, Object},
    failure,
    folder::unwritable,
    process,
};
use crate::git::GitRemote;

const CACHE_BYTES: u64 = 1 << 30;

/// The hash that names a repository's objects. A copy must have the remote's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectFormat {
    Sha1,
    Sha256,
}

impl ObjectFormat {
    pub fn of<'a>(mut ids: impl Iterator<Item = &'a str>) -> Self {
        if ids.any(|id| id.len() == 64) { Self::Sha256 } else { Self::Sha1 }
    }

    fn flag(self) -> &'static str {
        match self {
            Self::Sha1 => "--object-format=sha1",
            Self::Sha256 => "--object-format=sha256",
        }
    }
}

pub struct LocalCopy {
    path: PathBuf,
    /// Tells [`evict`], in any process, that the copy is in use.
    _in_use: File,
}

impl Git {
    /// The copy of a remote, fetched if it lacks any of these commits.
    pub async fn copy_with(&self, remote: &GitRemote, commits: &[&str]) -> Result<LocalCopy, Problem> {
        self.copy_in(ObjectFormat::of(commits.iter().copied()), remote, commits).await
    }

    pub(super) async fn copy_in(
        &self,
        format: ObjectFormat,
        remote: &GitRemote,
        commits: &[&str],
    ) -> Result<LocalCopy, Problem> {
        self.prepared.get_or_try_init(|| self.prepare()).await?;
        let key = key(remote, format);
        let open = || {
            let path = self.copies.join(key.hex());
            async { blocking(move || LocalCopy::open(&path)).await.map_err(unwritable) }
        };
        let copy = open().await?;
        if self.lacks(&copy, commits).await.is_ok_and(|missing| missing.is_none()) && copy.path.join("HEAD").exists() {
            return Ok(copy);
        }
        // Waiting at the file lock would take a thread for each reader, from those that run every plugin's hooks.
        drop(copy);
        let queued = tokio::time::timeout(self.timeout, self.fetch_slots.acquire(key.to_string()));
        let _place = queued.await.map_err(|_| failure::timed_out())?;
        let copy = open().await?;
        let path = copy.path.clone();
        let _slot = blocking(move || begin_fetch(&path)).await.map_err(unwritable)?;
        copy.run(&["init", "--bare", "--quiet", "--template=", format.flag()], b"").await?;
        if self.lacks(&copy, commits).await?.is_some() {
            let fetch = [
                "fetch",
                "--quiet",
                "--prune",
                "--no-tags",
                "--no-auto-maintenance",
                "--no-write-fetch-head",
                "--update-head-ok",
                "origin",
                "+refs/heads/*:refs/heads/*",
                "+refs/tags/*:refs/tags/*",
            ];
            let path = copy.path.clone();
            self.in_session(remote, |session| async move { session.run_in(&path, &fetch).await?.1 }).await?;
            // Each later push reads every ref, which is slow while each has a file of its own.
            copy.run(&["pack-refs", "--all"], b"").await?;
            let (root, path) = (self.copies.clone(), copy.path.clone());
            blocking(move || evict(&root, &path, CACHE_BYTES)).await?;
        }
        match self.lacks(&copy, commits).await? {
            Some(commit) => Err(Problem::new(
                reason::NOT_FOUND,
                format!("no branch or tag of the repository has the commit {commit}"),
            )),
            None => Ok(copy),
        }
    }

    /// A tree may stand in for a commit.
    async fn lacks<'a>(&self, copy: &LocalCopy, commits: &[&'a str]) -> Result<Option<&'a str>, Problem> {
        let found = self.batches.read(copy, Command::Info, commits.iter().map(|id| id.to_string()).collect()).await?;
        let is_held =
            |object: &Option<Object>| object.as_ref().is_some_and(|it| it.kind == "commit" || it.kind == "tree");
        Ok(commits.iter().zip(found).find(|(_, object)| !is_held(object)).map(|(commit, _)| *commit))
    }
}

/// A copy belongs to one login and one grant, so that it shows nothing that its reader could not fetch.
fn key(remote: &GitRemote, format: ObjectFormat) -> Digest {
    let login =
        remote.login.as_ref().map(|login| (&login.secret_type, &login.data, &login.hosts, login.is_the_authors));
    Digest::of(format!("{:?}", (&remote.url, &remote.hosts, login, format)).as_bytes())
}

impl LocalCopy {
    fn open(path: &Path) -> io::Result<Self> {
        let path = path::absolute(path)?;
        loop {
            DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
            let in_use = File::open(&path)?;
            in_use.lock_shared()?;
            in_use.set_modified(SystemTime::now())?;
            // It may have been evicted while the lock was waited for.
            if path.exists() {
                return Ok(Self { path, _in_use: in_use });
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub async fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, Problem> {
        let output = process::run(local_git(&self.path)?.args(arguments), input).await?;
        let message = format!("`git {}` failed on the local copy of the repository; check --cache-dir", arguments[0]);
        if output.success { Ok(output.stdout) } else { Err(Problem::new(reason::UNAVAILABLE, message)) }
    }
}

/// Git for a copy, with no way to the network.
pub(super) fn local_git(copy: &Path) -> Result<tokio::process::Command, Problem> {
    let mut git = process::command("git", copy)?;
    git.env("GIT_DIR", copy).env("GIT_ALLOW_PROTOCOL", "");
    git.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_LITERAL_PATHSPECS", "1").env("GIT_NO_REPLACE_OBJECTS", "1");
    Ok(git)
}

/// Waits until no other fetch runs on the copy, and removes the locks of one that was killed.
fn begin_fetch(copy: &Path) -> io::Result<File> {
    let turn = File::create(copy.join("fetching"))?;
    turn.lock()?;
    for (path, _) in files_in(copy).iter().filter(|(path, _)| path.extension().is_some_and(|it| it == "lock")) {
        fs::remove_file(path)?;
    }
    Ok(turn)
}

fn files_in(folder: &Path) -> Vec<(PathBuf, u64)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let files = entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?)));
    files.flat_map(|(path, about)| if about.is_dir() { files_in(&path) } else { vec![(path, about.len())] }).collect()
}

/// Removes idle copies, least recently used first, until all fit. One that is too large by itself is refused.
fn evict(root: &Path, fetched: &Path, limit: u64) -> Result<(), Problem> {
    let size = |folder: &Path| files_in(folder).iter().map(|(_, bytes)| bytes).sum::<u64>();
    if size(fetched) > limit {
        fs::remove_dir_all(fetched).ok();
        let message = format!("the repository is larger than the git cache's {} MiB; use a smaller one", limit >> 20);
        return Err(Problem::new(reason::LIMIT_EXCEEDED, message));
    }
    let entries = fs::read_dir(root).into_iter().flatten().flatten();
    let mut copies: Vec<_> = entries
        .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, size(&entry.path()), entry.path())))
        .collect();
    copies.sort();
    let mut total: u64 = copies.iter().map(|(_, bytes, _)| bytes).sum();
    for (_, bytes, path) in copies {
        let idle = File::open(&path).ok().filter(|folder| total > limit && folder.try_lock().is_ok());
        if idle.is_some() && fs::remove_dir_all(path).is_ok() {
            total -= bytes;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn idle_copies_are_evicted_and_one_that_cannot_fit_is_refused() {
        let root = tempfile::tempdir().unwrap();
        let [idle, busy, fetched] = ["idle", "busy", "fetched"].map(|name| {
            let copy = LocalCopy::open(&root.path().join(name)).unwrap();
            fs::write(copy.path.join("pack"), [0; 10]).unwrap();
            copy
        });
        // Closing is not enough while another test's child process holds an inherited copy of the descriptor.
        idle._in_use.unlock().unwrap();
        evict(root.path(), &fetched.path, 30).unwrap();
        assert!(idle.path.exists());
        evict(root.path(), &fetched.path, 10).unwrap();
        assert_eq!([&idle, &busy, &fetched].map(|copy| copy.path.exists()), [false, true, true]);
        assert_eq!(evict(root.path(), &fetched.path, 9).unwrap_err().reason, reason::LIMIT_EXCEEDED);
    }
}
