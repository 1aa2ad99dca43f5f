//! A swap over several WebApps: its diff, its canary, and the rollback of a bad one.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::{
    stage::{Stage, has_condition},
    webapp::PLUGIN,
};

/// A fixture, and so not among the bundled plugins.
pub const NEVER_READY: &str = "webapp-never-ready";
/// The first is there from an earlier chapter.
const WEBAPPS: [&str; 4] = ["hello", "blog", "shop", "wiki"];

pub fn diff(stage: &mut Stage) -> Result<()> {
    let manifest = |name: &&str| {
        let kind = "apiVersion: plugins.rehook.dev/v1alpha1\nkind: WebApp";
        format!("{kind}\nmetadata: {{name: {name}}}\nspec: {{image: example.com/{name}:1.0}}\n")
    };
    stage.apply(&WEBAPPS[1..].iter().map(manifest).collect::<Vec<_>>().join("---\n"))?;
    expect_all_ready(stage)?;
    let before = deployments(stage)?;

    let diff = stage.show_difference(&["rehook", "diff", &stage.module("webapp-v2")])?;
    ensure!(diff.contains("readinessProbe"), "the diff does not show the probe that v2 adds");
    ensure!(specs(&deployments(stage)?) == specs(&before), "the diff changed a Deployment");
    println!("ok: the diff shows the new probe, and nothing has changed");
    Ok(())
}

/// Checks the canary of the swap that has just been promoted.
pub fn expect_canary(stage: &mut Stage) -> Result<()> {
    stage.expect("the canary moved 1 WebApp, then 2, then all 4", PLUGIN, |plugin| {
        let rollout = &plugin["status"]["rollout"];
        let steps = rollout["canary"]["steps"].as_array().into_iter().flatten();
        let begun = steps.filter(|step| step["startedAt"].is_string());
        rollout["phase"] == "Promoted" && begun.map(|step| &step["parents"]).eq(&[1, 2, 4])
    })?;
    expect_all_ready(stage)
}

pub fn rollback(stage: &mut Stage) -> Result<()> {
    let (plugin, before) = (stage.get(PLUGIN)?, deployments(stage)?);
    println!("\nThe next module passes its rehearsal, but its pods never become ready.");
    stage.show_refusal(&["rehook", "install", &stage.module(NEVER_READY), "--yes", "--step-timeout", "10"])?;
    stage.expect("it was rolled back in the first step, and v2 still serves", PLUGIN, |seen| {
        let rollout = &seen["status"]["rollout"];
        rollout["phase"] == "RolledBack"
            && rollout["canary"]["step"] == 1
            && seen["status"]["activeDigest"] == plugin["status"]["activeDigest"]
    })?;
    expect_all_ready(stage)?;

    let after = deployments(stage)?;
    ensure!(specs(&after) == specs(&before), "a Deployment is not as it was");
    let generation = |deployment: &Value| deployment["metadata"]["generation"].as_u64();
    let touched = before.iter().zip(&after).filter(|(old, new)| generation(old) != generation(new)).count();
    ensure!(touched == 1, "{touched} Deployments were touched, not 1");
    println!("ok: only 1 of the {} Deployments was touched, and it is as it was", WEBAPPS.len());
    stage.show(&["rehook", "rollout", "history", "webapp"])
}

fn expect_all_ready(stage: &mut Stage) -> Result<()> {
    for name in WEBAPPS {
        stage.expect(&format!("the WebApp {name} is Ready"), &format!("webapp/{name}"), |webapp| {
            has_condition(webapp, "Synced") && has_condition(webapp, "Ready")
        })?;
    }
    Ok(())
}

fn deployments(stage: &Stage) -> Result<Vec<Value>> {
    WEBAPPS.iter().map(|name| stage.get(&format!("deployment/{name}"))).collect()
}

fn specs(objects: &[Value]) -> Vec<&Value> {
    objects.iter().map(|object| &object["spec"]).collect()
}
