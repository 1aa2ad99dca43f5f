//! A single-tenant adapter's life: creation, drift, refusals and failing pods.

use super::*;

const IMAGE: &str = "/spec/template/spec/containers/0/image";

#[test]
fn an_adapter_is_made_in_order_repaired_and_diagnosed() {
    let t = Sources::installed();
    t.hold_pods();
    a_refused_binding_holds_back_the_adapter(&t);
    a_refused_adapter_leaves_deployed_unknown(&t);
    let source = a_new_source_gets_its_account_its_binding_and_its_adapter(&t);
    pod_failures_refine_the_reason(&t, &source);
    a_drifted_image_takes_one_update(&t, &source);
    a_refused_update_leaves_the_adapter_running(&t, &source);
    a_look_alike_without_a_controller_is_left_alone(&t);
}

fn a_refused_binding_holds_back_the_adapter(t: &Sources) {
    let hard = json!({ "count/rolebindings.rbac.authorization.k8s.io": "0" });
    let quota =
        json!({ "apiVersion": "v1", "kind": "ResourceQuota", "metadata": { "name": "q" }, "spec": { "hard": hard } });
    let quota = t.apply(quota);
    quota.wait_for("/status/used", hard);
    let source = t.source("AWSKinesisSource", "unbound", json!({ "arn": "arn:aws:kinesis:eu-west-1:1:stream/s" }));
    assert_mentions(&t.wait_event("FailedRBACCreate", "unbound"), &["RoleBinding awskinesissource-adapter", "quota"]);
    assert_mentions(&wait_condition(&source, "Deployed", "False", "RBACNotBound"), &["RoleBinding"]);
    assert!(!t.deployment("awskinesissource-unbound").exists());
    quota.delete();
    t.deployment("awskinesissource-unbound").wait_exists();
}

fn with_bad_secret_name(mut spec: Value) -> Value {
    spec["credentials"] = json!({ "accessKeyID": { "valueFromSecret": { "name": "Not_A_Name", "key": "id" } } });
    spec
}

fn a_refused_adapter_leaves_deployed_unknown(t: &Sources) {
    t.host.stop();
    let spec = with_bad_secret_name(json!({ "arn": "arn:aws:dynamodb:eu-west-1:1:table/t" }));
    let source = t.source("AWSDynamoDBSource", "refused", spec);
    let created = source.version();
    t.host.start();
    assert_mentions(&source.wait_problem("ChildRejected"), &["awsdynamodbsource-refused", "Not_A_Name"]);
    wait_condition(&source, "Deployed", "Unknown", "AdapterUnavailable");
    wait_condition(&source, "Ready", "Unknown", "AdapterUnavailable");
    assert_mentions(&t.wait_event("FailedAdapterCreate", "refused"), &["Not_A_Name"]);
    let history = Value::from(source.history_since(&created)).to_string();
    assert!(!history.contains("RBACNotBound"), "the binding was blamed on the way: {history}");
}

fn a_new_source_gets_its_account_its_binding_and_its_adapter(t: &Sources) -> Object {
    let source = t.object(API_VERSION, "AWSSQSSource", "orders");
    let mut writes = t.writes_during(|| {
        t.queue("orders", json!({ "uri": SINK }));
        wait_condition(&source, "Deployed", "False", "AdapterUnavailable");
    });
    writes.retain(|write| write.contains(" awssqssource-"));
    let expected = [
        "serviceaccounts awssqssource-adapter",
        "rolebindings awssqssource-adapter",
        "deployments awssqssource-orders",
    ];
    assert_eq!(writes, expected.map(|object| format!("patch {object}")));

    let (adapter, binding) =
        (t.deployment("awssqssource-orders"), t.object(RBAC, "RoleBinding", "awssqssource-adapter"));
    assert_eq!(owners(&adapter), [("orders".to_owned(), true)]);
    assert_eq!(owners(&binding), [("awssqssource-adapter".to_owned(), true)]);
    assert_eq!(binding.at("/roleRef/name"), "awssqssource-adapter");
    assert_eq!(adapter.at("/spec/template/spec/serviceAccountName"), "awssqssource-adapter");
    let labels = json!({
        "app.kubernetes.io/name": "awssqssource", "app.kubernetes.io/instance": "orders",
        "app.kubernetes.io/component": "adapter", "app.kubernetes.io/part-of": "aws-event-sources",
        "app.kubernetes.io/managed-by": "aws-event-sources-controller",
    });
    assert_eq!(adapter.at("/spec/template/metadata/labels"), labels);
    t.wait_event("CreateAdapter", "orders");
    t.wait_event("CreateRBAC", &t.name);
    source
}

