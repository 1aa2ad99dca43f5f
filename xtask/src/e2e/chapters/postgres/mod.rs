//! The postgres plugin with real servers. One row must outlast all that is done to them.

mod client;
mod database;
mod deletion;

use std::fs;

use anyhow::{Context, Result, ensure};
use client::Login;
use serde_json::{Value, json};

use super::{container, items, name};
use crate::{
    e2e::images::Images,
    stage::{Stage, has_condition},
};

const PLUGIN: &str = "plugins.rehook.dev/postgres";
const POSTGRES: &str = "postgres/shop";
const PODS: &str = "pods -l app.kubernetes.io/name=postgres";
const PRIMARY: &str = "pod/shop-primary-0";
const SUPERUSER: Login = Login { secret: "shop-superuser", key: "uri" };
const READER: Login = Login { key: "replicas-uri", ..SUPERUSER };
const ROW: &str = "written at the start";

pub fn keep_a_row(stage: &mut Stage, images: &Images) -> Result<()> {
    let image = images.postgres.as_deref().context("PostgreSQL's image was not built")?;
    stage.show(&["rehook", "install", &stage.module("postgres"), "--yes"])?;
    stage.apply(&manifest("Postgres", "shop", json!({ "image": image, "replicas": 2 })))?;
    expect_ready(stage, POSTGRES)?;
    client::start(stage, image, SUPERUSER.secret)?;
    SUPERUSER.run(stage, &format!("CREATE TABLE kept AS SELECT '{ROW}' AS note"))?;
    expect_row(stage, "at first")?;
    let plain = SUPERUSER.uri(stage)?.replace("sslmode=require", "sslmode=disable");
    client::expect_refusal(stage, "a login without TLS is refused", &plain, "no encryption")?;

    restart(stage)?;
    expect_row(stage, "after a rolling restart")?;
    let servers = incarnations(stage)?;
    swap(stage)?;
    expect_row(stage, "after a swap")?;
    rotate(stage, SUPERUSER)?;
    expect_row(stage, "after a rotation")?;
    grow(stage)?;
    expect_row(stage, "on the grown volumes")?;
    ensure!(incarnations(stage)? == servers, "a server was restarted");
    println!("ok: the swap, the rotation and the growth restarted no server");

    database::serve(stage)?;
    deletion::back_up(stage, image)?;
    deletion::with_namespace(stage, image)
}

fn restart(stage: &mut Stage) -> Result<()> {
    let before = stage.get(PRIMARY)?;
    patch(stage, POSTGRES, json!({ "parameters": { "max_connections": "many" } }))?;
    stage
        .expect("a bad setting breaks one replica", "pod/shop-replicas-1", |pod| container(pod)["restartCount"] != 0)?;
    ensure!(stage.get(PRIMARY)?["metadata"]["uid"] == before["metadata"]["uid"], "it has reached the primary");
    expect_row(stage, "meanwhile")?;

    // Less than before, which a replica cannot take up until the primary has.
    patch(stage, POSTGRES, json!({ "parameters": { "max_connections": "50" } }))?;
    SUPERUSER.expect(stage, "a good one reaches the primary", "SHOW max_connections", "50")?;
    expect_ready(stage, POSTGRES)?;
    let primary = stage.get(PRIMARY)?;
    for replica in items(&stage.get(PODS)?).iter().filter(|pod| name(pod) != name(&primary)) {
        let [started, replaced] =
            [&container(replica)["state"]["running"]["startedAt"], &primary["metadata"]["creationTimestamp"]];
        let is_in_order = replica["spec"]["volumes"].to_string().contains(files_of(&primary)?)
            && started.as_str().is_some_and(|started| Some(started) <= replaced.as_str());
        ensure!(is_in_order, "{} did not restart before the primary: {replica:#}", name(replica));
    }
    println!("ok: both replicas restarted before the primary");
    Ok(())
}

