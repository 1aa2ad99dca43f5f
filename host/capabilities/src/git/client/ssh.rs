//! Sets up ssh to use one key and the given host keys, and nothing of the user's or the system's.

use std::{net::IpAddr, path::Path};

use rehook_core::{Problem, reason};

use super::{GitUrl, credentials::unusable, folder::Folder, process};
use crate::git::Login;

/// Files are named from the session's folder, so that no path needs quoting.
pub const COMMAND: &str = "ssh -F ssh_config";

pub const NO_ACCOUNT: &str = "no user exists for uid";

const SETTINGS: &str = "\
BatchMode yes
PreferredAuthentications publickey
IdentityFile ./key
IdentitiesOnly yes
IdentityAgent none
StrictHostKeyChecking yes
UserKnownHostsFile ./known_hosts
GlobalKnownHostsFile /dev/null
CheckHostIP no
UpdateHostKeys no
ConnectTimeout 30
ServerAliveInterval 15
";

pub fn configure(folder: &Folder, url: &GitUrl, address: Option<&IpAddr>, known_hosts: &[u8]) -> Result<(), Problem> {
    process::locate("ssh")?;
    let target = address.map_or_else(|| url.bare_host(), IpAddr::to_string);
    let config = format!("{SETTINGS}HostName {target}\nHostKeyAlias {}\n", known_name(url));
    folder.write("ssh_config", config.as_bytes())?;
    folder.write("known_hosts", known_hosts).map(drop)
}

pub fn no_account() -> Problem {
    Problem::new(
        reason::UNAVAILABLE,
        "ssh does not run for a user with no account; add rehook's user ID to /etc/passwd",
    )
}

/// The host as a `known_hosts` line names it.
pub fn known_name(url: &GitUrl) -> String {
    if url.has_default_port() { url.bare_host() } else { format!("[{}]:{}", url.bare_host(), url.port) }
}

/// The operator's file is read each time, so that a new key needs no restart.
pub async fn known_hosts(file: Option<&Path>, login: Option<&Login>) -> Result<Vec<u8>, Problem> {
    let mut lines = login.and_then(|login| login.data.get("known_hosts")).cloned().unwrap_or_default();
    lines.push(b'\n');
    if let Some(path) = file {
        lines.extend(tokio::fs::read(path).await.map_err(|error| {
            Problem::new(reason::UNAVAILABLE, format!("cannot read --ssh-known-hosts {}: {error}", path.display()))
        })?);
    }
    lines.retain(|byte| *byte != b'\r');
    Ok(lines)
}

/// Writes the key without its passphrase, which goes through a pipe. That also finds a key that ssh would skip.
pub async fn install_key(folder: &Folder, login: &Login, key: &[u8], passphrase: &[u8]) -> Result<(), Problem> {
    folder.write("key", key)?;
    let mut unlock = process::command("ssh-keygen", folder.path())?;
    let output = process::run(unlock.args(["-p", "-N", "", "-f", "key"]), &[passphrase, b"\n"].concat()).await?;
    if output.success {
        return Ok(());
    }
    if output.stderr.to_ascii_lowercase().contains(NO_ACCOUNT) {
        return Err(no_account());
    }
    Err(match output.stderr.contains("incorrect passphrase") {
        true => unusable(login, "has a key whose passphrase is missing or wrong; put it in `password`"),
        false => unusable(login, "holds no private key that ssh can read; use OpenSSH or PEM format"),
    })
}
