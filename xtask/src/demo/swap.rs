use std::fs;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::{
    rollout::expect_canary,
    stage::{Stage, has_condition},
    webapp::{DEPLOYMENT, PLUGIN, WEBAPP, expect_ready},
};

pub fn upgrade(stage: &mut Stage) -> Result<()> {
    let before = stage.get(PLUGIN)?;
    stage.expect("the Deployment has no readiness probe", DEPLOYMENT, |seen| !seen.is_null() && !has_probe(seen))?;

    stage.show(&["rehook", "install", &stage.module("webapp-v2"), "--yes", "--soak", "2"])?;
    stage.expect("another module is serving", PLUGIN, |plugin| {
        has_condition(plugin, "Ready") && active_digest(plugin) != active_digest(&before)
    })?;
    stage.expect("the Deployment has a readiness probe", DEPLOYMENT, has_probe)?;
    expect_ready(stage, 2)?;
    expect_canary(stage)?;
    println!("ok: the host is still the process that step 1 started, {}", stage.host_id()?);

    stage.show(&["kubectl", "get", PLUGIN, "-o", "wide"])?;
    stage.show(&["kubectl", "get", DEPLOYMENT, "-o=jsonpath={.spec.template.spec.containers[0].readinessProbe}"])
}

pub fn broken_module(stage: &mut Stage) -> Result<()> {
    let before = stage.get(PLUGIN)?;
    let (whole, truncated) = (fs::read(stage.module("webapp"))?, stage.scratch("truncated.wasm"));
    fs::write(&truncated, &whole[..whole.len() / 2])?;
    println!("\n{truncated} is the first half of {}", stage.module("webapp"));
    stage.show_refusal(&["rehook", "install", &truncated, "--name", "webapp", "--yes"])?;

    stage.show(&["kubectl", "patch", WEBAPP, "--type=merge", "-p", r#"{"spec":{"replicas":3}}"#])?;
    expect_ready(stage, 3)?;
    ensure!(has_probe(&stage.get(DEPLOYMENT)?), "the Deployment lost the probe that v2 gave it");
    ensure!(active_digest(&stage.get(PLUGIN)?) == active_digest(&before), "the serving module changed");
    println!("ok: v2 is still serving");
    stage.show(&["kubectl", "get", PLUGIN, "-o", "wide"])
}

fn active_digest(plugin: &Value) -> &Value {
    &plugin["status"]["activeDigest"]
}

fn has_probe(deployment: &Value) -> bool {
    deployment["spec"]["template"]["spec"]["containers"][0]["readinessProbe"].is_object()
}
