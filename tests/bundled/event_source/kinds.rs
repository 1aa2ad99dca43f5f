//! The ten kinds that run as Deployments, on a cluster without Knative.

use super::*;

fn arn(service: &str, resource: &str) -> String {
    format!("arn:aws:{service}:eu-west-1:111122223333:{resource}")
}

/// A kind, a spec, the variables that it gives, and its event types less `com.amazon.`.
fn cases() -> Vec<(&'static str, Value, Value, &'static [&'static str])> {
    let plain =
        |kind, arn: String, events: &'static [&str]| (kind, json!({ "arn": arn }), json!({ "ARN": arn }), events);
    let metric = json!({ "metricName": "Errors", "namespace": "Shop", "dimensions": [{ "name": "a", "value": "b" }] });
    let queries = json!([
        { "name": "errors", "metric": { "period": 30, "stat": "Sum", "unit": "Count", "metric": metric } },
        { "name": "doubled", "expression": "errors * 2", "label": "kept though unknown" },
    ]);
    let (logs, repository, database) =
        (arn("logs", "log-group:/shop:*"), arn("codecommit", "shop"), arn("rds", "db:a"));
    vec![
        (
            "AWSCloudWatchLogsSource",
            json!({ "arn": logs, "pollingInterval": "1m30s" }),
            json!({ "ARN": logs, "POLLING_INTERVAL": "1m30s" }),
            &["logs.log"],
        ),
        (
            "AWSCloudWatchSource",
            json!({ "region": "eu-west-1", "metricQueries": queries }),
            json!({ "AWS_REGION": "eu-west-1", "QUERIES": queries.to_string(), "POLLING_INTERVAL": "5m" }),
            &["cloudwatch.metrics.metric", "cloudwatch.metrics.message"],
        ),
        (
            "AWSCodeCommitSource",
            json!({ "arn": repository, "branch": "main", "eventTypes": ["push", "pull_request"] }),
            json!({ "ARN": repository, "BRANCH": "main", "EVENT_TYPES": "push,pull_request" }),
            &["codecommit.push", "codecommit.pull_request"],
        ),
        plain(
            "AWSCognitoIdentitySource",
            arn("cognito-identity", "identitypool/a:b"),
            &["cognito-identity.sync_trigger"],
        ),
        plain("AWSCognitoUserPoolSource", arn("cognito-idp", "userpool/a"), &["cognito-idp.sync_trigger"]),
        plain("AWSDynamoDBSource", arn("dynamodb", "table/a"), &["dynamodb.stream_record"]),
        plain("AWSKinesisSource", arn("kinesis", "stream/a"), &["kinesis.stream_record"]),
        (
            "AWSPerformanceInsightsSource",
            json!({ "arn": database, "pollingInterval": "40s", "metrics": ["db.load.avg", "os.swap.in.avg"] }),
            json!({ "ARN": database, "POLLING_INTERVAL": "40s", "PI_METRICS": "db.load.avg,os.swap.in.avg" }),
            &["rds.pi.metric"],
        ),
        (
            "AWSS3Source",
            json!({ "arn": arn("s3", "photos"), "eventTypes": ["s3:ObjectCreated:Put", "s3:ObjectCreated:Copy"] }),
            json!({ "ARN": arn("sqs", "s3-events_photos"), "SQS_MESSAGE_PROCESSOR": "s3" }),
            &["s3.objectcreated", "s3.testevent"],
        ),
        (
            "AWSSQSSource",
            json!({ "arn": QUEUE, "receiveOptions": { "visibilityTimeout": "45s" }, "note": { "kept": true } }),
            json!({ "ARN": QUEUE, "SQS_VISIBILITY_TIMEOUT": "45s" }),
            &["sqs.message"],
        ),
    ]
}

#[test]
fn every_deployment_kind_is_served_and_then_silent() {
    let t = Sources::installed();
    let key = json!({ "name": "aws", "key": "secret" });
    let mut cases = cases();
    let mut sources = Vec::new();
    for (kind, spec, ..) in &mut cases {
        spec["credentials"] =
            json!({ "accessKeyID": { "value": "id" }, "secretAccessKey": { "valueFromSecret": key } });
        spec["sink"] = json!({ "uri": SINK });
        sources.push(t.source(kind, "s", spec.clone()));
    }
    for ((kind, spec, mut variables, events), source) in cases.into_iter().zip(&sources) {
        let (live, lower) = (source.wait_ready(), kind.to_lowercase());
        assert_eq!(live["spec"], spec);
        let origin = match kind {
            "AWSCloudWatchSource" => format!("io.triggermesh.awscloudwatchsource.{}.s", t.name),
            "AWSS3Source" => "arn:aws:s3:::photos".into(),
            _ => text(&spec["arn"]),
        };
        let attributes = events.iter().map(|event| json!({ "type": format!("com.amazon.{event}"), "source": origin }));
        assert_eq!(live["status"]["ceAttributes"], Value::from_iter(attributes));
        assert_eq!((&live["status"]["sinkUri"], live["status"].get("address")), (&json!(SINK), None));

        let common = json!({
            "K_COMPONENT": lower, "K_SINK": SINK, "NAMESPACE": t.name, "NAME": "s",
            "AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": { "secretKeyRef": key },
        });
        variables.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
        assert_eq!(environment(&t.deployment(&format!("{lower}-s"))), variables);
    }
    assert_mentions(&t.wait_event("IgnoredFields", "s"), &["spec.note"]);

    let long = t.queue(&"f".repeat(63), json!({ "uri": SINK }));
    long.wait_ready();
    assert!(t.deployment(&format!("awssqssource-fbf7eabc34ef6680023ceabd42abbd53{}", "f".repeat(18))).exists());
    t.queue(&"f".repeat(200), json!({ "uri": SINK })).wait_ready();

    let wrong = t.source("AWSKinesisSource", "wrong", json!({ "arn": QUEUE }));
    assert_mentions(&wrong.wait_problem("InvalidSpec"), &["spec.arn", "kinesis"]);
    let patch = json!({ "spec": { "pollingInterval": "soon" } });
    let refusal = cluster().admin.send("PATCH", &sources[0].path(), "application/merge-patch+json", &patch);
    assert_mentions(&refusal.text, &["Invalid", "spec.pollingInterval"]);

    let crd = t.object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "awssqssources.sources.triggermesh.io");
    assert_eq!(crd.at("/metadata/labels/duck.knative.dev~1source"), "true");
    sources.push(wrong);
    t.assert_silent(&sources);
}
