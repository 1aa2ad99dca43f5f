use anyhow::Result;
use serde_json::Value;

use super::{
    stage::Stage,
    webapp::{CHILDREN, WEBAPP},
};

pub fn delete(stage: &mut Stage) -> Result<()> {
    stage.show(&["kubectl", "delete", WEBAPP])?;
    println!("(Kubernetes' garbage collector takes up to 30 s to learn of a new kind)");
    for child in CHILDREN {
        stage.expect(&format!("{child} is gone"), child, Value::is_null)?;
    }
    stage.show(&["kubectl", "get", "webapps,configmaps,deployments"])
}
