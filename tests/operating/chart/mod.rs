//! The Helm chart, with the real `helm`.

mod alerts;
mod lifecycle;
mod rendering;

use rehook_tests::{Run, Value, documents, helm, workspace};

const IN_NAMESPACE: &str = "--namespace=rehook-system";
const MONITORED: &str = "--set=serviceMonitor.enabled=true,prometheusRule.enabled=true,grafanaDashboard.enabled=true";

fn chart() -> String {
    workspace().join("deploy/chart").display().to_string()
}

fn template(flags: &[&str]) -> Run {
    helm(&["template", "rehook", &chart(), IN_NAMESPACE]).args(flags)
}

#[track_caller]
fn rendered(flags: &[&str]) -> Vec<Value> {
    documents(&template(flags).ok())
}

#[track_caller]
fn find<'a>(objects: &'a [Value], kind: &str, name: &str) -> &'a Value {
    let found = objects.iter().find(|object| object["kind"] == kind && object["metadata"]["name"] == name);
    found.unwrap_or_else(|| panic!("there is no {kind} {name}"))
}

fn container(deployment: &Value) -> &Value {
    &deployment["spec"]["template"]["spec"]["containers"][0]
}
