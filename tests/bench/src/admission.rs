//! The time of a request that passes a mutating and a validating webhook, as a client of the API server sees it.

use std::{
    fs,
    net::TcpListener,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::{
    Options,
    api::Fleet,
    arena::{Arena, PATIENCE},
    contender::Contender,
    figures::{Figures, Measure, quantile},
    process::Process,
};

const WARM_UP: usize = 200;
const REQUESTS: usize = 5000;

/// Both serve at once, a kind each, and requests alternate. So a pause of the server or the machine favours neither.
pub async fn measure(options: &Options, figures: &mut Figures) -> Result<()> {
    let arena = Arena::start(options).await?;
    let lanes = [(Contender::Rehook, Fleet::other(0)), (Contender::Operator, Fleet::other(1))];
    let _host = start_host(&arena, &lanes[0].1, &lanes[1].1)?;
    let _operator = start_operator(&arena, &lanes[1].1)?;
    for (_, fleet) in &lanes {
        wait_until_served(&arena, fleet).await?;
    }

    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..WARM_UP + REQUESTS {
        for ((_, fleet), times) in lanes.iter().zip(&mut times) {
            let began = Instant::now();
            let shelf = create(&arena, fleet, 3).await?;
            times.push(began.elapsed().as_secs_f64() * 1000.0);
            ensure!(shelf["spec"]["colour"] == "gray", "a webhook was skipped: {shelf}");
        }
    }
    for ((contender, _), times) in lanes.iter().zip(&times) {
        figures.add(Measure::AdmissionP50Millis, contender.name(), quantile(&times[WARM_UP..], 0.5));
        figures.add(Measure::AdmissionP99Millis, contender.name(), quantile(&times[WARM_UP..], 0.99));
    }
    Ok(())
}

/// Serves the conformance plugin's Shelf in one group, and leaves just its CRD in the other.
fn start_host(arena: &Arena<'_>, served: &Fleet, left: &Fleet) -> Result<Process> {
    let address = free_address()?;
    let flags = [format!("--webhook-address={address}"), format!("--webhook-url=https://{address}")];
    let host = Contender::Rehook.start_with(arena, served, &flags)?;
    let module = arena.options.modules.join("conformance.wasm").display().to_string();
    for (fleet, release) in [(left, "last"), (served, "new")] {
        let config = arena.cluster.folder().join("shelf.json");
        fs::write(&config, json!({ "shelf": { "group": fleet.group(), "release": release } }).to_string())?;
        let config = config.display().to_string();
        arena.rehook(&["install", &module, "--name", &fleet.name, "--config", &config, "--yes"])?;
    }
    arena.rehook(&["uninstall", &left.name, "--yes"])?;
    Ok(host)
}

fn start_operator(arena: &Arena<'_>, fleet: &Fleet) -> Result<Process> {
    let binding = ["--clusterrole=cluster-admin", "--serviceaccount=rehook-system:rehook"];
    arena.kubectl(&[&["create", "clusterrolebinding", "contender"], &binding[..]].concat())?;
    Contender::Operator.start_with(arena, fleet, &[format!("--webhook-address={}", free_address()?)])
}

fn free_address() -> Result<String> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string())
}

async fn wait_until_served(arena: &Arena<'_>, fleet: &Fleet) -> Result<()> {
    let began = Instant::now();
    loop {
        let refuses = create(arena, fleet, 11).await.is_err_and(|it| format!("{it:#}").contains("must be at most 10"));
        if refuses && create(arena, fleet, 3).await.is_ok_and(|shelf| shelf["spec"]["colour"] == "gray") {
            return Ok(());
        }
        ensure!(began.elapsed() < PATIENCE, "the webhooks of {} never answered", fleet.group());
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

/// A dry run, which leaves out etcd's time and starts no reconcile.
async fn create(arena: &Arena<'_>, fleet: &Fleet, replicas: u32) -> Result<Value> {
    let (api_version, spec) = (format!("{}/v1", fleet.group()), json!({ "replicas": replicas, "colour": "grey" }));
    let shelf = json!({ "apiVersion": api_version, "kind": "Shelf", "metadata": { "name": "timed" }, "spec": spec });
    arena.admin.dry_run(&format!("/apis/{api_version}/namespaces/default/shelves"), &shelf).await
}
