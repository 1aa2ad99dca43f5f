//! The table of kinds. All that sets one apart is its row and its spec type.

mod cloudwatch;
mod duration;
mod s3;
mod specs;

use rehook_sdk::prelude::*;
use serde::de::DeserializeOwned;

use crate::{arn::Arn, source::CommonSpec, status::Status};

pub const GROUP: &str = "sources.triggermesh.io";

pub static KINDS: [Kind; 11] = [
    Kind::of::<cloudwatch::Logs>("AWSCloudWatchLogsSource", "logs", &["log"], Adapter::Dedicated),
    Kind::of::<cloudwatch::Metrics>(
        "AWSCloudWatchSource",
        "cloudwatch",
        &["metrics.metric", "metrics.message"],
        Adapter::Dedicated,
    ),
    Kind::of::<specs::CodeCommit>("AWSCodeCommitSource", "codecommit", &[], Adapter::Dedicated),
    Kind::of::<specs::Plain>("AWSCognitoIdentitySource", "cognito-identity", &["sync_trigger"], Adapter::Dedicated),
    Kind::of::<specs::Plain>("AWSCognitoUserPoolSource", "cognito-idp", &["sync_trigger"], Adapter::Dedicated),
    Kind::of::<specs::Plain>("AWSDynamoDBSource", "dynamodb", &["stream_record"], Adapter::Dedicated),
    Kind::of::<specs::Plain>("AWSKinesisSource", "kinesis", &["stream_record"], Adapter::Dedicated),
    Kind::of::<specs::PerformanceInsights>("AWSPerformanceInsightsSource", "rds", &["pi.metric"], Adapter::Dedicated),
    Kind::of::<s3::Bucket>("AWSS3Source", "s3", &["testevent"], Adapter::QueueReader),
    Kind::of::<specs::Topic>("AWSSNSSource", "sns", &["notification"], Adapter::MultiTenant),
    Kind::of::<specs::Queue>("AWSSQSSource", "sqs", &["message"], Adapter::QueueReader),
];

pub fn named(name: &str) -> Result<&'static Kind> {
    let found = KINDS.iter().find(|kind| kind.name == name);
    found.ok_or_else(|| Failure::permanent("InvalidParent", format!("{name} is not one of the AWS source kinds")))
}

pub struct Kind {
    pub name: &'static str,
    /// As ARNs and event types spell it.
    pub service: &'static str,
    /// The events that every source of the kind sends.
    pub events: &'static [&'static str],
    pub adapter: Adapter,
    pub feed: fn(&Observed) -> Result<Feed>,
    pub schema: fn() -> Value,
    bare_crd: fn(ApiKind) -> Crd,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Adapter {
    /// A Deployment for each source, of the kind's own image.
    Dedicated,
    /// A Deployment for each source, of the image that reads an SQS queue.
    QueueReader,
    /// One Knative Service for all of a namespace's sources, which it reads for itself.
    MultiTenant,
}

impl Adapter {
    /// The image's name, where that is not the kind's.
    pub fn program(self) -> Option<&'static str> {
        (self == Self::QueueReader).then_some("awssqssource")
    }
}

impl Kind {
    const fn of<Own: OwnSpec>(
        name: &'static str,
        service: &'static str,
        events: &'static [&'static str],
        adapter: Adapter,
    ) -> Self {
        Self {
            name,
            service,
            events,
            adapter,
            feed: |seen| {
                let parent: Object<Own> = seen.parent()?;
                let source = parent.reference();
                parent.spec.feed(named(&source.kind)?, &source)
            },
            schema: || schemars::schema_for!(WholeSpec<Own>).to_value(),
            bare_crd: Crd::namespaced::<WholeSpec<Own>>,
        }
    }

    pub fn lower_case(&self) -> String {
        self.name.to_lowercase()
    }

    pub fn plural(&self) -> String {
        format!("{}s", self.lower_case())
    }

    /// The name of the ServiceAccount, the RoleBinding, the ClusterRole and a multi-tenant adapter.
    pub fn shared_name(&self) -> String {
        format!("{}-adapter", self.lower_case())
    }

    pub fn crd(&self) -> Crd {
        let crd = (self.bare_crd)(ApiKind::new(format!("{GROUP}/v1alpha1"), self.name, self.plural()))
            .status::<Status>()
            .preserve_unknown_fields()
            .label("duck.knative.dev/source", "true")
            .column("Reason", "string", ".status.conditions[?(@.type==\"Ready\")].reason")
            .column("Sink", "string", ".status.sinkUri");
        let crd = ["all", "knative", "eventing", "sources"].into_iter().fold(crd, Crd::category);
        if self.adapter == Adapter::MultiTenant { crd.column("URL", "string", ".status.address.url") } else { crd }
    }
}

/// Sends events from an AWS service to a sink.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "the halves are parsed apart, as flattening would hide the path of a bad field")]
struct WholeSpec<Own> {
    #[serde(flatten)]
    own: Own,
    #[serde(flatten)]
    common: CommonSpec,
}

/// The fields of a spec that belong to its kind.
trait OwnSpec: DeserializeOwned + JsonSchema {
    fn feed(self, kind: &Kind, source: &ObjectRef) -> Result<Feed>;
}

/// What a source's own fields come to.
#[derive(Default)]
pub struct Feed {
    /// The `source` attribute of its events.
    pub origin: String,
    /// The events that the spec adds to the kind's.
    pub events: Vec<String>,
    pub environment: Vec<(&'static str, String)>,
    /// The queue that a bucket's notifications pass through.
    pub queue_arn: Option<String>,
}

impl Feed {
    fn of_arn(arn: String, kind: &Kind) -> Result<Self> {
        Arn::parse("arn", &arn, kind.service)?;
        Ok(Self { environment: vec![("ARN", arn.clone())], origin: arn, ..Self::default() })
    }

    fn with(mut self, variable: &'static str, value: impl Into<Option<String>>) -> Self {
        self.environment.extend(value.into().map(|value| (variable, value)));
        self
    }
}
