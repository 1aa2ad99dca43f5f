use super::*;

fn sending_to(sink: &Value) -> Scenario {
    let broker = |name, url| {
        json!({
            "apiVersion": "eventing.knative.dev/v1", "kind": "Broker",
            "metadata": { "name": name, "namespace": "n" }, "status": { "address": { "url": url } },
        })
    };
    Scenario::new(source("AWSSQSSource", "s", json!({ "arn": QUEUE, "sink": sink })))
        .served_kind(ApiKind::new("eventing.knative.dev/v1", "Broker", "brokers"), true)
        .object(broker("good", json!("http://ingress.example/n/good")))
        .object(broker("hostless", json!("/n/hostless")))
        .object(broker("starting", Value::Null))
}

fn broker(name: &str) -> Value {
    json!({ "apiVersion": "eventing.knative.dev/v1", "kind": "Broker", "name": name })
}

fn service(namespace: &str) -> Value {
    json!({ "apiVersion": "v1", "kind": "Service", "name": "web", "namespace": namespace })
}

#[test]
fn each_form_of_sink_resolves() {
    for (sink, uri) in [
        (json!({ "uri": "https://[::1]:8443/a?b=c" }), "https://[::1]:8443/a?b=c"),
        (json!({ "ref": service("") }), "http://web.n.svc.cluster.local/"),
        (json!({ "ref": service("other"), "uri": "/in" }), "http://web.other.svc.cluster.local/in"),
        (json!({ "ref": broker("good"), "uri": "" }), "http://ingress.example/n/good"),
        (json!({ "ref": broker("good"), "uri": "next" }), "http://ingress.example/n/next"),
        (json!({ "ref": broker("good"), "uri": "../up?x=1" }), "http://ingress.example/up?x=1"),
        (json!({ "ref": broker("good"), "uri": "?x=1" }), "http://ingress.example/n/good?x=1"),
    ] {
        assert_eq!(run(sending_to(&sink)).status["sinkUri"], uri, "{sink}");
    }
}

#[test]
fn a_bad_sink_is_permanent_and_says_why() {
    for (sink, reason, cause) in [
        (json!({}), "EmptySinkURI", "spec.sink is empty"),
        (json!({ "uri": "/in" }), "SinkNotFound", "a scheme and a host"),
        (json!({ "uri": "web:8080" }), "SinkNotFound", "a scheme and a host"),
        (json!({ "uri": "http:///in" }), "SinkNotFound", "a scheme and a host"),
        (json!({ "ref": broker("good"), "uri": "http://x" }), "SinkNotFound", "not relative"),
        (json!({ "ref": broker("good"), "uri": "//x/in" }), "SinkNotFound", "not relative"),
        (json!({ "ref": broker("gone") }), "SinkNotFound", "Broker n/gone does not exist"),
        (json!({ "ref": broker("starting") }), "SinkNotFound", "Broker n/starting has no address"),
        (json!({ "ref": broker("hostless") }), "SinkNotFound", "Broker n/hostless is \"/n/hostless\""),
        (json!({ "ref": { "apiVersion": "a.example/v1", "kind": "A", "name": "a" } }), "SinkNotFound", "its CRD"),
    ] {
        let outcome = run(sending_to(&sink));
        assert_eq!((outcome.status.get("sinkUri"), &*outcome.events[0].reason), (None, "BadSinkURI"));
        // False beats the Unknown of Deployed.
        assert_eq!(outcome.condition("Ready").map(|it| (it.status, &*it.reason)), Some((Truth::False, reason)));
        let problem = permanent(outcome);
        assert!(problem.message.contains(cause), "{problem}");
    }
}

#[test]
fn an_outage_is_retried_and_does_not_blame_the_sink() {
    let outage = Problem::new("Unavailable", "the watch fails");
    let outcome = run(sending_to(&json!({ "ref": broker("good") })).failing_look_up("Broker", outage.clone()));
    assert_eq!(outcome.failure, Some(Failure::Retryable(outage)));
    assert_eq!((outcome.status, outcome.conditions), (Value::Null, vec![]));
}

#[test]
fn the_config_sets_the_domain_and_can_forbid_other_namespaces() {
    let config = json!({ "clusterDomain": "corp.example", "crossNamespaceSinks": false });
    let resolving = |namespace| run(sending_to(&json!({ "ref": service(namespace) })).config(&config));
    assert_eq!(resolving("n").status["sinkUri"], "http://web.n.svc.corp.example/");
    assert!(permanent(resolving("other")).message.contains("crossNamespaceSinks"));
    assert!(!rehook_sdk::testing::describe::<EventSources>(&config).unwrap().cross_namespace);
}
