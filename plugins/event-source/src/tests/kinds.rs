use super::*;

fn container(outcome: &Outcome) -> &Value {
    &outcome.children[2].manifest["spec"]["template"]["spec"]["containers"][0]
}

fn variable<'a>(outcome: &'a Outcome, name: &str) -> &'a Value {
    container(outcome)["env"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap_or_default()
}

fn outcome(kind: &str, spec: Value) -> Outcome {
    run(Scenario::new(source(kind, "s", spec)))
}

#[test]
fn long_names_are_hashed_into_valid_ones() {
    let deployment =
        |name: &str| run(Scenario::new(source("AWSSQSSource", name, json!({ "arn": QUEUE })))).children.remove(2);
    assert_eq!(deployment(&"f".repeat(50)).reference.name, format!("awssqssource-{}", "f".repeat(50)));
    let hashed = format!("awssqssource-fbf7eabc34ef6680023ceabd42abbd53{}", "f".repeat(18));
    assert_eq!(deployment(&"f".repeat(63)).reference.name, hashed);
    for separator in ['-', '.'] {
        let child = deployment(&format!("{}{separator}{}", "a".repeat(17), "b".repeat(100)));
        assert_eq!((child.reference.name.len(), child.reference.name.ends_with('a')), (62, true));
        assert_eq!(child.manifest["metadata"]["labels"]["app.kubernetes.io/instance"], child.reference.name);
    }
}

#[test]
fn credentials_are_literal_or_from_a_secret_or_absent() {
    let key = json!({ "name": "aws", "key": "secret" });
    let credentials = json!({ "accessKeyID": { "value": "a$(NAME)" }, "secretAccessKey": { "valueFromSecret": key } });
    let given = outcome("AWSSQSSource", json!({ "arn": QUEUE, "credentials": credentials }));
    assert_eq!(variable(&given, "AWS_ACCESS_KEY_ID")["value"], "a$$(NAME)");
    assert_eq!(variable(&given, "AWS_SECRET_ACCESS_KEY")["valueFrom"], json!({ "secretKeyRef": key }));
    assert!(variable(&outcome("AWSSQSSource", json!({ "arn": QUEUE })), "AWS_ACCESS_KEY_ID").is_null());
}

#[test]
fn a_polling_interval_must_be_positive_to_count() {
    for (field, given, used) in [
        ("pollingInterval", json!("0.5h"), "0.5h"),
        ("pollingFrequency", json!("10s"), "10s"),
        ("pollingInterval", json!("0m0s"), "5m"),
        ("pollingInterval", json!("-1m"), "5m"),
        ("pollingInterval", Value::Null, "5m"),
    ] {
        let outcome = outcome("AWSCloudWatchSource", json!({ "region": "eu-west-1", field: given }));
        assert_eq!(variable(&outcome, "POLLING_INTERVAL")["value"], used);
    }
}

#[test]
fn a_bucket_reads_the_queue_that_it_names() {
    for (field, value) in [("queueARN", json!(QUEUE)), ("destination", json!({ "sqs": { "queueARN": QUEUE } }))] {
        let outcome = outcome("AWSS3Source", json!({ "arn": "arn:aws:s3:::b", "eventTypes": [], field: value }));
        assert_eq!([&variable(&outcome, "ARN")["value"], &outcome.status["queueARN"]], [QUEUE, QUEUE]);
    }
}

#[test]
fn a_bad_spec_names_its_field() {
    let arn = |service| format!("arn:aws:{service}:eu-west-1:111122223333:x");
    for (kind, spec, cause) in [
        ("AWSSQSSource", json!({ "arn": "orders" }), "spec.arn is \"orders\""),
        ("AWSSQSSource", json!({ "arn": 7 }), "spec.arn"),
        ("AWSKinesisSource", json!({ "arn": QUEUE }), "arn:PARTITION:kinesis:"),
        ("AWSS3Source", json!({ "arn": "arn:aws:s3:::b", "eventTypes": [] }), "set spec.queueARN"),
        ("AWSS3Source", json!({ "arn": arn("s3"), "eventTypes": [], "queueARN": "q" }), "spec.queueARN is"),
        ("AWSS3Source", json!({ "arn": arn("s3"), "eventTypes": ["Put"] }), "spec.eventTypes"),
        ("AWSCodeCommitSource", json!({ "arn": arn("codecommit"), "branch": "b", "eventTypes": ["x"] }), "use push"),
        ("AWSPerformanceInsightsSource", json!({ "arn": arn("rds") }), "spec.metrics"),
        ("AWSCloudWatchSource", json!({ "region": "r", "metricQueries": [{ "name": "q" }] }), "metricQueries[0]"),
    ] {
        let problem = permanent(outcome(kind, spec));
        assert!(problem.message.contains(cause), "{problem}");
    }
}

#[test]
fn only_unknown_fields_are_reported_as_ignored() {
    let outcome = outcome("AWSSQSSource", json!({ "arn": QUEUE, "credentials": {}, "auth": {}, "branch": "b" }));
    assert_eq!(outcome.events, [Event::warning("IgnoredFields", "this plugin does not act on spec.auth, spec.branch")]);
}

#[test]
fn images_come_from_the_config() {
    let bucket = source("AWSS3Source", "s", json!({ "arn": "arn:aws:s3:::b", "eventTypes": [], "queueARN": QUEUE }));
    for (config, image) in [
        (json!({}), "gcr.io/triggermesh/awssqssource:latest"),
        (json!({ "imageRepository": "r.example/a/", "imageTag": "v2" }), "r.example/a/awssqssource:v2"),
        (json!({ "images": { "awssqssource": "queue" } }), "queue"),
        (json!({ "images": { "awssqssource": "queue", "awss3source": "bucket" } }), "bucket"),
    ] {
        assert_eq!(container(&run(Scenario::new(&bucket).config(config)))["image"], image);
    }
}

#[test]
fn a_bad_config_is_refused() {
    for (config, cause) in [
        (json!({ "images": { "sqs": "x" } }), "images.sqs names no kind"),
        (json!({ "imageTag": "" }), "imageTag"),
        (json!({ "image": "x" }), "unknown field `image`"),
    ] {
        let refusal = rehook_sdk::testing::describe::<EventSources>(config).unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
}
