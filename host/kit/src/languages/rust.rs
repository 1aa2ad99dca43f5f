use std::{fs, path::Path};

use anyhow::{Context, Result};
use rehook_core::object::list_at;
use rehook_tools::GUEST_TARGET;
use serde_json::Value;

use crate::{carried, tool::Tool};

const CARGO: Tool = Tool { name: "cargo", install: "curl --proto '=https' -sSf https://sh.rustup.rs | sh" };

/// Where a project finds `rehook-sdk-packages`, if it asks for that.
const PACKAGES: &str = ".rehook/packages";

pub fn build(project: &Path) -> Result<Vec<u8>> {
    CARGO.output(CARGO.command().arg("--version"))?;
    if fs::read_to_string(project.join("Cargo.toml")).is_ok_and(|manifest| manifest.contains(PACKAGES)) {
        carried::unpack_sdk("rust-packages", &project.join(PACKAGES))?;
    }
    let mut cargo = rehook_tools::guest_toolchain()?.cargo()?;
    cargo.args(["--config", &format!("build.rustflags={}", rehook_tools::portable_flags())]);
    cargo.current_dir(project).args(["build", "--release", "--lib", "--target", GUEST_TARGET]);
    let messages = CARGO.output(cargo.arg("--message-format=json-render-diagnostics"))?;
    let module_in = |line: &str| {
        let message: Value = serde_json::from_str(line).ok()?;
        list_at(&message, "/filenames")
            .iter()
            .filter_map(Value::as_str)
            .find(|it| it.ends_with(".wasm"))
            .map(str::to_owned)
    };
    let module = messages.lines().rev().find_map(module_in);
    let module =
        module.context("cargo built no Wasm module; set `crate-type = [\"cdylib\"]` under [lib] in Cargo.toml")?;
    fs::read(&module).with_context(|| format!("cannot read {module}"))
}
