//! Builds guests into components.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::{self, Command},
};

use anyhow::Result;
use rehook_tools::GUEST_TARGET;

use crate::workspace::{Guest, Profile, Workspace, announce, run, without_package_variables};

/// The bundled plugins that cargo does not know, by their folders in `plugins`.
pub const IN_GO: [&str; 1] = ["postgres"];

/// One for each profile, so that a test's build is never released or measured.
pub fn folder(workspace: &Workspace, profile: Profile) -> PathBuf {
    workspace.target.join(match profile {
        Profile::Dev => "plugins",
        Profile::Release => "release/plugins",
    })
}

pub fn build(workspace: &Workspace, profile: Profile, rehook: &Path, guests: &[&Guest]) -> Result<()> {
    let folder = folder(workspace, profile);
    let (profile, flags) = match profile {
        Profile::Dev => ("plugin-dev", "[]".to_owned()),
        Profile::Release => ("plugin", rehook_tools::portable_flags()),
    };
    let toolchain = rehook_tools::guest_toolchain()?;
    announce(&format!("Building {} Wasm modules", guests.len()));
    // A folder of their own, because the guests' compiler may not be the host's.
    let target = workspace.target.join("guests");
    let mut by_folder = BTreeMap::<_, Vec<_>>::new();
    for guest in guests {
        by_folder.entry(guest.apart.as_ref().unwrap_or(&workspace.root)).or_default().push(&guest.package);
    }
    for (folder, packages) in by_folder {
        run(without_package_variables(toolchain.cargo()?)
            .current_dir(folder)
            .env("CARGO_TARGET_DIR", &target)
            .arg(format!("--config=target.{GUEST_TARGET}.rustflags={flags}"))
            .args(["build", "--profile", profile, "--target", GUEST_TARGET])
            .args(packages.iter().map(|package| format!("--package={package}"))))?;
    }

    fs::create_dir_all(&folder)?;
    for guest in guests {
        let module = target.join(GUEST_TARGET).join(profile).join(format!("{}.wasm", guest.library));
        let component = folder.join(guest.file_name());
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

/// Go has only one profile, and knows by itself what is up to date.
pub fn build_go(workspace: &Workspace, profile: Profile, rehook: &Path) -> Result<()> {
    for name in IN_GO {
        announce(&format!("Building {name}, which needs Go"));
        let project = workspace.root.join("plugins").join(name);
        run(Command::new(rehook).arg("build").arg(&project))?;
        let component = folder(workspace, profile).join(format!("{name}.wasm"));
        let partial = component.with_extension(format!("{}.partial", process::id()));
        fs::copy(project.join("plugin.wasm"), &partial)?;
        fs::rename(partial, component)?;
    }
    Ok(())
}

fn is_newer(output: &Path, input: &Path) -> bool {
    let modified = |path: &Path| path.metadata().and_then(|file| file.modified());
    matches!((modified(output), modified(input)), (Ok(output), Ok(input)) if output > input)
}
