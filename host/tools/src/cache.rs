//! Folders that are installed once, whoever asks and whatever was interrupted.

use std::{
    ffi::OsStr,
    fs::{self, File, TryLockError},
    path::PathBuf,
    process::Command,
    time::Instant,
};

use anyhow::{Context, Result};

/// Written last. A conda folder cannot be moved, so a rename cannot mark the end of an install.
const COMPLETE: &str = ".complete";

pub struct Cache {
    root: PathBuf,
}

/// The sole right to fill one folder, which does not exist yet.
pub struct Slot {
    pub folder: PathBuf,
    lock: File,
}

impl Slot {
    /// The command inherits the lock, so that it still excludes other installers if this process is killed.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Result<Command> {
        let mut command = Command::new(program);
        command.stdin(self.lock.try_clone()?);
        Ok(command)
    }
}

impl Cache {
    pub fn new(root: PathBuf) -> Self {
        Self { root }
    }

    pub fn get(&self, name: &str) -> Option<PathBuf> {
        Some(self.root.join(name)).filter(|folder| folder.join(COMPLETE).exists())
    }

    pub fn get_or_install(&self, name: &str, source: &str, fill: impl FnOnce(&Slot) -> Result<()>) -> Result<PathBuf> {
        if let Some(folder) = self.get(name) {
            return Ok(folder);
        }
        let lock = self
            .lock(name)
            .with_context(|| format!("cannot write to {}; set REHOOK_CACHE_DIR", self.root.display()))?;
        if let Some(folder) = self.get(name) {
            return Ok(folder);
        }
        let slot = Slot { folder: self.root.join(name), lock };
        if slot.folder.exists() {
            fs::remove_dir_all(&slot.folder)
                .with_context(|| format!("cannot remove the unfinished install {}", slot.folder.display()))?;
        }
        eprintln!("Installing {name} from {source}");
        let started = Instant::now();
        fill(&slot)?;
        File::create(slot.folder.join(COMPLETE))?;
        eprintln!("Installed {} in {:.0?}", slot.folder.display(), started.elapsed());
        Ok(slot.folder)
    }

    fn lock(&self, name: &str) -> Result<File> {
        fs::create_dir_all(&self.root)?;
        let path = self.root.join(format!("{name}.lock"));
        let lock = File::options().read(true).append(true).create(true).open(path)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                eprintln!("Waiting for another install of {name}");
                lock.lock()?;
            }
            other => other?,
        }
        Ok(lock)
    }
}
