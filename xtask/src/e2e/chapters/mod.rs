//! What only a node can show.

mod canary;
mod host;
mod probes;
mod service;
mod upgrade;
mod webhooks;

use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::Value;

use super::images::Images;
use crate::stage::Stage;

type Chapter = (&'static str, fn(&mut Stage, &Images) -> Result<()>);

/// Each begins where the one before it ended.
const CHAPTERS: &[Chapter] = &[
    ("The chart installs under restricted Pod Security", host::install),
    ("The probes find a host that hangs", probes::hang),
    ("A WebApp answers through its Service", service::answer),
    ("A canary whose Pods crash is rolled back", canary::crash),
    ("The last release's objects are taken over", upgrade::take_over),
    ("Webhooks answer through their Service", webhooks::answer),
    ("No write fails through a swap, a renewal and a restart", webhooks::keep_answering),
];

pub fn run(stage: &mut Stage, images: &Images) -> Result<()> {
    for (number, (title, chapter)) in (1..).zip(CHAPTERS) {
        println!("\n== {number}. {title}");
        let began = Instant::now();
        let outcome = chapter(stage, images).and_then(|()| stage.check_background());
        outcome.inspect_err(|_| print_evidence(stage)).with_context(|| format!("step {number} failed"))?;
        println!("\nStep {number} passed in {} s.", began.elapsed().as_secs());
    }
    println!("\nAll {} steps passed.", CHAPTERS.len());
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
