//! Runs programs, and makes sure that they end.

use std::{
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
};

use anyhow::{Context, Result, ensure};

/// Processes that are killed when this is dropped or this process ends, even by SIGKILL.
///
/// The group's leader is a shell that waits for a pipe to close. Unlike a parent-death signal, that is portable,
/// reaches grandchildren, and does not depend on the life of the spawning thread.
pub struct ProcessGroup {
    leader: Child,
}

impl ProcessGroup {
    pub fn new() -> Result<Self> {
        let leader = Command::new("/bin/sh")
            .args(["-c", "read -r line; kill -s KILL 0"])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot run /bin/sh")?;
        Ok(Self { leader })
    }

    /// Starts a member. It gets no Ctrl-C from the terminal, and must not read from one.
    pub fn spawn(&self, command: &mut Command) -> Result<Child> {
        command.process_group(self.leader.id().try_into()?);
        command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // Waiting closes the leader's stdin first.
        let _ = self.leader.wait();
    }
}

/// Returns the command's stdout, or an error that holds all its output.
pub(crate) fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program} failed ({}):\n{stdout}{stderr}", output.status);
    Ok(stdout)
}
