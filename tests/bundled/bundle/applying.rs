//! Order, labels, waiting, and bad input.

use super::*;

#[test]
fn applies_definitions_first_and_labels_by_scope() {
    let t = Model::new();
    let model = t.named("model");
    let role = t.cluster_role("role");
    let binding = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "RoleBinding",
        "metadata": { "name": "binding" },
        "roleRef": { "apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": t.named("role") },
    });
    let labels = json!({ "app.kubernetes.io/name": "mine", "tier": "web" });
    let widget = with(t.resource("v1", "Widget", "w"), &["metadata", "labels"], labels);
    let elsewhere = with(config_map("elsewhere", "1"), &["metadata", "namespace"], json!(t.name));
    let resources = json!([
        widget,
        { "apiVersion": "v1", "kind": "List", "items": [binding, role, elsewhere, t.resource("v1", "Zone", "z")] },
        t.crd("Widget"),
        with(t.crd("Zone"), &["spec", "scope"], json!("Cluster")),
        namespace(&model),
    ]);
    let bundle = t.bundle("app", json!({ "namespace": model, "application": "shop", "resources": resources }));
    bundle.wait_ready();

    let labels = |object: &Object| {
        let keys = ["app.kubernetes.io/name", "app.kubernetes.io/managed-by", "model.juju.is/name", "tier"];
        let labels = object.at("/metadata/labels");
        json!(keys.map(|key| &labels[key]))
    };
    let widget = Object::of(&widget, &model);
    assert_eq!(labels(&widget), json!(["mine", "juju", null, "web"]));
    for object in [Object::of(&binding, &model), t.config_map("elsewhere")] {
        assert_eq!(labels(&object), json!(["shop", "juju", null, null]), "{object}");
    }
    for object in [t.live_crd("Widget"), t.live("Zone", "z"), Object::of(&role, "")] {
        assert_eq!(labels(&object), json!(["shop", "juju", model, null]), "{object}");
    }
    t.assert_silent_restart(&bundle);

    widget.delete();
    widget.wait_exists();
}

#[test]
fn waits_for_a_kind_without_holding_up_the_rest() {
    let t = Model::new();
    let bundle = t.bundle("app", json!({ "resources": [t.resource("v1", "Late", "l"), config_map("a", "1")] }));
    assert_mentions(&bundle.wait_problem("KindNotServed"), &["Late l", "spec.resources[0]", &t.group()]);
    assert!(t.config_map("a").exists());

    t.bundle("crds", json!({ "resources": [t.crd("Late")] })).wait_ready();
    bundle.wait_ready();
    assert!(t.live("Late", "l").exists());

    let other = t.bundle("other", json!({ "resources": [t.resource("v2", "Late", "m")] }));
    assert_mentions(&other.wait_problem("UnservedVersion"), &["Late m", "use v1 in place of v2"]);
}

#[test]
fn bad_input_is_named_and_leaves_what_runs_alone() {
    let t = Model::new();
    let (crd, widget) = (t.crd("Widget"), t.resource("v1", "Widget", "w"));
    let bundle = t.bundle("app", json!({ "resources": [crd, widget, config_map("a", "1")] }));
    bundle.wait_ready();
    let running = [t.live_crd("Widget"), t.live("Widget", "w"), t.config_map("a")];
    let versions = running.each_ref().map(Object::version);
    let refuses = |resources: Value, reason: &str, parts: &[&str]| {
        t.bundle("app", json!({ "resources": resources }));
        assert_mentions(&bundle.wait_problem(reason), parts);
        assert_eq!(running.each_ref().map(Object::version), versions, "{reason}");
    };

    let twin = with(config_map("a", "2"), &["metadata", "namespace"], json!(t.name));
    refuses(json!([config_map("a", "3"), twin]), "DuplicateResource", &["ConfigMap a", "resources[0]", "resources[1]"]);
    let versionless = with(t.crd("Empty"), &["spec", "version"], json!(""));
    refuses(json!([versionless]), "InvalidResource", &["emptys.", "no versions"]);
    t.assert_at_rest(&[&bundle]);
    refuses(json!([{ "apiVersion": "v1", "kind": "ConfigMap" }]), "InvalidResource", &["resources[0].metadata.name"]);
    let moved = with(crd.clone(), &["spec", "version"], json!("v2"));
    refuses(json!([moved, widget]), "UnservedVersion", &["Widget w", "use v2 in place of v1"]);
    let old = json!({ "apiVersion": "apps/v1beta2", "kind": "Deployment", "metadata": { "name": "d" } });
    refuses(json!([old, config_map("a", "2")]), "UnservedVersion", &["Deployment d", "use v1 in place of v1beta2"]);
    let clash = with(t.crd("Rival"), &["spec", "names", "shortNames"], json!(["widgets"]));
    refuses(json!([crd, clash]), "CrdNotEstablished", &["rivals.", "\"widgets\" is already in use"]);
}

#[test]
fn takes_over_an_object_only_when_told_to() {
    let t = Model::new();
    let theirs = t.apply(config_map("taken", "theirs"));
    let (uid, version) = (theirs.uid(), theirs.version());
    let resources = json!([config_map("taken", "ours")]);
    let bundle = t.bundle("app", json!({ "resources": resources }));
    assert_mentions(&bundle.wait_problem("OwnedByOther"), &["ConfigMap", "taken"]);
    assert_eq!(theirs.version(), version);

    t.bundle("app", json!({ "resources": resources, "adopt": true })).wait_ready();
    assert_eq!((theirs.uid(), theirs.at("/data/value")), (uid, json!("ours")));

    let rival = t.bundle("rival", json!({ "resources": [config_map("taken", "rival")], "adopt": true }));
    assert_mentions(&rival.wait_problem("OwnedByOther"), &["taken", &bundle.name]);
    assert_eq!(theirs.at("/data/value"), "ours");
}

#[test]
fn a_manifests_own_labels_and_nulls_arrive_and_one_that_is_too_deep_is_reported() {
    let t = Model::new();
    let labelled = with(config_map("cache", "1"), &["metadata", "labels", "app.kubernetes.io/name"], json!("cache"));
    let release = |values| json!({ "resources": [t.crd("Release"), labelled, with(t.resource("v1", "Release", "r"), &["spec"], values)] });
    let bundle = t.bundle("app", release(json!({ "limit": null, "size": 2 })));
    bundle.wait_ready();
    assert_eq!(t.config_map("cache").at("/metadata/labels")["app.kubernetes.io/name"], "cache");
    assert_eq!(t.live("Release", "r").at("/spec"), json!({ "limit": null, "size": 2 }));
    t.assert_at_rest(&[&bundle]);

    let deep = (0..125).fold(json!("bottom"), |inner, _| json!({ "n": inner }));
    let mut spec = release(deep);
    spec["namespace"] = json!(t.name);
    t.kubectl(&["patch", "bundle", &t.named("app"), "--type=merge", "-p", &json!({ "spec": spec }).to_string()]).ok();
    t.kubectl(&["wait", "bundle", &t.named("app"), "--for=condition=Synced=False"]).ok();
    assert_eq!(t.live("Release", "r").at("/spec/size"), 2);
    t.kubectl(&["delete", "bundle", &t.named("app"), "--cascade=orphan", "--wait=false"]).ok();
}
