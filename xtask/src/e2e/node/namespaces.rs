//! The node's user, network, mount and PID namespaces. Root in them is nobody outside, and no route leads out.

use std::{
    ffi::OsString,
    fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use rehook_tools::ProcessGroup;

/// What root inside is outside. Far above the ranges that useradd and systemd hand out.
pub const ROOT: u32 = 1_900_000_000;
pub const ADDRESS: &str = "10.200.0.1";

pub struct Namespaces {
    /// The parent of the first process, which lives until its stdin closes.
    keeper: Child,
    folder: PathBuf,
    _group: ProcessGroup,
}

impl Namespaces {
    /// Commands start in `folder`, and find programs in its `bin`.
    pub fn new(folder: &Path) -> Result<Self> {
        let group = ProcessGroup::new()?;
        // Only a process outside can map a range of ids, so one inside holds the namespace meanwhile.
        let mut holder = start(&group, Command::new("unshare").args(["--user", "sh", "-c", "echo ready; exec cat"]))?;
        for map in ["uid_map", "gid_map"] {
            fs::write(format!("/proc/{}/{map}", holder.id()), format!("0 {ROOT} 65536"))
                .context("cannot map the node's users; this needs the machine's own root")?;
        }
        let mut command = isolated("nsenter", folder);
        command.args(["--user", &format!("--target={}", holder.id())]);
        command.args(["unshare", "--net", "--mount", "--uts", "--ipc", "--pid", "--kill-child", "--mount-proc"]);
        command.args(["sh", "-c", &fs::read_to_string("tests/e2e/node.sh")?, "node", ADDRESS]);
        let keeper = start(&group, &mut command)?;
        holder.wait()?;
        Ok(Self { keeper, folder: folder.to_owned(), _group: group })
    }

    /// A command that runs on the node.
    pub fn command(&self, program: &str) -> Command {
        let id = self.keeper.id();
        let mut command = isolated("nsenter", &self.folder);
        command.args([format!("--target={id}"), format!("--pid=/proc/{id}/ns/pid_for_children")]);
        command.args(["--user", "--net", "--mount", "--uts", "--ipc"]);
        command.args(["env", "--chdir"]).arg(&self.folder).arg(program);
        command
    }

    /// The words that give a command the node's network, and leave it this machine's files.
    pub fn network(&self) -> Vec<OsString> {
        ["nsenter", "--net", &format!("--target={}", self.keeper.id())].map(OsString::from).into()
    }
}

impl Drop for Namespaces {
    fn drop(&mut self) {
        // Waiting closes its stdin first, and ends once the namespace has no process left.
        let _ = self.keeper.wait();
    }
}

/// The user's proxies and `ETCD_*` settings must not steer the servers.
fn isolated(program: &str, folder: &Path) -> Command {
    let mut command = Command::new(program);
    let path = format!("{}/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", folder.display());
    command.env_clear().env("PATH", path).env("HOME", folder).current_dir(folder);
    command
}

fn start(group: &ProcessGroup, command: &mut Command) -> Result<Child> {
    let mut child = group.spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()))?;
    let line = child.stdout.take().and_then(|stdout| BufReader::new(stdout).lines().next()).transpose()?;
    ensure!(line.as_deref() == Some("ready"), "cannot set up the node's namespaces");
    Ok(child)
}
