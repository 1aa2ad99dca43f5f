//! Sinks that are missing, come, move and go.

use super::*;

#[test]
fn a_sink_is_followed_and_a_bad_one_leaves_the_adapter_alone() {
    let t = Sources::installed();
    let web = json!({ "apiVersion": "v1", "kind": "Service", "name": "web" });
    let to_service = t.queue("to-service", json!({ "ref": web, "uri": "/in" }));
    assert_eq!(to_service.wait_ready()["status"]["sinkUri"], format!("http://web.{}.svc.cluster.local/in", t.name));

    let empty = t.queue("empty", json!({ "uri": "" }));
    wait_condition(&empty, "SinkProvided", "False", "EmptySinkURI");

    t.apply(widget_crd(&t.group()));
    let widget = json!({ "apiVersion": format!("{}/v1", t.group()), "kind": "Widget", "name": "w" });
    let source = t.queue("s", json!({ "ref": widget }));
    let wait_bad_sink = |cause: &str| {
        eventually(&format!("the sink is bad for {cause:?}"), || {
            let message = wait_condition(&source, "SinkProvided", "False", "SinkNotFound");
            ensure(message.contains(cause) && message.contains(&format!("Widget {}/w", t.name)), message)
        });
        assert_mentions(&source.wait_problem("SinkNotFound"), &[cause]);
        wait_condition(&source, "Ready", "False", "SinkNotFound");
        assert_eq!(source.at("/status/sinkUri"), Value::Null);
    };
    wait_bad_sink("--grant");
    t.wait_event("BadSinkURI", "s");
    t.install(&modules::path("event-source")).args(["--grant", &format!("read:widgets.{}", t.group())]).ok();
    wait_bad_sink("does not exist");
    addressable(&t, &widget, None);
    wait_bad_sink("has no address");
    let adapter = t.deployment("awssqssource-s");
    assert!(!adapter.exists());

    let sink = addressable(&t, &widget, Some("http://first.example"));
    assert_eq!(source.wait_ready()["status"]["sinkUri"], "http://first.example");
    addressable(&t, &widget, Some("http://second.example"));
    source.wait_for("/status/sinkUri", "http://second.example");
    assert_eq!(environment(&adapter)["K_SINK"], "http://second.example");

    let generation = adapter.at("/metadata/generation");
    sink.delete();
    wait_bad_sink("does not exist");
    wait_condition(&source, "Deployed", "True", "AdapterAvailable");
    assert_eq!(adapter.at("/metadata/generation"), generation);
    t.assert_silent(&[source.clone(), empty, to_service]);

    let elsewhere = Test::without_host();
    let mut far = widget;
    far["namespace"] = json!(elsewhere.name);
    addressable(&t, &far, Some("http://far.example/a/"));
    source.set("/spec/sink", json!({ "ref": far, "uri": "b" }));
    assert_eq!(source.wait_ready()["status"]["sinkUri"], "http://far.example/a/b");
}
