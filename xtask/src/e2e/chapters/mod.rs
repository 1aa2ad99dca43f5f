//! What only a node can show.

mod canary;
mod host;
mod postgres;
mod probes;
mod service;
mod upgrade;
mod webhooks;

use std::{collections::BTreeSet, time::Instant};

use anyhow::{Context, Result};
use serde_json::Value;

use super::images::Images;
use crate::stage::Stage;

/// Its name, the step that it goes on from, its title, and its work.
type Chapter = (&'static str, &'static str, &'static str, fn(&mut Stage, &Images) -> Result<()>);

const CHAPTERS: &[Chapter] = &[
    ("install", "", "The chart installs under restricted Pod Security", host::install),
    ("probes", "install", "The probes find a host that hangs", probes::hang),
    ("service", "install", "A WebApp answers through its Service", service::answer),
    ("canary", "service", "A canary whose Pods crash is rolled back", canary::crash),
    ("upgrade", "install", "The last release's objects are taken over", upgrade::take_over),
    ("webhooks", "install", "Webhooks answer through their Service", webhooks::answer),
    ("writes", "webhooks", "No write fails through a swap, a renewal and a restart", webhooks::keep_answering),
    ("postgres", "install", "A row in PostgreSQL outlasts day 2", postgres::keep_a_row),
];

/// The steps in a list with commas and those that they go on from, or else all.
pub fn choose(only: Option<&str>) -> Result<BTreeSet<&'static str>> {
    let all: Vec<_> = CHAPTERS.iter().map(|(name, ..)| *name).collect();
    let mut wanted = only.map_or_else(|| all.clone(), |list| list.split(',').collect());
    let mut chosen = BTreeSet::new();
    while let Some(step) = wanted.pop() {
        let found = CHAPTERS.iter().find(|(name, ..)| *name == step);
        let (name, earlier, ..) = found.with_context(|| format!("`{step}` is no step; use {}", all.join(", ")))?;
        chosen.insert(*name);
        wanted.extend(Some(*earlier).filter(|earlier| !earlier.is_empty()));
    }
    Ok(chosen)
}

pub fn run(stage: &mut Stage, images: &Images, steps: &BTreeSet<&str>) -> Result<()> {
    for (number, (_, _, title, chapter)) in (1..).zip(CHAPTERS).filter(|(_, (name, ..))| steps.contains(name)) {
        println!("\n== {number}. {title}");
        let began = Instant::now();
        let outcome = chapter(stage, images).and_then(|()| stage.check_background());
        outcome.inspect_err(|_| print_evidence(stage)).with_context(|| format!("step {number} failed"))?;
        println!("\nStep {number} passed in {} s.", began.elapsed().as_secs());
    }
    println!("\n{} of {} steps ran, and all passed.", steps.len(), CHAPTERS.len());
    Ok(())
}

fn print_evidence(stage: &Stage) {
    stage.print_logs(5);
    for namespace in [host::NAMESPACE, super::NAMESPACE] {
        let _ = stage.show(&["kubectl", "get", "pods", "-n", namespace]);
        let _ = stage.show(&["kubectl", "events", "--types=Warning", "-n", namespace]);
    }
    let _ = stage.show(&["kubectl", "logs", "-n", host::NAMESPACE, "-l", host::LABEL, "--prefix", "--tail=40"]);
}

fn items(list: &Value) -> &[Value] {
    list["items"].as_array().map_or(&[], Vec::as_slice)
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

/// The status of a Pod's only container.
fn container(pod: &Value) -> &Value {
    &pod["status"]["containerStatuses"][0]
}
