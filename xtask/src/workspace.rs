//! What cargo knows of the checkout, and how cargo is called.

use std::{
    env,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

pub struct Workspace {
    pub root: PathBuf,
    pub target: PathBuf,
    pub guests: Vec<Guest>,
}

/// A package that builds into a Wasm module.
pub struct Guest {
    pub package: String,
    /// The stem of the file that cargo writes.
    pub library: String,
    /// Shipped in a release, as opposed to a test fixture.
    pub is_bundled: bool,
    /// Its folder, if that has cargo settings of its own. It then shares no build, and no features, with the others.
    pub apart: Option<PathBuf>,
}

#[derive(Clone, Copy)]
pub enum Profile {
    Dev,
    Release,
}

impl Workspace {
    /// Also moves into the checkout's root, so that every command and relative path starts there.
    pub fn load() -> Result<Self> {
        let output = cargo()
            .args(["metadata", "--no-deps", "--format-version=1"])
            .stderr(Stdio::inherit())
            .output()
            .context("cannot run cargo")?;
        ensure!(output.status.success(), "`cargo metadata` failed");
        let metadata: Value = serde_json::from_slice(&output.stdout)?;
        let path = |key: &str| metadata[key].as_str().map(PathBuf::from).context("`cargo metadata` lacks a path");
        let root = path("workspace_root")?;
        env::set_current_dir(&root)?;
        let packages = metadata["packages"].as_array().into_iter().flatten();
        let guests = packages.filter_map(|package| Guest::from_package(&root, package)).collect();
        Ok(Self { target: path("target_directory")?, root, guests })
    }

    /// A dev build selects the whole workspace, so that it shares its libraries with the tests. A release gets only the
    /// features that `cargo install` would give it.
    pub fn build<const N: usize>(&self, profile: Profile, binaries: [&str; N]) -> Result<[PathBuf; N]> {
        announce(&format!("Building {} (the first build takes many minutes)", binaries.join(" and ")));
        let (name, folder, packages) = match profile {
            Profile::Dev => ("dev", "debug", vec!["--workspace".to_owned()]),
            Profile::Release => ("release", "release", binaries.map(|binary| format!("--package={binary}")).into()),
        };
        let selectors = binaries.map(|binary| format!("--bin={binary}"));
        run(cargo().args(["build", "--profile", name]).args(packages).args(selectors))?;
        Ok(binaries.map(|binary| self.target.join(folder).join(binary)))
    }
}

impl Guest {
    fn from_package(root: &Path, package: &Value) -> Option<Self> {
        let manifest = Path::new(package["manifest_path"].as_str()?).strip_prefix(root).ok()?;
        let is_bundled = manifest.starts_with("plugins") && !manifest.starts_with("plugins/sdk");
        if !is_bundled && !manifest.starts_with("tests") {
            return None;
        }
        let is_module =
            |target: &&Value| target["crate_types"].as_array().is_some_and(|all| all.contains(&"cdylib".into()));
        let library = package["targets"].as_array()?.iter().find(is_module)?["name"].as_str()?.replace('-', "_");
        let apart = Some(root.join(manifest.parent()?)).filter(|folder| folder.join(".cargo").is_dir());
        Some(Self { package: package["name"].as_str()?.to_owned(), library, is_bundled, apart })
    }

    pub fn file_name(&self) -> String {
        format!("{}.wasm", self.package.replace('_', "-"))
    }
}

pub fn cargo() -> Command {
    without_package_variables(Command::new("cargo"))
}

/// `cargo run` describes xtask in these variables, and build scripts that watch them would run again.
pub fn without_package_variables(mut cargo: Command) -> Command {
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            cargo.env_remove(name);
        }
    }
    cargo
}

pub fn announce(step: &str) {
    eprintln!("==> {step}");
}

pub fn run(command: &mut Command) -> Result<()> {
    let words: Vec<_> = command.get_args().map(|word| word.to_string_lossy()).collect();
    let line = format!("{} {}", command.get_program().display(), words.join(" "));
    let status = command.status().with_context(|| format!("cannot run `{line}`"))?;
    ensure!(status.success(), "`{line}` failed ({status})");
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn guests_are_the_modules_among_the_plugins_and_fixtures() {
        let guest = |folder: &str, crate_type: &str| {
            let package = json!({
                "name": "a-b",
                "manifest_path": format!("/checkout/{folder}/Cargo.toml"),
                "targets": [{"name": "a_b", "crate_types": [crate_type]}],
            });
            Guest::from_package(Path::new("/checkout"), &package).map(|guest| (guest.file_name(), guest.is_bundled))
        };
        assert_eq!(guest("plugins/a-b", "cdylib"), Some(("a-b.wasm".to_owned(), true)));
        assert_eq!(guest("tests/guests/a-b", "cdylib"), Some(("a-b.wasm".to_owned(), false)));
        assert_eq!(guest("plugins/a-b", "lib"), None);
        assert_eq!(guest("plugins/sdk/rust", "cdylib"), None);
        assert_eq!(guest("host/a-b", "cdylib"), None);
    }
}
