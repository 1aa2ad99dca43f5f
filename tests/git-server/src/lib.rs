//! Bare repositories, served on loopback by `git http-backend` and by OpenSSH's `sshd`.

mod backend;
mod http;
mod listener;
mod repository;
mod ssh;

use std::process::Command;

use anyhow::{Context, Result, ensure};
pub use http::{Behaviour, HttpServer, PASSWORD, USER};
pub use repository::{Repositories, Repository};
pub use ssh::SshServer;

/// Returns the command's stdout without its last line end, or an error that holds its stderr.
fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8(output.stdout)?;
    Ok(text.strip_suffix('\n').unwrap_or(&text).to_owned())
}
