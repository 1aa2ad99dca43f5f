//! The `Deployed` condition and the address, from the live adapter.

use rehook_sdk::prelude::*;

use crate::{adapter, diagnosis, kinds::Adapter, source::Source, status::condition_of};

pub const DEPLOYED: &str = "Deployed";
const UNAVAILABLE: &str = "AdapterUnavailable";

pub struct Availability {
    pub deployed: Condition,
    pub address: Option<String>,
}

pub fn judge(seen: &Observed, source: &Source) -> Result<Availability> {
    let target = adapter::reference(source);
    let name = format!("{} {}", target.kind, target.name);
    let Some(child) = seen.child(&target) else {
        let message = format!("{name} has not been created; the Synced condition says why");
        let deployed = Condition::new(DEPLOYED, Truth::Unknown, UNAVAILABLE).because(message);
        return Ok(Availability { deployed, address: None });
    };
    let status = child.object::<Value>()?["status"].take();
    let is_knative = source.kind.adapter == Adapter::MultiTenant;
    let summary = condition_of(&status, if is_knative { "Ready" } else { "Available" });

    let deployed = if summary["status"] == "True" {
        Condition::new(DEPLOYED, true, "AdapterAvailable")
    } else {
        let cause = if is_knative { diagnosis::of_revision(&status) } else { diagnosis::of_pods(pods(seen, source)?) };
        let reason = cause.as_ref().map_or(UNAVAILABLE, |cause| &cause.reason);
        // A pod that the server refused leaves no trace but this condition.
        let refusal = condition_of(&status, "ReplicaFailure")["message"].as_str();
        let detail = cause.as_ref().map(|cause| cause.message.as_str()).or(refusal).or(summary["message"].as_str());
        let detail = detail.map(|detail| format!(": {detail}")).unwrap_or_default();
        Condition::new(DEPLOYED, false, reason).because(format!("{name} is unavailable{detail}"))
    };
    let url = status["url"].as_str().or(status["address"]["url"].as_str()).filter(|url| !url.is_empty());
    let address = url.map(|url| format!("{}/{}/{}", url.trim_end_matches('/'), source.namespace, source.name));
    Ok(Availability { deployed, address })
}

fn pods(seen: &Observed, source: &Source) -> Result<Vec<Value>> {
    let terms: Vec<String> = adapter::selector(source).iter().map(|(key, value)| format!("{key}={value}")).collect();
    Ok(seen.list_objects("v1", "Pod", None, &terms.join(","))?)
}
