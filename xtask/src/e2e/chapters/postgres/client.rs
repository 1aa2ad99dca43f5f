//! A Pod that uses the servers as an application would: by a Secret's URI, through DNS, and with TLS verified.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::stage::{Stage, has_condition};

const POD: &str = "psql";

pub fn start(stage: &mut Stage, image: &str, secret: &str) -> Result<()> {
    let authority = json!({ "secretName": secret, "items": [{ "key": "ca.crt", "path": "ca.crt" }] });
    run_pod(stage, POD, image, json!({ "name": "mounted", "secret": authority }))
}

/// An idle Pod, with the volume at /mounted.
pub fn run_pod(stage: &mut Stage, name: &str, image: &str, volume: Value) -> Result<()> {
    let container = json!({
        "name": name, "image": image, "command": ["sleep", "infinity"],
        "volumeMounts": [{ "name": "mounted", "mountPath": "/mounted" }],
    });
    let spec = json!({ "containers": [container], "volumes": [volume], "terminationGracePeriodSeconds": 1 });
    let pod = json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": name }, "spec": spec });
    stage.feed(&["kubectl", "create", "-f", "-"], &pod.to_string())?;
    stage.expect(&format!("the Pod {name} runs"), &format!("pod/{name}"), |pod| has_condition(pod, "Ready")).map(drop)
}

/// One key of a Secret that holds a URI.
#[derive(Clone, Copy)]
pub struct Login {
    pub secret: &'static str,
    pub key: &'static str,
}

impl Login {
    pub fn uri(self, stage: &Stage) -> Result<String> {
        let template = format!(r#"--output=go-template={{{{index .data "{}" | base64decode}}}}"#, self.key);
        stage.read(&["kubectl", "get", "secret", self.secret, &template])
    }

    pub fn run(self, stage: &Stage, sql: &str) -> Result<String> {
        query(stage, &self.uri(stage)?, sql)
    }

    pub fn expect(self, stage: &mut Stage, claim: &str, sql: &str, wanted: &str) -> Result<()> {
        stage.wait(claim, |stage| {
            let answer = self.run(stage, sql)?;
            ensure!(answer == wanted, "`{sql}` gives {answer:?}");
            Ok(())
        })
    }
}

pub fn query(stage: &Stage, uri: &str, sql: &str) -> Result<String> {
    // With an authority to trust, `require` checks the chain. This checks the name too.
    let uri = uri.replace("sslmode=require", "sslmode=verify-full&sslrootcert=/mounted/ca.crt") + "&connect_timeout=10";
    let psql = ["kubectl", "exec", "-i", POD, "--", "psql", "-XAtq", "--set=ON_ERROR_STOP=1", &uri];
    Ok(stage.feed(&psql, sql)?.trim().to_owned())
}

pub fn expect_refusal(stage: &Stage, claim: &str, uri: &str, cause: &str) -> Result<()> {
    let outcome = query(stage, uri, "SELECT 1").map_err(|error| format!("{error:#}"));
    ensure!(outcome.as_ref().is_err_and(|error| error.contains(cause)), "it is not true that {claim}: {outcome:?}");
    println!("ok: {claim}");
    Ok(())
}
