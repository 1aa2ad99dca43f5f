//! SNS and Brokers, before and after Knative's kinds arrive. The test plays Knative's controllers.

use super::*;

const ADAPTER: &str = "awssnssource-adapter";

#[test]
fn topics_wait_for_knative_and_then_share_one_service() {
    let t = Sources::installed();
    let broker = json!({ "apiVersion": "eventing.knative.dev/v1", "kind": "Broker", "name": "default" });
    let queue = t.queue("q", json!({ "ref": broker }));
    let attributes = json!({ "DeliveryPolicy": "{\"throttlePolicy\": {}}\n", "RawMessageDelivery": "true" });
    let topics = ["a", "b"].map(|name| {
        let arn = format!("arn:aws:sns:eu-west-1:111122223333:{name}");
        t.source("AWSSNSSource", name, json!({ "arn": arn, "subscriptionAttributes": attributes }))
    });
    assert_mentions(&queue.wait_problem("SinkNotFound"), &["Broker", "install its CRD"]);
    for topic in &topics {
        assert_mentions(&topic.wait_problem("Waiting"), &["serving.knative.dev/v1"]);
        wait_condition(topic, "Deployed", "Unknown", "AdapterUnavailable");
    }

    t.apply(open_crd("eventing.knative.dev", "Broker"));
    t.apply(open_crd("serving.knative.dev", "Service"));
    addressable(&t, &broker, Some("http://broker.example/default"));
    assert_eq!(queue.wait_ready()["status"]["sinkUri"], "http://broker.example/default");
    for topic in &topics {
        wait_condition(topic, "Deployed", "False", "AdapterUnavailable");
    }
    let service = t.object("serving.knative.dev/v1", "Service", ADAPTER);
    let account = t.object("v1", "ServiceAccount", ADAPTER);
    assert_eq!(t.list("serving.knative.dev/v1", "Service").len(), 1);
    assert_eq!(owners(&service), [(ADAPTER.to_owned(), true)]);
    assert_eq!(owners(&account), [("a".to_owned(), false), ("b".to_owned(), false)]);
    assert_eq!(service.at("/metadata/labels/app.kubernetes.io~1instance"), Value::Null);
    let variables = json!({
        "K_COMPONENT": "awssnssource", "NAMESPACE": t.name, "SYSTEM_NAMESPACE": t.name, "METRICS_PROMETHEUS_PORT": "9092",
    });
    assert_eq!(environment(&service), variables);
    let user = format!("system:serviceaccount:{}:{ADAPTER}", t.name);
    eventually("the adapter may list its sources", || {
        let answer =
            t.kubectl(&["auth", "can-i", "list", "awssnssources.sources.triggermesh.io", "--as", &user]).output();
        ensure(answer.code == Some(0), &answer)
    });

    let message = "Revision \"r\" failed with message: secret \"aws\" not found.";
    let failed =
        json!({ "type": "ConfigurationsReady", "status": "False", "reason": "RevisionFailed", "message": message });
    service.patch(json!({ "status": { "conditions": [failed] } }));
    topics.iter().for_each(|topic| drop(wait_condition(topic, "Deployed", "False", "MissingSecret")));

    service.patch(json!({
        "metadata": { "annotations": { "serving.knative.dev/creator": "someone" } },
        "status": { "url": "https://sns.example", "conditions": [{ "type": "Ready", "status": "True" }] },
    }));
    for topic in &topics {
        let live = topic.wait_ready();
        assert_eq!(live["status"]["address"]["url"], format!("https://sns.example/{}/{}", t.name, topic.name));
        assert_eq!(live["status"]["ceAttributes"][0]["type"], "com.amazon.sns.notification");
        assert_eq!(live["spec"]["subscriptionAttributes"], attributes);
    }
    let image = "/spec/template/spec/containers/0/image";
    service.set(image, json!("drifted"));
    service.wait_for(image, "gcr.io/triggermesh/awssnssource:latest");
    assert_eq!(service.at("/metadata/annotations/serving.knative.dev~1creator"), "someone");

    let subscribed = json!({ "type": "Subscribed", "status": "False", "reason": "Pending" });
    let status = json!({ "conditions": [subscribed] });
    let report = json!({ "apiVersion": API_VERSION, "kind": "AWSSNSSource", "status": status });
    cluster().admin.apply(&format!("{}/status", topics[0].path()), &report).ok();
    wait_condition(&topics[0], "Ready", "False", "Pending");
    t.assert_silent(&topics);

    topics[0].delete();
    topics[0].wait_gone();
    assert!(service.exists());
    topics[1].delete();
    [&service, &account].into_iter().for_each(Object::wait_gone);
}
