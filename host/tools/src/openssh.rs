//! OpenSSH, which has no binary releases, for the tests of git over SSH.

use std::{fs, path::PathBuf, process::Command};

use anyhow::{Context, Result};

use crate::{catalog, machine::Machine, packages, process::run};

#[derive(Clone, Debug)]
pub struct OpenSsh {
    pub sshd: PathBuf,
    pub ssh: PathBuf,
    pub keygen: PathBuf,
    /// As root, sshd needs an account named `sshd`. Where there is none, this library can supply one from a file.
    pub nss_wrapper: Option<PathBuf>,
}

impl OpenSsh {
    pub(crate) fn provide(machine: &Machine) -> Result<Self> {
        let program = |name: &str| {
            let system = Some(PathBuf::from("/usr/sbin").join(name)).filter(|path| path.is_file());
            if let Some(found) = machine.find(name).or(system) {
                return Ok(found);
            }
            let remedy = || format!("cannot install {name}; install OpenSSH's client and server, or micromamba");
            let bin = packages::conda(machine, &catalog::OPENSSH).with_context(remedy)?;
            bin.map(|bin| bin.join(name)).with_context(remedy)
        };
        let id = |argument| run(Command::new("id").arg(argument));
        let lacks_account = id("-u")?.trim() == "0" && id("sshd").is_err();
        Ok(Self {
            sshd: program("sshd")?,
            ssh: program("ssh")?,
            keygen: program("ssh-keygen")?,
            nss_wrapper: lacks_account.then(|| nss_wrapper(machine)).transpose()?,
        })
    }
}

fn nss_wrapper(machine: &Machine) -> Result<PathBuf> {
    let remedy = "as root, sshd needs an account named sshd; add one, or run the tests as another user";
    let package = packages::debian(machine, "libnss-wrapper").context(remedy)?.context(remedy)?;
    let folders = fs::read_dir(package.join("usr/lib"))?.flatten();
    folders.map(|folder| folder.path().join("libnss_wrapper.so")).find(|file| file.exists()).context(remedy)
}
