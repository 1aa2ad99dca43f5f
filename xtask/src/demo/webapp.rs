//! The objects that the chapters share.

use anyhow::Result;

use crate::stage::{Stage, has_condition};

pub const PLUGIN: &str = "plugins.rehook.dev/webapp";
pub const WEBAPP: &str = "webapp/hello";
pub const CONFIG_MAP: &str = "configmap/hello";
pub const SERVICE: &str = "service/hello";
pub const DEPLOYMENT: &str = "deployment/hello";
pub const CHILDREN: [&str; 3] = [CONFIG_MAP, SERVICE, DEPLOYMENT];

pub const MANIFEST: &str = "\
apiVersion: plugins.rehook.dev/v1alpha1
kind: WebApp
metadata:
  name: hello
spec:
  image: example.com/hello:1.0
  replicas: 2
  config:
    GREETING: hello
";

/// Waits until the Deployment has rolled out so many replicas, and the WebApp says so.
pub fn expect_ready(stage: &mut Stage, replicas: u32) -> Result<()> {
    stage.expect(
        &format!("the Deployment has {replicas} up-to-date, available replicas"),
        DEPLOYMENT,
        |deployment| {
            let status = &deployment["status"];
            status["observedGeneration"] == deployment["metadata"]["generation"]
                && ["replicas", "updatedReplicas", "availableReplicas"].iter().all(|count| status[count] == replicas)
        },
    )?;
    stage.expect("the WebApp is Synced and Ready", WEBAPP, |webapp| {
        webapp["status"]["observedGeneration"] == webapp["metadata"]["generation"]
            && has_condition(webapp, "Synced")
            && has_condition(webapp, "Ready")
    })?;
    Ok(())
}
