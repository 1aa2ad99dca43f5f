//! Reads commits and trees from a local copy.

use rehook_core::{Problem, reason};
use rehook_engine::capability::Bytes;

use super::copy::LocalCopy;
use crate::git::{Authorship, Commit, Detail, Git, GitRemote, TreeEntry};

const MAX_CONTENT_MIB: u64 = 7;
const SUBMODULE: &str = "160000";

/// The local copy is fetched if it lacks the commit. The commit and the path have been checked.
impl Git {
    pub async fn history(
        &self,
        remote: &GitRemote,
        commit: &str,
        path: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Commit>, Problem> {
        let copy = self.copy_with(remote, &[commit]).await?;
        let count = format!("--max-count={}", limit.min(100_000));
        let mut log = vec!["log", "-z", "--first-parent", "--format=%H%n%P%n%an%n%ae%n%at%n%B", &count, commit, "--"];
        log.extend(path.filter(|path| !path.is_empty()));
        Ok(records(&copy.run(&log, b"").await?).filter_map(|text| commit_of(&text)).collect())
    }

    pub async fn tree(
        &self,
        remote: &GitRemote,
        commit: &str,
        path: &str,
        detail: Detail,
    ) -> Result<Vec<TreeEntry>, Problem> {
        let copy = self.copy_with(remote, &[commit]).await?;
        let mut list = vec!["ls-tree", "-r", "-l", "-z", "--full-tree", commit, "--"];
        list.extend(Some(path).filter(|path| !path.is_empty()));
        let mut entries: Vec<_> = records(&copy.run(&list, b"").await?).filter_map(|text| entry_of(&text)).collect();
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        if detail == Detail::WithContent {
            fill(&copy, path, &mut entries).await?;
        }
        Ok(entries)
    }
}

fn records(printed: &[u8]) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
    printed.split(|byte| *byte == 0).map(String::from_utf8_lossy)
}

fn commit_of(record: &str) -> Option<Commit> {
    let mut lines = record.splitn(6, '\n').map(str::to_owned);
    let (id, parents, name, email) = (lines.next()?, lines.next()?, lines.next()?, lines.next()?);
    let authorship =
        Authorship { name, email, time: lines.next()?.parse().unwrap_or_default(), message: lines.next()? };
    Some(Commit { id, parents: parents.split_whitespace().map(str::to_owned).collect(), authorship })
}

fn entry_of(record: &str) -> Option<TreeEntry> {
    let (about, path) = record.split_once('\t')?;
    let [mode, _, id, size] = about.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    Some(TreeEntry {
        path: path.into(),
        id: id.into(),
        size: size.parse().unwrap_or_default(),
        mode: mode.into(),
        content: Bytes::default(),
    })
}

async fn fill(copy: &LocalCopy, path: &str, entries: &mut [TreeEntry]) -> Result<(), Problem> {
    if entries.iter().map(|entry| entry.size).sum::<u64>() > MAX_CONTENT_MIB << 20 {
        let message = format!("the files at {path:?} come to over {MAX_CONTENT_MIB} MiB; read a smaller part");
        return Err(Problem::new(reason::LIMIT_EXCEEDED, message));
    }
    let blobs: Vec<&mut TreeEntry> = entries.iter_mut().filter(|entry| entry.mode != SUBMODULE).collect();
    let asked: String = blobs.iter().map(|entry| format!("{}\n", entry.id)).collect();
    let printed = copy.run(&["cat-file", "--batch=%(objecttype)"], asked.as_bytes()).await?;
    let mut rest = &printed[..];
    for entry in blobs {
        let found = rest.strip_prefix(b"blob\n").and_then(|body| body.split_at_checked(entry.size as usize));
        let damaged =
            || Problem::new(reason::UNAVAILABLE, format!("the local copy lacks {:?}; clear --cache-dir", entry.path));
        let (content, after) = found.ok_or_else(damaged)?;
        (entry.content, rest) = (Bytes(content.into()), after.get(1..).unwrap_or_default());
    }
    Ok(())
}
