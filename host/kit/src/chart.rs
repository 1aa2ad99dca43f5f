//! A Go project that wraps a Helm chart. All that knows Helm is in its SDK, `plugins/sdk/helm`.

use std::path::Path;

use anyhow::{Context, Result};

use crate::{
    carried,
    languages::{GO, HELM_SDK},
};

/// Packs the project's chart for embedding, after copying it from `source` if there is one. Gives the config that the
/// chart's defaults need then.
pub fn pack(project: &Path, source: Option<&Path>) -> Result<String> {
    carried::unpack_sdk("helm", &project.join(".rehook/helm"))?;
    let packer = std::path::absolute(project)?.join(".rehook/pack");
    let mut go = GO.command();
    go.current_dir(project).env_remove("GOOS").env_remove("GOARCH");
    GO.run(go.args(["build", "-trimpath", "-buildvcs=false", "-o"]).arg(&packer).arg(format!("{HELM_SDK}/cmd/pack")))?;
    let source = source.map(std::path::absolute).transpose()?;
    let output = std::process::Command::new(&packer).current_dir(project).args(source).output();
    let output = output.with_context(|| format!("cannot run {}", packer.display()))?;
    anyhow::ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
