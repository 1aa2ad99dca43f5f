//! A source's status fields and conditions.

use rehook_sdk::prelude::*;

use crate::{availability::Availability, diagnosis::as_reason, source::Source};

// An adapter may write fields of its own.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct Status {
    /// Where the events go. Absent while the sink cannot be resolved.
    #[serde(skip_serializing_if = "Option::is_none")]
    sink_uri: Option<String>,
    /// The CloudEvents that the source sends.
    ce_attributes: Vec<EventAttributes>,
    /// Where a Knative adapter takes requests for this source.
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<Address>,
    /// The queue that an S3 source reads.
    #[serde(rename = "queueARN", skip_serializing_if = "Option::is_none")]
    queue_arn: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct EventAttributes {
    /// The events' type attribute.
    r#type: String,
    /// The events' source attribute.
    source: String,
}

#[derive(Serialize, JsonSchema)]
struct Address {
    /// The adapter's URL, then the source's namespace and name.
    url: String,
}

pub fn report(wanted: &mut Desired, source: &Source, sink: Result<&str, &Problem>, adapter: Availability) {
    let events = source.feed.events.iter().map(String::as_str).chain(source.kind.events.iter().copied());
    let attributes = events.map(|event| EventAttributes {
        r#type: format!("com.amazon.{}.{event}", source.kind.service),
        source: source.feed.origin.clone(),
    });
    wanted.set_status(Status {
        sink_uri: sink.ok().map(str::to_owned),
        ce_attributes: attributes.collect(),
        address: adapter.address.map(|url| Address { url }),
        queue_arn: source.feed.queue_arn.clone(),
    });

    let sink_provided = match sink {
        Ok(_) => Condition::new("SinkProvided", true, "SinkResolved"),
        Err(problem) => Condition::new("SinkProvided", false, &problem.reason).because(&problem.message),
    };
    let own = [sink_provided, adapter.deployed];
    wanted.set_condition(ready(own.iter().chain(&subscribed(&source.status))));
    own.into_iter().for_each(|condition| wanted.set_condition(condition));
}

/// Subscribing takes a call to AWS, so this condition counts only once someone else has written it.
fn subscribed(status: &Value) -> Option<Condition> {
    let found = condition_of(status, "Subscribed");
    let truth = match found["status"].as_str()? {
        "True" => Truth::True,
        "False" => Truth::False,
        _ => Truth::Unknown,
    };
    let reason = found["reason"].as_str().and_then(as_reason).unwrap_or_else(|| "NotSubscribed".into());
    Some(Condition::new("Subscribed", truth, reason).because(found["message"].as_str().unwrap_or_default()))
}

fn ready<'a>(parts: impl Iterator<Item = &'a Condition>) -> Condition {
    match parts.filter(|part| part.status != Truth::True).min_by_key(|part| part.status == Truth::Unknown) {
        Some(worst) => Condition { type_: "Ready".into(), ..worst.clone() },
        None => Condition::new("Ready", true, "SourceReady"),
    }
}

/// Null if the status has none of this type.
pub fn condition_of<'a>(status: &'a Value, type_: &str) -> &'a Value {
    let mut conditions = status["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == type_).unwrap_or_default()
}
