//! Installs through a package manager, into the cache alone and with no need for root.
//!
//! Each function answers `None` on a machine that lacks its package manager.

use std::{fs, path::PathBuf, process::Command};

use anyhow::{Context, Result};

use crate::{catalog::CondaPackages, machine::Machine, process::run};

/// Returns the folder that holds the packages' programs.
pub fn conda(machine: &Machine, wanted: &CondaPackages) -> Result<Option<PathBuf>> {
    if !machine.use_packages {
        return Ok(None);
    }
    let entry = format!("{}-{}-conda", wanted.names[0], wanted.version);
    let Some(manager) = ["micromamba", "mamba", "conda"].into_iter().find_map(|name| machine.find(name)) else {
        return Ok(machine.cache.get(&entry).map(|folder| folder.join("bin")));
    };
    let folder = machine.cache.get_or_install(&entry, "conda-forge", |slot| {
        run(slot
            .command(&manager)?
            .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"])
            .arg(&slot.folder)
            .args(wanted.names.iter().map(|name| format!("{name}={}", wanted.version))))
        .map(drop)
    })?;
    Ok(Some(folder.join("bin")))
}

/// Returns the folder that holds its files. It is only unpacked, so none of its scripts run and no service starts.
pub fn debian(machine: &Machine, package: &str) -> Result<Option<PathBuf>> {
    if !machine.use_packages {
        return Ok(None);
    }
    let entry = format!("{package}-debian");
    if let Some(folder) = machine.cache.get(&entry) {
        return Ok(Some(folder));
    }
    let [Some(apt_cache), Some(apt_get), Some(dpkg)] = ["apt-cache", "apt-get", "dpkg"].map(|name| machine.find(name))
    else {
        return Ok(None);
    };
    if !run(Command::new(apt_cache).args(["show", package])).is_ok_and(|record| !record.is_empty()) {
        return Ok(None);
    }
    let folder = machine.cache.get_or_install(&entry, "the system's package archive", |slot| {
        fs::create_dir(&slot.folder)?;
        run(slot.command(apt_get)?.args(["download", package]).current_dir(&slot.folder))
            .context("the package lists may be out of date; `apt-get update` renews them")?;
        let archive = fs::read_dir(&slot.folder)?.next().context("apt-get downloaded nothing")??.path();
        run(slot.command(dpkg)?.arg("-x").arg(&archive).arg(&slot.folder))?;
        Ok(fs::remove_file(archive)?)
    })?;
    Ok(Some(folder))
}
