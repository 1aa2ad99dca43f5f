use std::{fs, path::Path};

use anyhow::{Context, Result};
use serde_json::Value;

use super::stage::{Stage, has_condition};

pub fn start(stage: &mut Stage) -> Result<()> {
    stage.pipe(&["rehook", "crds"], &["kubectl", "apply", "--server-side", "-f", "-"])?;
    stage.expect("the Plugin kind is served", "crd/plugins.rehook.dev", |crd| has_condition(crd, "Established"))?;
    stage.show(&["kubectl", "apply", "--server-side", "-f", "deploy/rbac.yaml"])?;

    let kubeconfig = write_kubeconfig(stage)?;
    stage.show(&[
        "kubectl",
        "--kubeconfig",
        &kubeconfig,
        "auth",
        "whoami",
        "-o=jsonpath={.status.userInfo.username}",
    ])?;
    stage.show_refusal(&["kubectl", "--kubeconfig", &kubeconfig, "get", "deployments"])?;
    println!("ok: the host's own account cannot even list Deployments");

    let (cache, registry) = (stage.scratch("host-cache"), stage.registry.host().to_owned());
    let mirror = format!("{}={registry}", super::packages::REGISTRY);
    let run = ["rehook", "run", "--cache-dir", &cache, "--registry-mirror", &mirror, "--plain-http", &registry];
    stage.start_host(&run, Path::new(&kubeconfig))
}

/// The administrator's kubeconfig, with the token of the host's ServiceAccount in place of its own.
fn write_kubeconfig(stage: &Stage) -> Result<String> {
    let token = stage.read(&["kubectl", "create", "token", "rehook", "-n", "rehook-system", "--duration=720h"])?;
    let mut config: Value = serde_json::from_slice(&fs::read(&stage.cluster.kubeconfig)?)?;
    *config.pointer_mut("/users/0/user/token").context("the kubeconfig has no token")? = token.trim().into();
    let path = stage.scratch("host-kubeconfig");
    fs::write(&path, config.to_string())?;
    Ok(path)
}
