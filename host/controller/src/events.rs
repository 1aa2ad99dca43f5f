//! Creates an Event.

use jiff::Timestamp;
use rehook_core::{names, object::ApiKind, problem::truncate, result::desired::Event};
use serde_json::{Value, json};

use crate::api::{Api, ApiError};

/// The server takes an Event about a cluster-scoped object only in the namespace `default`.
pub async fn send(api: &Api, plugin: &str, involved: Value, event: &Event) -> Result<(), ApiError> {
    // Within one second, kubectl lists Events by name.
    let stem = format!("{:.36}", names::plugin_id(plugin));
    let stem = format!("{}-{:x}", stem.trim_end_matches('.'), Timestamp::now().as_microsecond());
    let now = format!("{:.0}", Timestamp::now());
    let namespace = involved["namespace"].as_str().filter(|it| !it.is_empty()).unwrap_or("default");
    let body = json!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": { "generateName": stem, "namespace": namespace },
        "involvedObject": involved,
        "type": if event.warning { "Warning" } else { "Normal" },
        "reason": event.reason,
        "message": truncate(&event.message, 1024),
        "source": { "component": plugin },
        "reportingComponent": "rehook",
        "count": 1,
        "firstTimestamp": now,
        "lastTimestamp": now,
    });
    api.create(&ApiKind::new("v1", "Event", "events"), &body).await.map(drop)
}
