//! S3, whose notifications arrive through an SQS queue.

use std::collections::BTreeSet;

use rehook_sdk::prelude::*;

use super::{Feed, Kind, OwnSpec};
use crate::{arn::Arn, source::invalid_spec};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Bucket {
    /// The bucket's ARN. Unless a queue is named, it must include the region and the account.
    arn: String,
    /// The notifications that the bucket sends, such as s3:ObjectCreated:*.
    event_types: Vec<String>,
    /// The queue that the bucket notifies. The default is s3-events_BUCKET, in the bucket's region and account.
    #[serde(rename = "queueARN")]
    queue_arn: Option<String>,
    /// Another way to name the queue.
    destination: Option<Destination>,
}

#[derive(Deserialize, JsonSchema)]
struct Destination {
    /// An SQS queue.
    sqs: Option<Queue>,
}

#[derive(Deserialize, JsonSchema)]
struct Queue {
    /// The queue's ARN.
    #[serde(rename = "queueARN")]
    queue_arn: String,
}

impl OwnSpec for Bucket {
    fn feed(self, kind: &Kind, _: &ObjectRef) -> Result<Feed> {
        let Arn { partition, region, account, resource: bucket } = Arn::parse("arn", &self.arn, kind.service)?;
        let nested = self.destination.and_then(|to| to.sqs).map(|sqs| ("destination.sqs.queueARN", sqs.queue_arn));
        let queue = match self.queue_arn.map(|arn| ("queueARN", arn)).or(nested) {
            Some((field, arn)) => {
                Arn::parse(field, &arn, "sqs")?;
                arn
            }
            None if region.is_empty() || account.is_empty() => {
                return Err(invalid_spec("spec.arn has no region or no account; add them, or set spec.queueARN"));
            }
            None => format!("arn:{partition}:sqs:{region}:{account}:s3-events_{bucket}"),
        };
        let events: BTreeSet<String> = self.event_types.iter().map(|text| event_family(text)).collect::<Result<_>>()?;
        let feed = Feed {
            origin: format!("arn:{partition}:s3:::{bucket}"),
            events: events.into_iter().collect(),
            queue_arn: Some(queue.clone()),
            ..Feed::default()
        };
        Ok(feed.with("ARN", queue).with("SQS_MESSAGE_PROCESSOR", "s3".to_owned()))
    }
}

fn event_family(notification: &str) -> Result<String> {
    match notification.split(':').collect::<Vec<_>>()[..] {
        ["s3", family, ..] if !family.is_empty() => Ok(family.to_lowercase()),
        _ => Err(invalid_spec(format!("spec.eventTypes has {notification:?}; write one such as s3:ObjectCreated:*"))),
    }
}