fn pod_failures_refine_the_reason(t: &Sources, source: &Object) {
    let pod = eventually("the adapter has a pod", || {
        let mut pods = t.list("v1", "Pod").into_iter();
        let found = pods.find(|pod| pod["metadata"]["labels"]["app.kubernetes.io/instance"] == "orders");
        found.map(|pod| t.object("v1", "Pod", &text(&pod["metadata"]["name"]))).ok_or("none".into())
    });
    for (phase, waiting, message, reason) in [
        ("Pending", "CreateContainerConfigError", "foo \"xyz\" not found", "MissingFoo"),
        ("Pending", "ImagePullBackOff", "no such image", "BadContainerImage"),
        ("Running", "CrashLoopBackOff", "restarting in 10s", "AppRuntimeFailure"),
    ] {
        let container = json!({ "name": "adapter", "state": { "waiting": { "reason": waiting, "message": message } } });
        let patch = json!({ "status": { "phase": phase, "containerStatuses": [container] } });
        cluster().admin.send("PATCH", &format!("{}/status", pod.path()), "application/merge-patch+json", &patch).ok();
        assert_mentions(&wait_condition(source, "Deployed", "False", reason), &[message]);
        wait_condition(source, "Ready", "False", reason);
    }
    let annotations = json!({ "local-cluster.rehook.dev/pods": null });
    t.object("v1", "Namespace", &t.name).patch(json!({ "metadata": { "annotations": annotations } }));
    pod.delete();
    source.wait_ready();
}

fn a_drifted_image_takes_one_update(t: &Sources, source: &Object) {
    let adapter = t.deployment("awssqssource-orders");
    let mut writes = t.writes_during(|| {
        adapter.set(IMAGE, json!("registry.example/drifted"));
        adapter.wait_for(IMAGE, "gcr.io/triggermesh/awssqssource:latest");
        t.pass(source);
    });
    writes.retain(|write| write.contains(" awssqssource-"));
    assert_eq!(writes, ["patch deployments awssqssource-orders"]);
    t.wait_event("UpdateAdapter", "orders");
}

fn a_refused_update_leaves_the_adapter_running(t: &Sources, source: &Object) {
    source.patch(json!({ "spec": with_bad_secret_name(json!({})) }));
    assert_mentions(&t.wait_event("FailedAdapterUpdate", "orders"), &["Not_A_Name"]);
    wait_condition(source, "Deployed", "True", "AdapterAvailable");
    wait_condition(source, "Ready", "False", "ChildRejected");
}

fn a_look_alike_without_a_controller_is_left_alone(t: &Sources) {
    let labels = json!({
        "app.kubernetes.io/name": "awssqssource", "app.kubernetes.io/component": "adapter",
        "app.kubernetes.io/instance": "taken",
    });
    let pod =
        json!({ "metadata": { "labels": labels }, "spec": { "containers": [{ "name": "c", "image": "theirs" }] } });
    let theirs = t.apply(json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": "awssqssource-taken", "labels": labels },
        "spec": { "replicas": 0, "selector": { "matchLabels": labels }, "template": pod },
    }));
    let source = t.queue("taken", json!({ "uri": SINK }));
    assert_mentions(&source.wait_problem("OwnedByOther"), &["awssqssource-taken"]);
    assert_eq!((theirs.at(IMAGE), owners(&theirs)), (json!("theirs"), vec![]));
    theirs.delete();
    source.wait_ready();
}
