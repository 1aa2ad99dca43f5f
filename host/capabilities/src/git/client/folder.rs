//! The private folder of one session, which holds its keys and settings.

use std::{
    fs::{self, File, Permissions},
    io::{self, Write},
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::{self, Path, PathBuf},
    time::Duration,
};

use rehook_core::{Problem, reason};
use tempfile::TempDir;

/// Longer than it takes to lock a new folder.
const GRACE: Duration = Duration::from_secs(10);

/// Removed when dropped.
pub struct Folder {
    dir: TempDir,
    /// Tells [`sweep`], in any process, that the folder is in use.
    _lock: File,
}

impl Folder {
    pub fn new(root: &Path) -> Result<Self, Problem> {
        let create = || {
            fs::create_dir_all(root)?;
            let private = Permissions::from_mode(0o700);
            let dir = tempfile::Builder::new().permissions(private).tempdir_in(path::absolute(root)?)?;
            let lock = File::open(dir.path())?;
            // Where there are no locks, `sweep` gets none either.
            lock.lock_shared().ok();
            Ok(Self { dir, _lock: lock })
        };
        create().map_err(unwritable)
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    pub fn write(&self, name: &str, content: &[u8]) -> Result<PathBuf, Problem> {
        let path = self.path().join(name);
        let file = File::options().write(true).create_new(true).mode(0o600).open(&path);
        file.and_then(|mut file| file.write_all(content)).map_err(unwritable)?;
        Ok(path)
    }
}

/// Removes the folders that a killed process left.
pub fn sweep(root: &Path) {
    for path in fs::read_dir(root).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let Ok(folder) = File::open(&path) else { continue };
        let age = folder.metadata().and_then(|it| it.modified()).ok().and_then(|time| time.elapsed().ok());
        if age > Some(GRACE) && folder.try_lock().is_ok() {
            fs::remove_dir_all(path).ok();
        }
    }
}

/// Gives only the error's kind, since its text has the folder's random name.
pub fn unwritable(error: io::Error) -> Problem {
    let message = format!("cannot write git's working files: {}; check --cache-dir", error.kind());
    Problem::new(reason::UNAVAILABLE, message)
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn files_are_private_and_only_abandoned_folders_are_swept() {
        let root = tempfile::tempdir().unwrap();
        let live = Folder::new(root.path()).unwrap();
        let key = live.write("key", b"k").unwrap();
        let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!((mode(live.path()), mode(&key)), (0o700, 0o600));

        let abandoned = root.path().join("abandoned");
        fs::create_dir(&abandoned).unwrap();
        for folder in [live.path(), &abandoned] {
            File::open(folder).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        sweep(root.path());
        assert!(key.exists() && !abandoned.exists());
    }
}
