//! Validation, mutation and conversion, which the API server reaches through the chart's Service.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{
    host::{self, NAMESPACE, REPLICAS},
    name,
};
use crate::{
    e2e::{self, images::Images, writer::Writer},
    stage::{Stage, has_condition},
};

const GROUP: &str = "serverless.kyma-project.io";
const PLUGIN: &str = "plugins.rehook.dev/function";
const CRD: &str = "crd/functions.serverless.kyma-project.io";
const SERVICE: &str = "rehook-webhooks";
const CA: &str = "secret/rehook-webhook-ca";
const FUNCTION: &str = "written";
const RENEWED: &str = "renewed the webhook certificate";

pub fn answer(stage: &mut Stage, _: &Images) -> Result<()> {
    host::upgrade(stage, "extraArgs={--webhook-certificate-lifetime=30}", REPLICAS)?;
    stage.show(&["rehook", "install", &stage.module("function"), "--yes", "--set", "v1alpha1=true"])?;
    stage.expect("the CRD converts through the Service", CRD, |crd| client(crd)["service"]["name"] == SERVICE)?;

    // The API server learns of a webhook a moment after it is stored, and a dry run leaves nothing behind.
    stage.wait("a Function with an unknown runtime is denied", |stage| {
        let outcome = stage.feed(&["kubectl", "apply", "--dry-run=server", "-f", "-"], &function("cobol60"));
        let refusal = format!("{:#}", outcome.err().context("it was accepted")?);
        ensure!(refusal.contains("denied the request"), "{refusal}");
        Ok(())
    })?;
    stage.apply(&function("nodejs18"))?;
    let converted = stage.get(&format!("functions.v1alpha2.{GROUP}/{FUNCTION}"))?;
    ensure!(converted["spec"]["source"]["inline"]["source"] == "// first", "as v1alpha2, it is {converted:#}");
    println!("ok: what was written as v1alpha1 reads as v1alpha2");
    Ok(())
}

pub fn keep_answering(stage: &mut Stage, _: &Images) -> Result<()> {
    // Each write changes the spec in the version that is not stored, so it needs all three hooks.
    let path = format!("/apis/{GROUP}/v1alpha1/namespaces/{}/functions/{FUNCTION}", e2e::NAMESPACE);
    let writer = Writer::start(stage, path, |number| json!({ "spec": { "source": format!("// {number}") } }))?;
    writer.expect_no_failure("at the start")?;

    swap(stage)?;
    writer.expect_no_failure("through the swap")?;
    renew(stage)?;
    writer.expect_no_failure("through the renewal")?;
    rotate_ca(stage)?;
    writer.expect_no_failure("through the CA's rotation")?;
    restart(stage)?;
    writer.expect_no_failure("through the rolling restart")
}

fn swap(stage: &mut Stage) -> Result<()> {
    stage.show(&[
        "rehook",
        "install",
        &stage.module("function"),
        "--yes",
        "--set",
        "v1alpha1=true",
        "--set",
        "maxBuilds=3",
    ])?;
    stage.expect("the new revision serves", PLUGIN, |plugin| {
        has_condition(plugin, "Ready") && plugin["status"]["active"]["config"]["maxBuilds"] == 3
    })?;
    Ok(())
}

fn renew(stage: &mut Stage) -> Result<()> {
    let renewals = |stage: &Stage, pod: &str| -> Result<usize> {
        Ok(stage.read(&["kubectl", "logs", "-n", NAMESPACE, pod])?.matches(RENEWED).count())
    };
    let pods = host::pods(stage)?;
    let before = pods.iter().map(|pod| renewals(stage, name(pod))).collect::<Result<Vec<_>>>()?;
    for (pod, before) in pods.iter().map(name).zip(before) {
        stage.wait(&format!("{pod} has renewed twice, so the certificate that it had has expired"), |stage| {
            ensure!(renewals(stage, pod)? >= before + 2, "its log has too few lines with \"{RENEWED}\"");
            Ok(())
        })?;
        // The API server keeps its connections, so it alone would not notice an expired certificate.
        let handshake = format!(
            "openssl s_client -connect 127.0.0.1:9443 -servername {SERVICE}.{NAMESPACE}.svc </dev/null 2>/dev/null \
             | openssl x509 -noout -enddate -checkend 0"
        );
        stage.show(&["kubectl", "exec", "-n", NAMESPACE, pod, "--", "sh", "-c", &handshake])?;
    }
    Ok(())
}

fn rotate_ca(stage: &mut Stage) -> Result<()> {
    let certificate = |stage: &Stage| -> Result<Value> {
        let found = stage.get(&format!("{CA} -n {NAMESPACE}"))?["data"]["tls.crt"].clone();
        ensure!(found.is_string(), "{CA} has no certificate");
        Ok(found)
    };
    let old = certificate(stage)?;
    stage.show(&["kubectl", "delete", CA, "-n", NAMESPACE, "--wait=false"])?;
    stage.wait("the CRD trusts a new CA, and no other", |stage| {
        let new = certificate(stage)?;
        ensure!(new != old, "the CA is the old one");
        ensure!(client(&stage.get(CRD)?)["caBundle"] == new, "the CRD has another bundle");
        Ok(())
    })
}

fn restart(stage: &mut Stage) -> Result<()> {
    let old = host::pods(stage)?;
    host::expect_no_restart(&old)?;
    stage.show(&["kubectl", "rollout", "restart", "deployment/rehook", "-n", NAMESPACE])?;
    let new = host::expect_settled(stage, REPLICAS)?;
    ensure!(new.iter().all(|pod| old.iter().all(|old| name(old) != name(pod))), "a Pod was not replaced");
    host::expect_no_restart(&new)
}

/// Suspended, as no build could pull its images.
fn function(runtime: &str) -> String {
    format!(
        "apiVersion: {GROUP}/v1alpha1\nkind: Function\n\
         metadata: {{name: {FUNCTION}, annotations: {{rehook.dev/suspend: \"true\"}}}}\n\
         spec: {{runtime: {runtime}, source: // first}}\n"
    )
}

fn client(crd: &Value) -> &Value {
    &crd["spec"]["conversion"]["webhook"]["clientConfig"]
}
