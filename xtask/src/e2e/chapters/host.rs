//! The chart, and the host's Pods.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{container, items, name};
use crate::{
    e2e::{self, images::Images},
    stage::{Stage, has_condition},
};

pub const NAMESPACE: &str = "rehook-system";
pub const LABEL: &str = "app.kubernetes.io/name=rehook";
const CHART: &str = "deploy/chart";
/// The chart's default.
pub const REPLICAS: usize = 2;

pub fn install(stage: &mut Stage, images: &Images) -> Result<()> {
    for namespace in [NAMESPACE, e2e::NAMESPACE] {
        stage.show(&["kubectl", "create", "namespace", namespace])?;
    }
    stage.show(&["kubectl", "label", "namespace", NAMESPACE, "pod-security.kubernetes.io/enforce=restricted"])?;
    let (repository, tag) = images.host.rsplit_once(':').context("the image has no tag")?;
    let image = format!("image.repository={repository},image.tag={tag}");
    stage.show(&["helm", "install", "rehook", CHART, "-n", NAMESPACE, "--set", &image])?;
    expect_no_restart(&expect_settled(stage, REPLICAS)?)?;
    stage.show(&["kubectl", "get", "pods", "-n", NAMESPACE])
}

/// Changes one value, and waits for so many Pods.
pub fn upgrade(stage: &mut Stage, value: &str, count: usize) -> Result<Vec<Value>> {
    stage.show(&["helm", "upgrade", "rehook", CHART, "-n", NAMESPACE, "--reset-then-reuse-values", "--set", value])?;
    expect_settled(stage, count)
}

/// Waits until every Deployment is rolled out and the old Pods have gone. Returns the Pods.
pub fn expect_settled(stage: &mut Stage, count: usize) -> Result<Vec<Value>> {
    stage.wait(&format!("the host has {count} Pods, all up to date and ready"), |stage| {
        for deployment in items(&stage.get(&format!("deployments -n {NAMESPACE}"))?) {
            let (status, wanted) = (&deployment["status"], &deployment["spec"]["replicas"]);
            let is_current = status["observedGeneration"] == deployment["metadata"]["generation"];
            let is_done = status["updatedReplicas"] == *wanted && status["replicas"] == *wanted;
            ensure!(is_current && is_done, "a Deployment's status is {status:#}");
        }
        let pods = pods(stage)?;
        ensure!(pods.len() == count, "it has {}", pods.len());
        for pod in &pods {
            ensure!(has_condition(pod, "Ready"), "a Pod's status is {:#}", pod["status"]);
        }
        Ok(pods)
    })
}

pub fn pods(stage: &Stage) -> Result<Vec<Value>> {
    Ok(items(&stage.get(&format!("pods -n {NAMESPACE} -l {LABEL}"))?).to_vec())
}

pub fn expect_no_restart(pods: &[Value]) -> Result<()> {
    for status in pods.iter().map(container) {
        ensure!(status["restartCount"] == 0, "a host was restarted: {status:#}");
    }
    println!("ok: never restarted: {}", pods.iter().map(name).collect::<Vec<_>>().join(", "));
    Ok(())
}
