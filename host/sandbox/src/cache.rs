//! Compiled code on disk. It is native code, so it is trusted only from a folder that nobody else can write.
//!
//! An entry is the code, then a checksum of its name and the code. Any failure here costs only a compile.

use std::{
    fs::{self, DirBuilder, File, Metadata},
    io::{self, Read, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
    time::SystemTime,
};

use rehook_core::Digest;
use sha2::{Digest as _, Sha256};

use crate::code::Code;

const MAX_BYTES: u64 = 1 << 30;
const PIECE_BYTES: usize = 32 << 10;
const SUFFIX: &str = ".compiled";

pub struct Cache {
    folder: PathBuf,
    compatibility: u64,
    max_bytes: u64,
}

impl Cache {
    pub fn open(folder: &Path, compatibility: u64) -> io::Result<Self> {
        let cache = Self { folder: folder.to_owned(), compatibility, max_bytes: MAX_BYTES };
        cache.ensure_folder()?;
        Ok(cache)
    }

    pub fn read(&self, digest: &Digest) -> Option<Code> {
        let name = self.name(digest);
        // SAFETY: only the worker's output is cached, and the entry's owner and checksum are checked.
        let code = unsafe { Code::new(self.nameless_file().ok(), |to| self.copy_checked(&name, to)) };
        code.inspect_err(|error| {
            if error.kind() != io::ErrorKind::NotFound {
                tracing::warn!("ignoring {}: {error}", self.folder.join(&name).display());
            }
        })
        .ok()
    }

    pub fn nameless_file(&self) -> io::Result<File> {
        tempfile::tempfile_in(&self.folder)
    }

    pub fn write(&self, digest: &Digest, code: &[u8]) -> io::Result<()> {
        self.ensure_folder()?;
        let name = self.name(digest);
        // With this suffix, a file that a crash leaves behind is evicted like any entry.
        let mut file = tempfile::Builder::new().suffix(SUFFIX).tempfile_in(&self.folder)?;
        file.write_all(code)?;
        file.write_all(&checksum(&name).chain_update(code).finalize())?;
        file.persist(self.folder.join(name))?.set_modified(SystemTime::now())?;
        self.evict()
    }

    fn name(&self, digest: &Digest) -> String {
        format!("{}-{:016x}{SUFFIX}", digest.hex(), self.compatibility)
    }

    fn ensure_folder(&self) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        ensure_private(&fs::metadata(&self.folder)?)
    }

    /// In pieces, since a large module's code would otherwise set the host's peak memory.
    fn copy_checked(&self, name: &str, to: &mut dyn Write) -> io::Result<()> {
        let mut file = File::open(self.folder.join(name))?;
        let metadata = file.metadata()?;
        ensure_private(&metadata)?;
        let (mut checksum, mut recorded, mut piece) = (checksum(name), [0; 32], vec![0; PIECE_BYTES]);
        let size = (metadata.len() as usize).saturating_sub(recorded.len());
        for start in (0..size).step_by(PIECE_BYTES) {
            let piece = &mut piece[..PIECE_BYTES.min(size - start)];
            file.read_exact(piece)?;
            checksum.update(&piece);
            to.write_all(piece)?;
        }
        if file.read_exact(&mut recorded).is_err() || recorded != checksum.finalize()[..] {
            return Err(io::Error::other("it is damaged"));
        }
        // Marks it as used. A read-only cache still serves.
        file.set_modified(SystemTime::now()).ok();
        Ok(())
    }

    /// Removes the least recently used entries. Another process may be doing the same, so files can vanish.
    fn evict(&self) -> io::Result<()> {
        let mut entries: Vec<_> = fs::read_dir(&self.folder)?
            .flatten()
            .filter(|entry| entry.file_name().to_string_lossy().ends_with(SUFFIX))
            .filter_map(|entry| {
                let metadata = entry.metadata().ok()?;
                Some((metadata.modified().ok()?, metadata.len(), entry.path()))
            })
            .collect();
        entries.sort();
        let mut total = 0;
        for (_, bytes, path) in entries.into_iter().rev() {
            total += bytes;
            if total > self.max_bytes {
                fs::remove_file(path).ok();
            }
        }
        Ok(())
    }
}

fn ensure_private(metadata: &Metadata) -> io::Result<()> {
    // SAFETY: `geteuid` has no preconditions.
    if metadata.uid() != unsafe { libc::geteuid() } || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other("other users can write to it; make it your own, with no write access for others"));
    }
    Ok(())
}

fn checksum(name: &str) -> Sha256 {
    Sha256::new().chain_update(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_entry_goes_and_strangers_stay() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("cache");
        let cache = Cache { max_bytes: 300, ..Cache::open(&folder, 1).unwrap() };
        fs::write(folder.join("notes"), [0; 1000]).unwrap();
        let [first, second, third] = [b"1", b"2", b"3"].map(|wasm| Digest::of(wasm));
        cache.write(&first, &[1; 100]).unwrap();
        cache.write(&second, &[2; 100]).unwrap();
        cache.read(&first).unwrap();
        cache.write(&third, &[3; 100]).unwrap();

        assert_eq!([first, second, third].map(|digest| cache.read(&digest).is_some()), [true, false, true]);
        assert!(folder.join("notes").exists());
    }

    #[test]
    fn an_entry_is_refused_under_another_name() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::open(&root.path().join("cache"), 1).unwrap();
        let [real, other] = [b"1", b"2"].map(|wasm| Digest::of(wasm));
        cache.write(&real, b"code").unwrap();
        fs::rename(cache.folder.join(cache.name(&real)), cache.folder.join(cache.name(&other))).unwrap();
        assert!(cache.read(&other).is_none());
    }
}
