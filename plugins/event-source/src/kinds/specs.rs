//! The kinds whose specs are an ARN and a few settings.

use std::collections::BTreeMap;

use rehook_sdk::prelude::*;

use super::{
    Feed, Kind, OwnSpec,
    duration::{Duration, polling_interval},
};
use crate::source::invalid_spec;

#[derive(Deserialize, JsonSchema)]
pub struct Plain {
    /// The ARN of the pool, table or stream to follow.
    arn: String,
}

impl OwnSpec for Plain {
    fn feed(self, kind: &Kind, _: &ObjectRef) -> Result<Feed> {
        Feed::of_arn(self.arn, kind)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CodeCommit {
    /// The repository's ARN.
    arn: String,
    /// The branch to follow.
    branch: String,
    /// What to report: push, pull_request or both.
    #[schemars(length(min = 1))]
    event_types: Vec<String>,
}

impl OwnSpec for CodeCommit {
    fn feed(self, kind: &Kind, _: &ObjectRef) -> Result<Feed> {
        if let Some(other) = self.event_types.iter().find(|event| !matches!(event.as_str(), "push" | "pull_request")) {
            return Err(invalid_spec(format!("spec.eventTypes has {other:?}; use push or pull_request")));
        }
        let feed = Feed::of_arn(self.arn, kind)?.with("BRANCH", self.branch);
        let feed = feed.with("EVENT_TYPES", self.event_types.join(","));
        Ok(Feed { events: self.event_types, ..feed })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PerformanceInsights {
    /// The database instance's ARN.
    arn: String,
    /// The time between polls, such as 90s. The default is 5m.
    polling_interval: Option<Duration>,
    /// The names of the metrics to read, such as os.cpuUtilization.idle.avg.
    metrics: Option<Vec<String>>,
    /// An older name for metrics.
    metric_queries: Option<Vec<String>>,
}

impl OwnSpec for PerformanceInsights {
    fn feed(self, kind: &Kind, _: &ObjectRef) -> Result<Feed> {
        let metrics = self.metrics.or(self.metric_queries).filter(|metrics| !metrics.is_empty());
        let metrics = metrics.ok_or_else(|| invalid_spec("spec.metrics is empty; name at least one metric"))?;
        Ok(Feed::of_arn(self.arn, kind)?
            .with("POLLING_INTERVAL", polling_interval(self.polling_interval))
            .with("PI_METRICS", metrics.join(",")))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Topic {
    /// The topic's ARN.
    arn: String,
    /// Settings for whoever subscribes the source's address to the topic, such as DeliveryPolicy.
    #[serde(rename = "subscriptionAttributes")]
    _subscription_attributes: Option<BTreeMap<String, Value>>,
}

impl OwnSpec for Topic {
    fn feed(self, kind: &Kind, _: &ObjectRef) -> Result<Feed> {
        Feed::of_arn(self.arn, kind)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Queue {
    /// The queue's ARN.
    arn: String,
    /// How messages are taken from the queue.
    receive_options: Option<ReceiveOptions>,
    /// How the adapter turns a message into events, such as default or s3.
    message_processor: Option<String>,
    /// A server to use in place of AWS.
    endpoint: Option<Endpoint>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ReceiveOptions {
    /// How long a message that was taken stays hidden from other readers, such as 30s.
    visibility_timeout: Option<Duration>,
}

#[derive(Deserialize, JsonSchema)]
struct Endpoint {
    /// The server's URL.
    url: Option<String>,
}

impl OwnSpec for Queue {
    fn feed(self, kind: &Kind, _: &ObjectRef) -> Result<Feed> {
        let timeout = self.receive_options.and_then(|options| options.visibility_timeout);
        Ok(Feed::of_arn(self.arn, kind)?
            .with("SQS_VISIBILITY_TIMEOUT", timeout.map(|timeout| timeout.0))
            .with("SQS_MESSAGE_PROCESSOR", self.message_processor)
            .with("AWS_ENDPOINT_URL", self.endpoint.and_then(|endpoint| endpoint.url)))
    }
}
