use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::{
    demo::webapp::{DEPLOYMENT, SERVICE, WEBAPP, expect_ready},
    e2e::images::Images,
    stage::Stage,
};

const CLIENT: &str = "client";

pub fn answer(stage: &mut Stage, images: &Images) -> Result<()> {
    stage.show(&["rehook", "install", &stage.module("webapp"), "--yes"])?;
    stage.show(&["kubectl", "run", CLIENT, "--image", &images.web])?;
    stage.apply(&webapp("hello", json!({ "image": images.web, "replicas": 2, "config": { "GREETING": "hello" } })))?;
    expect_ready(stage, 2)?;
    expect_greeting(stage, "hello")?;

    stage.show(&["kubectl", "patch", WEBAPP, "--type=merge", "-p", r#"{"spec":{"config":{"GREETING":"changed"}}}"#])?;
    expect_greeting(stage, "changed")?;
    expect_ready(stage, 2)?;
    stage.show(&["kubectl", "get", WEBAPP, SERVICE, DEPLOYMENT])
}

pub fn webapp(name: &str, spec: Value) -> String {
    format!("apiVersion: plugins.rehook.dev/v1alpha1\nkind: WebApp\nmetadata: {{name: {name}}}\nspec: {spec}\n")
}

fn expect_greeting(stage: &mut Stage, greeting: &str) -> Result<()> {
    let service = stage.get(SERVICE)?;
    let address = service["spec"]["clusterIP"].as_str().context("the Service has no address")?;
    let request = format!(r"printf 'GET / HTTP/1.0\r\n\r\n' | /busybox nc -w 5 {address} 8080");
    let mut pods = BTreeSet::new();
    stage.wait(&format!("both Pods answer \"{greeting}\" to another Pod, through the Service"), |stage| {
        let answer = stage.read(&["kubectl", "exec", CLIENT, "--", "/busybox", "sh", "-c", &request])?;
        let (_, pod) = answer.split_once(&format!("{greeting} from ")).with_context(|| format!("got {answer:?}"))?;
        pods.insert(pod.to_owned());
        ensure!(pods.len() == 2, "only {pods:?} has answered");
        Ok(())
    })
}
