//! The cluster's private folder, which outlives neither its owner nor its servers.

use std::{
    env,
    fs::{self, File, Permissions},
    io::{self, PipeWriter},
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use anyhow::{Context, Result};

const PREFIX: &str = "rehook-cluster-";
const OWNER_LOCK: &str = "owner.lock";

pub struct Folder {
    path: PathBuf,
    // Dropped in this order: the janitor acts once the last copy of the lease is closed.
    lease: PipeWriter,
    _janitor: Janitor,
    _owner_lock: File,
}

/// A shell that removes the folder. Being another process, it does so even if this one is killed.
struct Janitor(Child);

impl Drop for Janitor {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

impl Folder {
    pub fn create() -> Result<Self> {
        let parent = env::temp_dir();
        Self::create_in(&parent).with_context(|| format!("cannot make a folder in {}; set TMPDIR", parent.display()))
    }

    fn create_in(parent: &Path) -> Result<Self> {
        sweep(parent)?;
        let folder =
            tempfile::Builder::new().prefix(PREFIX).permissions(Permissions::from_mode(0o700)).tempdir_in(parent)?;

        // Locked before it gets its name, or another process could sweep the folder in between.
        let owner_lock = tempfile::NamedTempFile::new_in(&folder)?;
        owner_lock.as_file().lock()?;
        let owner_lock = owner_lock.persist(folder.path().join(OWNER_LOCK))?;

        let (released, lease) = io::pipe()?;
        let janitor = Command::new("/bin/sh")
            .args(["-c", r#"read -r line; rm -rf -- "$1""#, "janitor"])
            .arg(folder.path())
            .process_group(0)
            .stdin(released)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self { path: folder.keep(), lease, _janitor: Janitor(janitor), _owner_lock: owner_lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A stdin for a server, which keeps the folder until that server has stopped writing to it.
    pub fn lease(&self) -> io::Result<Stdio> {
        Ok(self.lease.try_clone()?.into())
    }
}

/// Removes folders whose janitor died with their owner, as in a power cut.
fn sweep(parent: &Path) -> io::Result<()> {
    for entry in fs::read_dir(parent)?.flatten() {
        let is_abandoned = entry.file_name().to_string_lossy().starts_with(PREFIX)
            && File::open(entry.path().join(OWNER_LOCK)).is_ok_and(|lock| lock.try_lock().is_ok());
        if is_abandoned {
            // Someone else may be removing it too.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sweeps_only_abandoned_clusters() {
        let parent = tempfile::tempdir().unwrap();
        let live = Folder::create_in(parent.path()).unwrap();
        let [abandoned, unrelated] = ["rehook-cluster-old", "other"].map(|name| {
            let folder = parent.path().join(name);
            fs::create_dir(&folder).unwrap();
            fs::write(folder.join(OWNER_LOCK), "").unwrap();
            folder
        });

        let next = Folder::create_in(parent.path()).unwrap().path().to_owned();

        assert!(!abandoned.exists());
        assert!(!next.exists(), "a dropped folder is gone");
        assert!(unrelated.exists());
        assert!(live.path().exists());
    }
}
