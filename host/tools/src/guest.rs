//! The Rust toolchain that builds plugins.

use std::{
    env, iter,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};

use crate::{catalog, machine::Machine, packages, process::run};

/// The target that Rust plugins are built for.
pub const GUEST_TARGET: &str = "wasm32-unknown-unknown";

/// A Rust toolchain that has [`GUEST_TARGET`].
#[derive(Clone, Debug)]
pub enum GuestToolchain {
    /// The one on `PATH`.
    Default,
    /// One in the cache, with its programs in this folder.
    Cached(PathBuf),
}

impl GuestToolchain {
    pub(crate) fn provide(machine: &Machine) -> Result<Self> {
        if has_guest_target(machine) {
            return Ok(Self::Default);
        }
        let packaged = packages::conda(machine, &catalog::GUEST_TOOLCHAIN).with_context(|| {
            format!("cannot install a Rust toolchain for plugins; run `rustup target add {GUEST_TARGET}`")
        })?;
        if let Some(bin) = packaged {
            return Ok(Self::Cached(bin));
        }
        let rustup = machine
            .find("rustup")
            .with_context(|| format!("Rust lacks the target {GUEST_TARGET}; install it, or rustup, or micromamba"))?;
        eprintln!("Adding the target {GUEST_TARGET} with rustup");
        run(Command::new(rustup).args(["target", "add", GUEST_TARGET]))?;
        Ok(Self::Default)
    }

    /// This toolchain's `cargo`, with no arguments yet.
    pub fn cargo(&self) -> Result<Command> {
        let Self::Cached(bin) = self else { return Ok(Command::new("cargo")) };
        let path = env::var_os("PATH").unwrap_or_default();
        let mut cargo = Command::new(bin.join("cargo"));
        cargo.env("PATH", env::join_paths(iter::once(bin.clone()).chain(env::split_paths(&path)))?).env_remove("RUSTC");
        Ok(cargo)
    }
}

fn has_guest_target(machine: &Machine) -> bool {
    machine.find("rustc").is_some_and(|rustc| {
        run(Command::new(rustc).args(["--print", "target-libdir", "--target", GUEST_TARGET]))
            .is_ok_and(|folder| Path::new(folder.trim()).is_dir())
    })
}

/// Flags for rustc, as a TOML array. Panics name their libraries' files, and these keep the builder's folder out of that.
pub fn portable_flags() -> String {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    format!("{:?}", Vec::from_iter(home.map(|home| format!("--remap-path-prefix={}=/cargo", home.display()))))
}
