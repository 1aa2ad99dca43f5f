//! What the test needs of this machine, and cannot put into a cache folder.

use std::{env, process::Command};

use anyhow::{Context, Result, ensure};

/// Programs, each with its Debian package.
const FOR_IMAGES: &[(&str, &str)] =
    &[("buildah", "buildah"), ("debootstrap", "debootstrap"), ("unshare", "util-linux")];
const FOR_NODE: &[(&str, &str)] =
    &[("ip", "iproute2"), ("iptables", "iptables"), ("nsenter", "util-linux"), ("openssl", "openssl")];

/// Says all that is missing at once, before the long build.
pub fn check(with_node: bool) -> Result<()> {
    ensure!(env::consts::OS == "linux", "e2e runs only on Linux");
    ensure!(output(Command::new("id").arg("-u"))?.trim() == "0", "e2e needs root, for debootstrap and namespaces");
    let path = env::var_os("PATH").unwrap_or_default();
    let needed = FOR_IMAGES.iter().chain(FOR_NODE.iter().filter(|_| with_node));
    let missing = needed.filter(|(program, _)| !env::split_paths(&path).any(|folder| folder.join(program).is_file()));
    let packages: Vec<_> = missing.map(|(_, package)| *package).collect();
    ensure!(packages.is_empty(), "programs are missing; run `apt-get install {}`", packages.join(" "));
    Ok(())
}

/// The Debian archive that apt is set up to use.
pub fn debian_mirror() -> Result<String> {
    let mirrors = output(Command::new("apt-get").args(["indextargets", "--format", "$(REPO_URI)", "Label: Debian"]))?;
    Ok(mirrors.lines().next().context("apt knows no Debian mirror; on Debian, run `apt-get update`")?.to_owned())
}

/// The command's stdout, or an error with its stderr.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8(output.stdout)?)
}
