use anyhow::Result;

use super::{
    container,
    host::{self, NAMESPACE, REPLICAS},
    name,
};
use crate::{e2e::images::Images, stage::Stage};

pub fn hang(stage: &mut Stage, _: &Images) -> Result<()> {
    let pods = host::expect_settled(stage, REPLICAS)?;
    let (hung, other) = (name(&pods[0]), name(&pods[1]));
    // A stopped process keeps its port open, so only a probe can tell.
    stage.show(&["kubectl", "exec", "-n", NAMESPACE, hung, "--", "sh", "-c", "kill -STOP $(pidof rehook)"])?;
    let pod = format!("pod/{hung} -n {NAMESPACE}");
    stage.expect("the readiness probe takes it out of service", &pod, |pod| {
        container(pod)["ready"] == false && container(pod)["restartCount"] == 0
    })?;
    stage.expect("the liveness probe restarts it, and it is ready again", &pod, |pod| {
        container(pod)["ready"] == true && container(pod)["restartCount"] == 1
    })?;
    host::expect_no_restart(&[stage.get(&format!("pod/{other} -n {NAMESPACE}"))?])
}
