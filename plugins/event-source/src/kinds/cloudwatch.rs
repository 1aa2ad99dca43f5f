//! CloudWatch's logs and metrics.

use rehook_sdk::prelude::*;

use super::{
    Feed, Kind, OwnSpec,
    duration::{Duration, polling_interval},
};
use crate::source::invalid_spec;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Logs {
    /// The ARN of a log group, or of one stream in it.
    arn: String,
    /// The time between polls, such as 90s. The default is 5m.
    polling_interval: Option<Duration>,
    /// An older name for pollingInterval.
    polling_frequency: Option<Duration>,
}

impl OwnSpec for Logs {
    fn feed(self, kind: &Kind, _: &ObjectRef) -> Result<Feed> {
        let interval = polling_interval(self.polling_interval.or(self.polling_frequency));
        Ok(Feed::of_arn(self.arn, kind)?.with("POLLING_INTERVAL", interval))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Metrics {
    /// The AWS region, such as eu-west-1.
    #[schemars(length(min = 1))]
    region: String,
    /// The time between polls, such as 90s. The default is 5m.
    polling_interval: Option<Duration>,
    /// An older name for pollingInterval.
    polling_frequency: Option<Duration>,
    /// What to read. The adapter gets these as they are written.
    #[schemars(with = "Option<Vec<shape::Query>>")]
    metric_queries: Option<Vec<Value>>,
}

impl OwnSpec for Metrics {
    fn feed(self, kind: &Kind, source: &ObjectRef) -> Result<Feed> {
        let queries = self.metric_queries.unwrap_or_default();
        let is_ambiguous = |query: &Value| query["expression"].is_null() == query["metric"].is_null();
        if let Some(index) = queries.iter().position(is_ambiguous) {
            return Err(invalid_spec(format!(
                "spec.metricQueries[{index}] needs exactly one of expression and metric"
            )));
        }
        let namespace = source.namespace.as_deref().unwrap_or_default();
        let origin = format!("io.triggermesh.{}.{namespace}.{}", kind.lower_case(), source.name);
        Ok(Feed { origin, ..Feed::default() }
            .with("AWS_REGION", self.region)
            .with("QUERIES", Value::from(queries).to_string())
            .with("POLLING_INTERVAL", polling_interval(self.polling_interval.or(self.polling_frequency))))
    }
}

#[expect(dead_code, reason = "these only give the server a schema to check queries against")]
mod shape {
    use rehook_sdk::prelude::*;

    #[derive(JsonSchema)]
    pub struct Query {
        /// Tells the query from the others, in results and in expressions.
        name: String,
        /// Metric math over other queries. Give this or metric.
        expression: Option<String>,
        /// A statistic of one metric. Give this or expression.
        metric: Option<Statistic>,
    }

    #[derive(JsonSchema)]
    struct Statistic {
        /// Which metric.
        metric: Option<Metric>,
        /// The seconds that each data point covers.
        period: Option<i64>,
        /// Such as Sum or p99.
        stat: Option<String>,
        /// Such as Bytes.
        unit: Option<String>,
    }

    #[derive(JsonSchema)]
    #[serde(rename_all = "camelCase")]
    struct Metric {
        /// Such as Invocations.
        metric_name: Option<String>,
        /// Such as AWS/Lambda.
        namespace: Option<String>,
        /// Pairs that narrow the metric.
        dimensions: Option<Vec<Dimension>>,
    }

    #[derive(JsonSchema)]
    struct Dimension {
        /// Such as QueueName.
        name: Option<String>,
        /// What it must equal.
        value: Option<String>,
    }
}