/// The ConfigMap that has the settings.
fn files_of(pod: &Value) -> Result<&str> {
    let mut volumes = pod["spec"]["volumes"].as_array().into_iter().flatten();
    volumes.find_map(|volume| volume["configMap"]["name"].as_str()).context("the Pod mounts no ConfigMap")
}

/// To the same code with an empty custom section, which makes it another module.
fn swap(stage: &mut Stage) -> Result<()> {
    let (before, module) = (stage.get(PLUGIN)?, stage.scratch("postgres-next.wasm"));
    fs::write(&module, [&fs::read(stage.module("postgres"))?[..], b"\x00\x05\x04next"].concat())?;
    stage.show(&["rehook", "install", &module, "--yes", "--soak", "2"])?;
    stage.expect("the new module serves", PLUGIN, |plugin| {
        has_condition(plugin, "Ready") && plugin["status"]["activeDigest"] != before["status"]["activeDigest"]
    })?;
    expect_ready(stage, POSTGRES)
}

fn rotate(stage: &mut Stage, login: Login) -> Result<()> {
    let old = login.uri(stage)?;
    stage.show(&["kubectl", "annotate", "secret", login.secret, "rehook.dev/rotate=1"])?;
    stage.wait("the Secret has a new URI, which works", |stage| {
        let new = login.uri(stage)?;
        ensure!(new != old, "it has the old one");
        client::query(stage, &new, "SELECT 1")
    })?;
    client::expect_refusal(stage, "the old one does not", &old, "password authentication failed")
}

fn grow(stage: &mut Stage) -> Result<()> {
    patch(stage, POSTGRES, json!({ "storage": { "size": "2Gi" } }))?;
    let is_grown = |claim: &Value| claim["spec"]["resources"]["requests"]["storage"] == "2Gi";
    stage
        .expect("all four claims ask for 2Gi", "pvc", |all| items(all).iter().filter(|it| is_grown(it)).count() == 4)?;
    stage.expect("so do the templates of both StatefulSets", "statefulsets", |sets| {
        items(sets).iter().filter(|set| is_grown(&set["spec"]["volumeClaimTemplates"][0])).count() == 2
    })?;
    expect_ready(stage, POSTGRES)
}

/// Also writes, to see that the replicas still follow.
fn expect_row(stage: &mut Stage, when: &str) -> Result<()> {
    SUPERUSER.expect(stage, &format!("{when}, the primary has the row"), "TABLE kept", ROW)?;
    SUPERUSER.run(stage, &format!("COMMENT ON TABLE kept IS '{when}'"))?;
    let replicated = "SELECT pg_is_in_recovery(), note, obj_description('kept'::regclass) FROM kept";
    READER.expect(stage, "a replica has it, and a later write", replicated, &format!("t|{ROW}|{when}"))
}

/// Each server's UID and count of restarts.
fn incarnations(stage: &Stage) -> Result<Vec<[Value; 2]>> {
    let of = |pod: &Value| [pod["metadata"]["uid"].clone(), container(pod)["restartCount"].clone()];
    Ok(items(&stage.get(PODS)?).iter().map(of).collect())
}

fn expect_ready(stage: &mut Stage, object: &str) -> Result<()> {
    let is_ready = |seen: &Value| {
        seen["status"]["observedGeneration"] == seen["metadata"]["generation"]
            && has_condition(seen, "Synced")
            && has_condition(seen, "Ready")
    };
    stage.expect(&format!("{object} is Synced and Ready"), object, is_ready).map(drop)
}

fn patch(stage: &Stage, object: &str, spec: Value) -> Result<()> {
    stage.show(&["kubectl", "patch", object, "--type=merge", "-p", &json!({ "spec": spec }).to_string()])
}

fn manifest(kind: &str, name: &str, spec: Value) -> String {
    format!("apiVersion: plugins.rehook.dev/v1alpha1\nkind: {kind}\nmetadata: {{name: {name}}}\nspec: {spec}\n")
}
