//! Clean-up that happens however this process ends, even by SIGKILL.

use std::{
    env,
    ffi::OsStr,
    fs::DirBuilder,
    io::Write,
    os::unix::{fs::DirBuilderExt, process::CommandExt},
    path::PathBuf,
    process::{self, Child, Command, Stdio},
};

use anyhow::{Context, Result, ensure};

/// A shell that runs its script once a pipe from this process has closed.
pub struct Janitor(Child);

impl Janitor {
    pub fn new(script: &str, arguments: &[&OsStr]) -> Result<Self> {
        let mut shell = Command::new("/bin/sh");
        // A group of its own keeps Ctrl-C from it, and it must outlive a reader of our output.
        shell.arg("-c").arg(format!("trap '' HUP PIPE; read -r line; {script}")).arg("janitor").args(arguments);
        Ok(Self(shell.process_group(0).stdin(Stdio::piped()).spawn()?))
    }

    /// Sends a line, which the script finds in `$line`. It then has to wait for the pipe to close by itself.
    pub fn tell(&mut self, line: &str) -> Result<()> {
        Ok(writeln!(self.0.stdin.as_mut().context("the janitor has gone")?, "{line}")?)
    }

    pub fn finish(mut self) -> Result<()> {
        ensure!(self.0.wait()?.success(), "the clean-up failed, so something may be left");
        Ok(())
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        // Waiting closes its stdin first.
        let _ = self.0.wait();
    }
}

/// A new folder that only its owner can enter.
pub struct Folder {
    pub path: PathBuf,
    _janitor: Janitor,
}

impl Folder {
    pub fn new(purpose: &str) -> Result<Self> {
        let path = env::temp_dir().join(format!("rehook-e2e-{}-{purpose}", process::id()));
        DirBuilder::new().mode(0o700).create(&path).with_context(|| format!("cannot create {}", path.display()))?;
        // Processes that are still dying may write to it.
        let remove = r#"for try in 1 2 3 4 5; do rm -rf --one-file-system "$1" 2>/dev/null && break; sleep 1; done"#;
        Ok(Self { _janitor: Janitor::new(remove, &[path.as_os_str()])?, path })
    }
}
