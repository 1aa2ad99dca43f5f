//! Reads commits and trees from a local copy.

use rehook_core::{Problem, reason};
use rehook_engine::capability::Bytes;

use super::{
    batch::{Command, Object},
    copy::LocalCopy,
    process::{MAX_OUTPUT_MIB, too_large},
};
use crate::git::{Authorship, Commit, Detail, Git, GitRemote, TreeEntry};

const MAX_CONTENT_MIB: u64 = 7;
const SUBMODULE: &str = "160000";
const DIRECTORY: &str = "040000";
/// What an entry counts for, besides its path.
const ENTRY_BYTES: usize = 64;

/// The local copy is fetched if it lacks the commit. The commit and the path have been checked.
impl Git {
    pub async fn history(
        &self,
        remote: &GitRemote,
        commit: &str,
        path: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Commit>, Problem> {
        let (copy, path) = (self.copy_with(remote, &[commit]).await?, path.filter(|path| !path.is_empty()));
        let mut ids = vec![commit.to_lowercase()];
        if path.is_some() || limit != 1 {
            let count = format!("--max-count={}", limit.min(100_000));
            let list: Vec<&str> =
                ["rev-list", "--first-parent", &count, commit, "--"].into_iter().chain(path).collect();
            ids = String::from_utf8_lossy(&copy.run(&list, b"").await?).lines().map(str::to_owned).collect();
        }
        let objects = self.contents(&copy, ids.clone()).await?;
        Ok(ids.into_iter().zip(objects).filter_map(|(id, object)| commit_of(id, &object)).collect())
    }

    pub async fn tree(
        &self,
        remote: &GitRemote,
        commit: &str,
        path: &str,
        detail: Detail,
    ) -> Result<Vec<TreeEntry>, Problem> {
        let copy = self.copy_with(remote, &[commit]).await?;
        let mut entries = self.walk(&copy, commit, path).await?;
        entries.retain(|entry| entry.mode != DIRECTORY);
        let mut blobs: Vec<&mut TreeEntry> = entries.iter_mut().filter(|entry| entry.mode != SUBMODULE).collect();
        let ids: Vec<String> = blobs.iter().map(|entry| entry.id.clone()).collect();
        for (entry, object) in blobs.iter_mut().zip(self.batches.read(&copy, Command::Info, ids.clone()).await?) {
            entry.size = object.ok_or_else(damaged)?.size;
        }
        if detail == Detail::WithContent {
            if blobs.iter().map(|entry| entry.size).sum::<u64>() > MAX_CONTENT_MIB << 20 {
                let message = format!("the files at {path:?} come to over {MAX_CONTENT_MIB} MiB; read a smaller part");
                return Err(Problem::new(reason::LIMIT_EXCEEDED, message));
            }
            for (entry, object) in blobs.into_iter().zip(self.contents(&copy, ids).await?) {
                entry.content = Bytes(object.content.into());
            }
        }
        Ok(entries)
    }

    pub async fn directories_with(
        &self,
        remote: &GitRemote,
        commit: &str,
        path: &str,
        file: &str,
    ) -> Result<Vec<TreeEntry>, Problem> {
        let entries = self.walk(&self.copy_with(remote, &[commit]).await?, commit, path).await?;
        let holds_it = |directory: &&TreeEntry| {
            let wanted = format!("{}/{file}", directory.path);
            entries.binary_search_by(|entry| entry.path.cmp(&wanted)).is_ok_and(|at| entries[at].mode != DIRECTORY)
        };
        Ok(entries
            .iter()
            .filter(|entry| entry.mode == DIRECTORY && entry.path != path)
            .filter(holds_it)
            .cloned()
            .collect())
    }

    /// Everything at or below a path, directories too, by path and with no size.
    async fn walk(&self, copy: &LocalCopy, commit: &str, path: &str) -> Result<Vec<TreeEntry>, Problem> {
        let is_within = |inner: &str, outer: &str| {
            inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let (mut found, mut room) = (Vec::new(), MAX_OUTPUT_MIB << 20);
        let mut level = vec![(String::new(), format!("{commit}^{{tree}}"))];
        while !level.is_empty() {
            let (prefixes, ids): (Vec<_>, Vec<_>) = level.drain(..).unzip();
            for (prefix, tree) in prefixes.iter().zip(self.contents(copy, ids).await?) {
                for (mode, name, id) in entries_of(&tree.content, commit.len() / 2) {
                    let place = format!("{prefix}{}", String::from_utf8_lossy(name));
                    let is_wanted = path.is_empty() || is_within(&place, path);
                    if !is_wanted && !is_within(path, &place) {
                        continue;
                    }
                    room = room.checked_sub(ENTRY_BYTES + place.len()).ok_or_else(too_large)?;
                    let (id, mode) = (hex::encode(id), format!("{:0>6}", String::from_utf8_lossy(mode)));
                    level.extend((mode == DIRECTORY).then(|| (format!("{place}/"), id.clone())));
                    found.extend(is_wanted.then(|| TreeEntry {
                        path: place,
                        id,
                        size: 0,
                        mode,
                        content: Bytes::default(),
                    }));
                }
            }
        }
        found.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(found)
    }

    async fn contents(&self, copy: &LocalCopy, ids: Vec<String>) -> Result<Vec<Object>, Problem> {
        self.batches.read(copy, Command::Contents, ids).await?.into_iter().map(|it| it.ok_or_else(damaged)).collect()
    }
}

fn damaged() -> Problem {
    Problem::new(reason::UNAVAILABLE, "the local copy of the repository lacks an object; clear --cache-dir")
}

/// The mode, the name and the id of each entry of a tree object.
fn entries_of(mut rest: &[u8], id_bytes: usize) -> impl Iterator<Item = (&[u8], &[u8], &[u8])> {
    std::iter::from_fn(move || {
        let (about, after) = rest.split_at(rest.iter().position(|byte| *byte == 0)?);
        let (mode, name) = about.split_at(about.iter().position(|byte| *byte == b' ')?);
        let id;
        (id, rest) = after[1..].split_at_checked(id_bytes)?;
        Some((mode, &name[1..], id))
    })
}

fn commit_of(id: String, object: &Object) -> Option<Commit> {
    let text = String::from_utf8_lossy(&object.content);
    let (headers, message) = text.split_once("\n\n").unwrap_or((&text, ""));
    let header = |name: &'static str| headers.lines().filter_map(move |line| line.strip_prefix(name));
    let (name, rest) = header("author ").next().filter(|_| object.kind == "commit")?.split_once('<')?;
    let (email, time) = rest.split_once('>')?;
    let time = time.split_whitespace().next().and_then(|time| time.parse().ok()).unwrap_or_default();
    let authorship = Authorship { name: name.trim().into(), email: email.into(), time, message: message.into() };
    Some(Commit { id, parents: header("parent ").map(str::to_owned).collect(), authorship })
}
