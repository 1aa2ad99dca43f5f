mod image;
mod snapshot;
mod sources;

use std::{fs, path::Path};

use anyhow::{Context, Result, anyhow, ensure};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};
use wit_parser::Resolve;

use crate::tool::Tool;

pub const GO: Tool =
    Tool { name: "go", install: "brew install go, or snap install go --classic, or from https://go.dev/dl" };
/// The `go` line of the SDK's go.mod.
const OLDEST: (u32, u32) = (1, 26);
/// The module holds nothing of the machine or the commit, so the same source gives the same digest. The SDK links to
/// the runtime's internals, which the linker allows only when told.
const FLAGS: [&str; 3] = ["-buildmode=c-shared", "-trimpath", "-buildvcs=false"];
const LINK_FLAGS: &str = "-ldflags=-s -checklinkname=0";
const TARGET: [(&str, &str); 2] = [("GOOS", "wasip1"), ("GOARCH", "wasm")];

pub const HELM_SDK: &str = "rehook.dev/helm";

pub fn wraps_chart(project: &Path) -> bool {
    fs::read_to_string(project.join("go.mod")).is_ok_and(|text| text.contains(HELM_SDK))
}

pub fn build(project: &Path) -> Result<Vec<u8>> {
    let version = GO.output(GO.command().current_dir(project).args(["env", "GOVERSION"]))?;
    check_version(version.trim())?;

    // Go links again only if an input is newer than what this file was made from.
    let module = project.join(".rehook/module.wasm");
    let mut go = GO.command();
    let survey = sources::survey(project)?;
    let link_flags = format!("{LINK_FLAGS} -X 'rehook.dev/sdk.markedPackages={}'", survey.marked.join(","));
    GO.run(go.current_dir(project).envs(TARGET).arg("build").args(FLAGS).arg(link_flags).arg("-o").arg(&module))?;
    let module = fs::read(&module).with_context(|| format!("cannot read {}", module.display()))?;
    let started = match survey.draws {
        // Sprig reads the clock while it starts, and a render takes far longer than that start anyway.
        _ if wraps_chart(project) => Ok(module.clone()),
        Some((package, import)) => Err(anyhow!("the package {package} imports {import}")),
        None => snapshot::take(&module),
    };
    let module = started.unwrap_or_else(|why| {
        eprintln!("note: each call will start Go afresh, which takes longer: {why}");
        module
    });
    componentize(module, &project.join(".rehook/sdk/wit")).context(
        "what go built is no plugin; the project's folder must hold a package main that calls rehook.Register in `init`",
    )
}

/// A development build has no number, and is given a try.
fn check_version(version: &str) -> Result<()> {
    let mut numbers = version.trim_start_matches("go").split(|c: char| !c.is_ascii_digit()).map(str::parse::<u32>);
    if let (Some(Ok(major)), Some(Ok(minor))) = (numbers.next(), numbers.next()) {
        let (needed, install) = (format!("{}.{}", OLDEST.0, OLDEST.1), GO.install);
        ensure!((major, minor) >= OLDEST, "{version} is too old; install Go {needed} or later with: {install}");
    }
    Ok(())
}

/// Go knows neither WIT nor WASI 0.2, so the contract and an adapter are added here.
fn componentize(mut module: Vec<u8>, wit: &Path) -> Result<Vec<u8>> {
    let mut resolve = Resolve::default();
    let (package, _) = resolve.push_dir(wit)?;
    let world = resolve.select_world(&[package], Some("plugin"))?;
    embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8, false)?;
    ComponentEncoder::default()
        .module(&module)?
        .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?
        .encode()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_release_before_the_oldest_is_refused() {
        for version in ["go1.26.8", "go1.27rc1", "go1.100", "go2.0", "devel go1.28-abcdef"] {
            check_version(version).unwrap();
        }
        for version in ["go1.25.12", "go1.9"] {
            let refusal = check_version(version).unwrap_err().to_string();
            assert!(refusal.starts_with(&format!("{version} is too old; install Go 1.26 or later with: ")));
        }
    }
}
