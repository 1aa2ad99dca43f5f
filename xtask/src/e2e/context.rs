//! A cluster that the user names. The test takes it only if all that it will remove is its own.

use std::{ffi::OsStr, fs, path::Path, process::Command};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{Materials, NAMESPACE, janitor::Janitor, machine::output};
use crate::stage::Stage;

/// All the CRDs and Namespaces that a run makes.
const MADE: [&str; 11] = [
    "crd/webapps.plugins.rehook.dev",
    "crd/postgreses.plugins.rehook.dev",
    "crd/databases.plugins.rehook.dev",
    "crd/functions.serverless.kyma-project.io",
    "crd/keepsakes.release-0-1-0.tests.rehook.dev",
    "crd/plugins.rehook.dev",
    "namespace/rehook-e2e",
    "namespace/rehook-e2e-doomed",
    "namespace/release-0-1-0",
    "namespace/rehook-plugins",
    "namespace/rehook-system",
];

/// A copy with that context alone, so that no command can reach another, whatever becomes of the user's file.
pub fn write_kubeconfig(kubectl: &Path, context: &str, to: &Path) -> Result<()> {
    let view = ["config", "view", "--minify", "--flatten", "--output=json", "--context", context];
    let mut config: Value = serde_json::from_str(&output(Command::new(kubectl).args(view))?)?;
    config.pointer_mut("/contexts/0/context").context("kubectl shows no context")?["namespace"] = NAMESPACE.into();
    Ok(fs::write(to, config.to_string())?)
}

pub fn ensure_unused(stage: &Stage) -> Result<()> {
    let get = ["kubectl", "get", "--ignore-not-found", "--output=name"];
    let roles = ["clusterroles,clusterrolebindings", "--selector=rehook.dev/installed-for"];
    let found = stage.read(&[&get[..], &MADE].concat())? + &stage.read(&[&get[..], &roles].concat())?;
    ensure!(found.is_empty(), "the test would remove these, so use a cluster without them:\n{}", found.trim());
    Ok(())
}

pub fn cleaner(materials: &Materials) -> Result<Janitor> {
    // The script gets the kubeconfig's text, as the folder that holds the file may go first.
    let script = r#"
        own=$(mktemp -d) && printf %s "$config" >"$own/kubeconfig" || exit
        unset $(env | sed -n 's/^\(HELM_[A-Z_]*\)=.*/\1/p') config
        KUBECONFIG=$own/kubeconfig KUBECACHEDIR=$own KUBERC=off sh tests/e2e/clean.sh "$@"
        status=$?; rm -rf "$own"; exit $status"#;
    let programs = materials.programs.iter().map(|(_, path)| path.as_os_str());
    let arguments: Vec<_> = programs.chain(MADE.map(OsStr::new)).collect();
    let mut janitor = Janitor::new(&format!("config=$line; read -r line; {script}"), &arguments)?;
    janitor.tell(&fs::read_to_string(materials.kubeconfig())?)?;
    Ok(janitor)
}
