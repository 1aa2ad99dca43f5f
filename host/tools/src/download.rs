//! Installs an upstream release, after checking it against its published SHA-256.

use std::{
    fs::{self, File, Permissions},
    io::{self, IsTerminal},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use flate2::read::GzDecoder;
use sha2::{Digest, Sha256};

use crate::{cache::Slot, catalog::Tool, machine::Machine};

pub fn install(machine: &Machine, tool: &Tool) -> Result<PathBuf> {
    let Tool { name, release, .. } = tool;
    let base = match &machine.mirror {
        Some(mirror) => format!("{}/{}", mirror.trim_end_matches('/'), release.location),
        None => format!("https://{}", release.location),
    };
    let folder = machine.cache.get_or_install(&format!("{name}-{}", release.version), &base, |slot| {
        fs::create_dir(&slot.folder)?;
        let (checksums, download) = (slot.folder.join("checksums"), slot.folder.join("download"));
        fetch(slot, &format!("{base}/{}", release.checksums), &checksums)?;
        let listing = fs::read(&checksums)?;
        let expected = published_checksum(&String::from_utf8_lossy(&listing), &release.file)
            .with_context(|| format!("{base}/{} has no SHA-256 for {}", release.checksums, release.file))?;

        fetch(slot, &format!("{base}/{}", release.file), &download)?;
        let actual = sha256(&download)?;
        ensure!(actual == expected, "{base}/{} has the SHA-256 {actual}, but {expected} is published", release.file);

        let program = slot.folder.join(name);
        if release.file.ends_with(".tar.gz") {
            extract(&download, name, &program).with_context(|| format!("cannot unpack {}", release.file))?;
            fs::remove_file(download)?;
        } else {
            fs::rename(download, &program)?;
        }
        Ok(fs::set_permissions(program, Permissions::from_mode(0o755))?)
    })?;
    Ok(folder.join(name))
}

fn fetch(slot: &Slot, url: &str, to: &Path) -> Result<()> {
    let mut curl = slot.command("curl")?;
    curl.args(["--fail", "--location", "--proto-redir", "=https", "--retry", "3", "--connect-timeout", "30"]);
    curl.args(["--speed-limit", "1", "--speed-time", "60", "--show-error"]);
    curl.arg(if io::stderr().is_terminal() { "--progress-bar" } else { "--silent" });
    if url.starts_with("http://127.0.0.1:") {
        curl.args(["--noproxy", "127.0.0.1"]);
    }
    let status = curl.arg("--output").arg(to).args(["--url", url]).status().context("cannot run curl; install it")?;
    ensure!(status.success(), "curl could not fetch {url} ({status})");
    Ok(())
}

/// Reads the output of `sha256sum`, or a lone digest.
fn published_checksum(listing: &str, file: &str) -> Option<String> {
    listing.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        let digest = words.next().filter(|word| word.len() == 64 && word.bytes().all(|c| c.is_ascii_hexdigit()))?;
        let is_for_file = words.next().is_none_or(|name| Path::new(name.trim_start_matches('*')).ends_with(file));
        is_for_file.then(|| digest.to_ascii_lowercase())
    })
}

fn sha256(path: &Path) -> Result<String> {
    let mut hasher = Sha256::new();
    io::copy(&mut File::open(path)?, &mut hasher)?;
    Ok(hex::encode(hasher.finalize()))
}

/// Copies one file out, so that no path in the archive decides where anything is written.
fn extract(archive: &Path, name: &str, to: &Path) -> Result<()> {
    for entry in tar::Archive::new(GzDecoder::new(File::open(archive)?)).entries()? {
        let mut entry = entry?;
        if entry.header().entry_type().is_file() && entry.path()?.ends_with(name) {
            io::copy(&mut entry, &mut File::create(to)?)?;
            return Ok(());
        }
    }
    bail!("it holds no file named {name}")
}
