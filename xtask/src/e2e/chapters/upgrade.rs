//! What the last release stored goes into the cluster, and a `helm upgrade` gives its shard today's host.

use std::{fs, process::Command, slice};

use anyhow::{Context, Result, ensure};
use serde_json::{Deserializer, Value, json};

use super::{
    host::{self, REPLICAS},
    items, name,
};
use crate::{
    e2e::{images::Images, machine::output},
    stage::{Stage, has_condition},
};

const STORED: &str = "tests/released/0.1.0/cluster.json";
/// The name of its Plugin, its shard and its namespace.
const NAME: &str = "release-0-1-0";

pub fn take_over(stage: &mut Stage, _: &Images) -> Result<()> {
    stage.show(&["kubectl", "create", "namespace", NAME])?;
    let planted = plant_all(stage)?;
    println!("\nCreated the {} objects of {STORED}", planted.len());
    host::upgrade(stage, &format!("shards={{,{NAME}}}"), 2 * REPLICAS)?;

    let plugin = planted.iter().find(|object| object["kind"] == "Plugin").context("no Plugin is stored")?;
    // The stored status says Ready already, but only today's host can say that it has migrated.
    stage.expect("today's host serves the stored module", &address(plugin), |seen| {
        seen["status"]["key"]["migrated"] == true
            && has_condition(seen, "Ready")
            && seen["status"]["activeDigest"] == plugin["status"]["activeDigest"]
    })?;
    for before in planted.iter().filter(|object| object["data"].is_object()) {
        let now = stage.get(&address(before))?;
        let is_same = now["metadata"]["uid"] == before["metadata"]["uid"] && now["data"] == before["data"];
        ensure!(is_same, "{} has changed to {now:#}", address(before));
    }
    println!("ok: every ConfigMap and the generated Secret have kept their UID and their data");

    let child = |name: &str| format!("configmap/{name} -n {NAME}");
    stage.show(&["kubectl", "delete", "configmap/owned", "-n", NAME, "--wait=false"])?;
    stage.expect("the stored module makes a child again", &child("owned"), |seen| {
        seen["data"] == json!({ "spec": "from the spec", "config": "from the config", "lookedUp": "from a look-up" })
    })?;
    stage.show(&["kubectl", "delete", "keepsake/heirloom", "-n", NAME])?;
    stage.expect("the parent's child goes with it", &child("owned"), Value::is_null)?;
    stage.expect("its contribution is withdrawn", &format!("serviceaccount/contributed -n {NAME}"), |seen| {
        !seen.is_null() && seen["metadata"]["labels"]["tests.rehook.dev/given"].is_null()
    })?;
    ensure!(!stage.get(&child("retained"))?.is_null(), "the child that was to be retained has gone");

    stage.show(&["rehook", "uninstall", NAME, "--delete-crds", "--yes"])?;
    host::upgrade(stage, "shards={}", REPLICAS).map(drop)
}

/// Owners come first in the file. The server gives the parent a new UID, which its children must then name.
fn plant_all(stage: &mut Stage) -> Result<Vec<Value>> {
    let printed =
        Deserializer::from_str(&fs::read_to_string(STORED)?).into_iter().collect::<Result<Vec<Value>, _>>()?;
    let stored = printed.iter().flat_map(|one| if one["items"].is_array() { items(one) } else { slice::from_ref(one) });
    let (mut planted, mut renamed) = (Vec::new(), Vec::<(String, String)>::new());
    for object in stored {
        let text = renamed.iter().fold(object.to_string(), |text, (old, new)| text.replace(old, new));
        let created = plant(stage, serde_json::from_str(&text)?)?;
        if object["kind"] == "Keepsake" {
            let [old, new] = [object, &created].map(|it| it["metadata"]["uid"].as_str().unwrap_or_default().to_owned());
            renamed = vec![(claim_key(&old)?, claim_key(&new)?), (old, new)];
        }
        planted.push(created);
    }
    Ok(planted)
}

fn plant(stage: &mut Stage, mut object: Value) -> Result<Value> {
    let metadata = object["metadata"].as_object_mut().context("a stored object has no metadata")?;
    metadata.remove("resourceVersion");
    metadata.remove("uid");
    let managers = metadata.remove("managedFields");
    stage.feed(&["kubectl", "create", "-f", "-"], &object.to_string())?;

    let address = address(&object);
    let patch = |flags: &[&str], patch: Value| {
        let patch = patch.to_string();
        let words = ["kubectl", "patch", "--type=merge", "-p", &patch].into_iter().chain(address.split(' '));
        stage.read(&words.chain(flags.iter().copied()).collect::<Vec<_>>())
    };
    let is_crd = object["kind"] == "CustomResourceDefinition";
    if object["status"].is_object() && !is_crd {
        patch(&["--subresource=status"], json!({ "status": object["status"] }))?;
    }
    // A claim counts only while the host's field manager owns it.
    patch(&[], json!({ "metadata": { "managedFields": managers } }))?;
    if is_crd {
        stage.expect("the stored CRD is served", &address, |crd| has_condition(crd, "Established"))?;
    }
    stage.get(&address)
}

/// How that release named a parent's claim.
fn claim_key(parent_uid: &str) -> Result<String> {
    let digest = output(Command::new("sh").args(["-c", r#"printf %s/%s "$0" "$1" | sha256sum"#, NAME, parent_uid]))?;
    Ok(format!("claim.rehook.dev/{digest:.16}"))
}

/// The words that name the object to kubectl.
fn address(object: &Value) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let group = text(&object["apiVersion"]).split_once('/').map(|(group, _)| format!(".{group}")).unwrap_or_default();
    let namespace = object["metadata"]["namespace"].as_str().unwrap_or(NAME);
    format!("{}{group}/{} -n {namespace}", text(&object["kind"]).to_lowercase(), name(object))
}
