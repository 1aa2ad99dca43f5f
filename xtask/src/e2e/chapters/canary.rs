//! webapp-v2 adds a readiness probe, and a fragile server exits at its first connection. So v2 is what crashes it.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{container, items, name, service::webapp};
use crate::{
    demo::webapp::{PLUGIN, WEBAPP},
    e2e::images::Images,
    stage::{Stage, has_condition},
};

const WEBAPPS: [&str; 3] = ["blog", "shop", "wiki"];
const PODS: &str = "pods -l app.kubernetes.io/name=webapp";
/// What tests/e2e/web.sh exits with.
const CRASH: i32 = 42;

pub fn crash(stage: &mut Stage, images: &Images) -> Result<()> {
    // The canary may pick any WebApp, so all must be fragile.
    stage.show(&["kubectl", "delete", WEBAPP, "--cascade=foreground"])?;
    let pods = apply(stage, images, json!({ "FRAGILE": "yes" }))?;
    let (plugin, deployments) = (stage.get(PLUGIN)?, stage.get("deployments")?);

    let v2 = stage.module("webapp-v2");
    // The rollback removes the Pods that crashed, so they must be seen meanwhile.
    let statuses = r#"jsonpath={.metadata.labels.app\.kubernetes\.io/instance} {..terminated.exitCode}{"\n"}"#;
    let mut watch = stage.command(&["kubectl", "get", "pods", "--watch", "-o", statuses])?;
    stage.start("watch", &mut watch)?;
    stage.show_refusal(&["rehook", "install", &v2, "--yes", "--step-timeout", "60"])?;
    stage.expect("it was rolled back in the first step, and v1 still serves", PLUGIN, |seen| {
        let rollout = &seen["status"]["rollout"];
        rollout["phase"] == "RolledBack"
            && rollout["canary"]["step"] == 1
            && seen["status"]["activeDigest"] == plugin["status"]["activeDigest"]
    })?;

    let watched = stage.stop("watch")?;
    let exits = watched.lines().filter_map(|line| line.split_once(' '));
    let crashed: BTreeSet<_> =
        exits.filter(|(_, codes)| codes.split(' ').any(|code| code.parse() == Ok(CRASH))).map(|(app, _)| app).collect();
    ensure!(crashed.len() == 1, "the Pods of one WebApp should have crashed, but those of {crashed:?} did");
    println!("ok: a Pod of {crashed:?} started, and exited with {CRASH}");

    ensure!(expect_settled(stage)? == pods, "a Pod from before the canary was replaced or restarted");
    let after = stage.get("deployments")?;
    for (old, new) in items(&deployments).iter().zip(items(&after)) {
        ensure!(old["spec"] == new["spec"], "the Deployment {} is not as it was", name(old));
        let is_touched = old["metadata"]["generation"] != new["metadata"]["generation"];
        ensure!(is_touched == crashed.contains(name(old)), "the canary should touch only {crashed:?}");
    }
    println!("ok: the other Deployments were not touched, and every earlier Pod still runs");

    println!("\nWith servers that can take a probe, the same module passes.");
    apply(stage, images, json!({ "GREETING": "hello" }))?;
    stage.show(&["rehook", "install", &v2, "--yes", "--step-timeout", "300", "--soak", "2"])?;
    expect_settled(stage)?;
    let has_probe = |pod: &Value| pod["spec"]["containers"][0]["readinessProbe"].is_object();
    stage.expect("every Pod has the probe", PODS, |pods| {
        items(pods).iter().filter(|pod| has_probe(pod)).count() == WEBAPPS.len()
    })?;
    Ok(())
}

fn apply(stage: &mut Stage, images: &Images, config: Value) -> Result<Vec<(Value, Value)>> {
    stage.apply(&WEBAPPS.map(|name| webapp(name, json!({ "image": images.web, "config": config }))).join("---\n"))?;
    expect_settled(stage)
}

/// Returns each Pod's UID and count of restarts.
fn expect_settled(stage: &mut Stage) -> Result<Vec<(Value, Value)>> {
    stage.expect("every WebApp is Ready", "webapps", |list| {
        let is_current = |app: &Value| app["status"]["observedGeneration"] == app["metadata"]["generation"];
        items(list).iter().filter(|app| is_current(app) && has_condition(app, "Ready")).count() == WEBAPPS.len()
    })?;
    let pods = stage.expect("each has one Pod, which is ready", PODS, |pods| {
        items(pods).len() == WEBAPPS.len() && items(pods).iter().all(|pod| has_condition(pod, "Ready"))
    })?;
    Ok(items(&pods)
        .iter()
        .map(|pod| (pod["metadata"]["uid"].clone(), container(pod)["restartCount"].clone()))
        .collect())
}
