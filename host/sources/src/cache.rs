//! A bounded folder of content, named by digest, and of small notes about it.
//!
//! Files appear by rename and may vanish at any time, so processes can share the folder with no lock. A cache that
//! cannot be written only costs downloads.

use std::{
    fs::{self, DirBuilder, File, Permissions},
    io::{self, Read, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    path::PathBuf,
    sync::{Arc, OnceLock},
    time::SystemTime,
};

use rehook_core::Digest;
use tempfile::NamedTempFile;

use crate::blocking;

/// What the smallest file takes on disk.
const BLOCK_BYTES: u64 = 4096;

#[derive(Clone)]
pub struct Cache(Arc<Folder>);

struct Folder {
    path: PathBuf,
    max_bytes: u64,
    usable: OnceLock<bool>,
}

impl Cache {
    pub fn new(path: PathBuf, max_bytes: u64) -> Self {
        Self(Arc::new(Folder { path, max_bytes, usable: OnceLock::new() }))
    }

    /// The content, if it is there and intact.
    pub async fn content(&self, digest: &Digest) -> Option<Vec<u8>> {
        let (folder, digest) = (self.0.clone(), digest.clone());
        blocking(move || {
            let bytes = folder.read(digest.hex())?;
            let intact = Digest::of(&bytes) == digest;
            if !intact {
                tracing::warn!(%digest, "a cached file is corrupt and will be fetched again");
            }
            intact.then_some(bytes)
        })
        .await
    }

    /// Stores bytes that are known to have this digest, and hands them back.
    pub async fn keep(&self, digest: &Digest, bytes: Vec<u8>) -> Vec<u8> {
        let (folder, digest) = (self.0.clone(), digest.clone());
        blocking(move || {
            folder.write(digest.hex(), &bytes);
            bytes
        })
        .await
    }

    pub async fn note(&self, key: &str) -> Option<String> {
        let (folder, name) = (self.0.clone(), note_name(key));
        String::from_utf8(blocking(move || folder.read(&name)).await?).ok()
    }

    pub async fn set_note(&self, key: &str, text: String) {
        let (folder, name) = (self.0.clone(), note_name(key));
        blocking(move || folder.write(&name, text.as_bytes())).await;
    }
}

fn note_name(key: &str) -> String {
    format!("{}.note", Digest::of(key.as_bytes()).hex())
}

impl Folder {
    fn is_usable(&self) -> bool {
        *self.usable.get_or_init(|| self.make_private().inspect_err(|error| self.warn(error)).is_ok())
    }

    /// Notes cannot be checked as content can, so nobody else may be able to write them.
    fn make_private(&self) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.path)?;
        let own_user = tempfile::tempfile_in(&self.path)?.metadata()?.uid();
        if fs::metadata(&self.path)?.uid() != own_user {
            return Err(io::Error::other("it belongs to another user"));
        }
        fs::set_permissions(&self.path, Permissions::from_mode(0o700))
    }

    fn read(&self, name: &str) -> Option<Vec<u8>> {
        if !self.is_usable() {
            return None;
        }
        let mut file = File::open(self.path.join(name)).ok()?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        // Failing to mark the use only gets the file evicted sooner.
        file.set_modified(SystemTime::now()).ok();
        Some(bytes)
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        let needed =
            self.is_usable() && bytes.len() as u64 <= self.max_bytes && self.read(name).as_deref() != Some(bytes);
        if needed && let Err(error) = self.replace(name, bytes).and_then(|()| self.evict()) {
            self.warn(&error);
        }
    }

    fn replace(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        // Someone may have cleared the cache by removing the folder.
        self.make_private()?;
        let mut file = NamedTempFile::new_in(&self.path)?;
        file.write_all(bytes)?;
        file.as_file().set_modified(SystemTime::now())?;
        file.persist(self.path.join(name))?;
        Ok(())
    }

    /// Removes the least recently used files, which in time include those that a crash left half written.
    fn evict(&self) -> io::Result<()> {
        let describe = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len().max(BLOCK_BYTES), entry.path()))
        };
        let mut files: Vec<_> = fs::read_dir(&self.path)?.flatten().filter_map(describe).collect();
        files.sort_unstable();
        let mut total: u64 = files.iter().map(|(_, size, _)| size).sum();
        for (_, size, path) in files {
            if total <= self.max_bytes {
                break;
            }
            match fs::remove_file(path) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => total -= size,
            }
        }
        Ok(())
    }

    fn warn(&self, error: &io::Error) {
        tracing::warn!(folder = %self.path.display(), %error, "cannot cache downloads; choose another cache folder");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_least_recently_used_content_is_evicted_from_a_private_folder() {
        let dir = tempfile::tempdir().unwrap();
        let cache = Cache::new(dir.path().join("cache"), 2 * BLOCK_BYTES);
        let [a, b, c] = [b"a", b"b", b"c"].map(|bytes| Digest::of(bytes));
        cache.keep(&a, b"a".to_vec()).await;
        cache.keep(&b, b"b".to_vec()).await;
        assert!(cache.content(&a).await.is_some());
        cache.keep(&c, b"c".to_vec()).await;
        assert_eq!(cache.content(&a).await.unwrap(), b"a");
        assert_eq!(cache.content(&b).await, None);
        assert_eq!(cache.content(&c).await.unwrap(), b"c");
        assert_eq!(fs::metadata(dir.path().join("cache")).unwrap().mode() & 0o777, 0o700);
    }

    #[tokio::test]
    async fn a_folder_that_cannot_be_made_caches_nothing() {
        let file = NamedTempFile::new().unwrap();
        let cache = Cache::new(file.path().join("cache"), BLOCK_BYTES);
        assert_eq!(cache.keep(&Digest::of(b"a"), b"a".to_vec()).await, b"a");
        assert_eq!(cache.content(&Digest::of(b"a")).await, None);
    }
}
