use anyhow::Result;

use super::{
    stage::{Stage, has_condition},
    webapp::{CHILDREN, CONFIG_MAP, DEPLOYMENT, MANIFEST, PLUGIN, SERVICE, WEBAPP, expect_ready},
};

pub fn plugin(stage: &mut Stage) -> Result<()> {
    stage.show(&["rehook", "install", &stage.module("webapp"), "--yes"])?;
    stage.expect("the plugin is serving", PLUGIN, |plugin| {
        has_condition(plugin, "Ready") && plugin["status"]["activeDigest"].is_string()
    })?;
    stage.show(&["kubectl", "get", PLUGIN, "-o", "wide"])
}

pub fn first_webapp(stage: &mut Stage) -> Result<()> {
    stage.apply(MANIFEST)?;
    let webapp = stage.expect("the WebApp exists", WEBAPP, |webapp| webapp["metadata"]["uid"].is_string())?;
    for child in CHILDREN {
        stage.expect(&format!("the WebApp owns {child}"), child, |child| {
            child["metadata"]["ownerReferences"][0]["uid"] == webapp["metadata"]["uid"]
        })?;
    }
    expect_ready(stage, 2)?;
    stage.show(&["kubectl", "get", WEBAPP, CONFIG_MAP, SERVICE, DEPLOYMENT])?;
    stage.show(&["kubectl", "get", WEBAPP, r#"-o=jsonpath={range .status.conditions[*]}{.type}={.status}{"\n"}{end}"#])
}
