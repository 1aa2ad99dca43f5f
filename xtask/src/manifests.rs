//! The plain manifests, which are the chart with its default values.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result, ensure};
use rehook_tools::Program;

const HEADER: &str = "# Generated from deploy/chart by `cargo xtask manifests`. Do not edit.";

/// Each file, with the templates that it holds. kustomize takes the CRD from `crds/`.
const FILES: [(&str, [&str; 3]); 2] = [
    ("deploy/rbac.yaml", ["namespaces", "rbac", "webhook-policies"]),
    ("deploy/host.yaml", ["deployment", "disruption-budget", "webhook-service"]),
];

/// The chart has a copy, since Flux drops a symbolic link.
const CRD: [&str; 2] = ["crds/plugins.yaml", "deploy/chart/files/plugins.yaml"];

pub fn run(root: &Path) -> Result<()> {
    fs::copy(root.join(CRD[0]), root.join(CRD[1])).with_context(|| format!("cannot write {}", CRD[1]))?;
    for (file, templates) in FILES {
        fs::write(root.join(file), render(root, &templates)?).with_context(|| format!("cannot write {file}"))?;
        eprintln!("{file}");
    }
    Ok(())
}

fn render(root: &Path, templates: &[&str]) -> Result<String> {
    let output = Command::new(rehook_tools::program(Program::Helm)?)
        .current_dir(root)
        .args(["template", "rehook", "deploy/chart", "--namespace=rehook-system", "--set=renderSystemNamespace=true"])
        .args(templates.iter().map(|name| format!("--show-only=templates/{name}.yaml")))
        .output()
        .context("cannot run helm")?;
    ensure!(output.status.success(), "`helm template` failed:\n{}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8(output.stdout)?;
    // Versions of helm differ in their blank lines.
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with("# Source: "));
    Ok([HEADER].into_iter().chain(lines).flat_map(|line| [line, "\n"]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_plain_manifests_are_what_the_chart_renders() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
        let [original, copy] = CRD.map(|file| fs::read(root.join(file)).unwrap());
        assert!(original == copy, "{} is stale; run `cargo xtask manifests`", CRD[1]);
        for (file, templates) in FILES {
            let is_current = fs::read_to_string(root.join(file)).unwrap() == render(root, &templates).unwrap();
            assert!(is_current, "{file} is stale; run `cargo xtask manifests`");
        }
    }
}
