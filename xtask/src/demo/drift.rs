use anyhow::Result;

use super::{
    stage::Stage,
    webapp::{CONFIG_MAP, DEPLOYMENT, SERVICE, expect_ready},
};

pub fn repair(stage: &mut Stage) -> Result<()> {
    stage.show(&["kubectl", "scale", DEPLOYMENT, "--replicas=5"])?;
    stage.expect("the Deployment asks for 2 replicas again", DEPLOYMENT, |seen| seen["spec"]["replicas"] == 2)?;

    stage.show(&["kubectl", "patch", CONFIG_MAP, "-p", r#"{"data":{"GREETING":"edited by hand"}}"#])?;
    stage.expect("GREETING is hello again", CONFIG_MAP, |seen| seen["data"]["GREETING"] == "hello")?;

    let old = stage.get(SERVICE)?;
    stage.show(&["kubectl", "delete", SERVICE, "--wait=false"])?;
    stage.expect("there is a new Service", SERVICE, |new| {
        !new.is_null() && new["metadata"]["uid"] != old["metadata"]["uid"]
    })?;

    expect_ready(stage, 2)?;
    stage.show(&["kubectl", "get", SERVICE, DEPLOYMENT])
}
