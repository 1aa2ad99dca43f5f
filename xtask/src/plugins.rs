//! Builds guests into components.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{self, Command},
};

use anyhow::Result;
use rehook_tools::GUEST_TARGET;

use crate::workspace::{Guest, Workspace, announce, run, without_package_variables};

const PROFILE: &str = "plugin";

pub fn folder(workspace: &Workspace) -> PathBuf {
    workspace.target.join("plugins")
}

pub fn build(workspace: &Workspace, rehook: &Path, guests: &[&Guest]) -> Result<()> {
    let toolchain = rehook_tools::guest_toolchain()?;
    announce(&format!("Building {} Wasm modules", guests.len()));
    // A folder of their own, because the guests' compiler may not be the host's.
    let target = workspace.target.join("guests");
    run(without_package_variables(toolchain.cargo()?)
        .env("CARGO_TARGET_DIR", &target)
        .args(["build", "--profile", PROFILE, "--target", GUEST_TARGET])
        .args(guests.iter().map(|guest| format!("--package={}", guest.package))))?;

    fs::create_dir_all(folder(workspace))?;
    for guest in guests {
        let module = target.join(GUEST_TARGET).join(PROFILE).join(format!("{}.wasm", guest.library));
        let component = folder(workspace).join(guest.file_name());
        if is_newer(&component, &module) && is_newer(&component, rehook) {
            continue;
        }
        // An interrupted run must not leave half a file that looks up to date.
        let partial = module.with_extension(format!("{}.partial", process::id()));
        run(Command::new(rehook).arg("componentize").arg(&module).arg(&partial))?;
        fs::rename(partial, &component)?;
        eprintln!("{} ({} kB)", component.display(), component.metadata()?.len() / 1000);
    }
    Ok(())
}

fn is_newer(output: &Path, input: &Path) -> bool {
    let modified = |path: &Path| path.metadata().and_then(|file| file.modified());
    matches!((modified(output), modified(input)), (Ok(output), Ok(input)) if output > input)
}
