//! A swap only adds to CRDs and other static manifests until it has been promoted.

use rehook_tests::*;

const FIELDS: &str = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties";

fn version(name: &str, storage: bool, fields: &Value) -> Value {
    let schema = json!({ "type": "object", "properties": { "spec": { "type": "object", "properties": fields } } });
    json!({ "name": name, "served": true, "storage": storage, "schema": { "openAPIV3Schema": schema } })
}

fn crd_with(t: &Test, versions: &[Value]) -> Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("widgets.{}", t.group()) },
        "spec": {
            "group": t.group(), "scope": "Namespaced", "names": { "kind": "Widget", "plural": "widgets" },
            "versions": versions,
        },
    })
}

fn crd(t: &Test, fields: &Value) -> Value {
    crd_with(t, &[version("v1", true, fields)])
}

fn role(name: &str, resources: &[&str]) -> Value {
    let rule = |resource| json!({ "apiGroups": [""], "resources": [resource], "verbs": ["get"] });
    json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": { "name": name },
        "rules": resources.iter().map(rule).collect::<Value>(),
    })
}

fn old_fields() -> Value {
    json!({ "colour": { "type": "string" }, "size": { "type": "integer", "default": 1 } })
}

fn new_fields() -> Value {
    json!({ "shape": { "type": "string" }, "size": { "type": "integer", "default": 2 } })
}

fn both_fields() -> Value {
    let mut fields = old_fields();
    fields["shape"] = new_fields()["shape"].take();
    fields
}

#[test]
fn what_a_module_takes_away_goes_only_after_approval_and_promotion() {
    let t = Test::start();
    let (kept, dropped) = (format!("{}-kept", t.name), format!("{}-dropped", t.name));
    let old = json!([crd(&t, &old_fields()), role(&kept, &["pods"]), role(&dropped, &["pods"])]);
    let new = json!({ "manifests": [crd(&t, &new_fields()), role(&kept, &["services"])] });
    t.install_scripted(json!({ "manifests": old }));
    let [live, live_kept, live_dropped] = [0, 1, 2].map(|index| Object::of(&old[index], ""));
    let widget = json!({
        "apiVersion": format!("{}/v1", t.group()), "kind": "Widget", "metadata": { "name": "w" }, "spec": { "colour": "red" },
    });
    let widget = t.apply(widget);

    let held = t.scripted(new.clone()).output();
    assert_mentions(&held.stdout, &["spec.shape is new", "destructive", "spec.colour is removed", "from 1 to 2"]);
    assert_mentions(&held.fails(), &["is held", "spec.colour is removed", "rehook rollout approve"]);
    t.rehook(&["rollout", "abort", &t.name]).ok();

    assert_eq!(live.at(FIELDS), both_fields());
    assert_eq!(widget.at("/spec"), json!({ "colour": "red", "size": 1 }));
    assert_eq!(live_kept.at("/rules"), role(&kept, &["pods", "services"])["rules"]);
    assert!(live_dropped.exists());

    t.scripted(new).fails();
    t.rehook(&["rollout", "approve", &t.name]).ok();

    assert_eq!(live.at(FIELDS), new_fields());
    assert_eq!(live_kept.at("/rules"), role(&kept, &["services"])["rules"]);
    assert!(!live_dropped.exists());
}

#[test]
fn approving_finishes_a_swap_that_began_as_an_edit() {
    let t = Test::start();
    let reads = json!([kind("v1", "Service", "services")]);
    t.install_scripted(json!({ "manifests": [crd(&t, &old_fields())], "reads": reads }));
    assert_mentions(&t.role().at("/rules").to_string(), &["services"]);
    let new = crd(&t, &new_fields());

    t.plugin().set("/spec/config", t.scripted_config(json!({ "manifests": [new] })));
    assert_mentions(&t.plugin().wait_problem("NeedsApproval"), &["spec.colour is removed"]);
    assert_mentions(
        &t.plugin().at("/status/rollout/rehearsal/examples").to_string(),
        &["spec.size changes its default"],
    );
    t.rehook(&["rollout", "approve", &t.name]).ok();

    assert_eq!(Object::of(&new, "").at(FIELDS), new_fields());
    assert!(!t.role().at("/rules").to_string().contains("services"));
}

#[test]
fn a_field_that_only_the_live_crd_has_also_needs_approval_to_go() {
    let t = Test::start();
    let old = crd(&t, &old_fields());
    t.install_scripted(json!({ "manifests": [old] }));
    let live = Object::of(&old, "");
    live.set(FIELDS, both_fields());

    assert_mentions(&t.scripted(json!({ "manifests": [old] })).ok(), &["Left out", "rehook rollout approve"]);
    assert_eq!(live.at(FIELDS), both_fields());

    t.rehook(&["rollout", "approve", &t.name]).ok();
    assert_eq!(live.at(FIELDS), old_fields());
    assert_mentions(&t.rehook(&["rollout", "approve", &t.name]).fails(), &["no rollout"]);
}

#[test]
fn a_change_that_would_strand_objects_is_refused_even_in_immediate_mode() {
    let t = Test::start();
    let fields = old_fields();
    let versions = [version("v1", false, &fields), version("v2", true, &fields)];
    t.install_scripted(json!({ "manifests": [crd(&t, &fields)] }));
    t.install_scripted(json!({ "manifests": [crd_with(&t, &versions)] }));
    let live = Object::of(&crd(&t, &fields), "");
    assert_eq!(live.at("/status/storedVersions"), json!(["v2"]));
    // As an earlier release left it.
    let patch = json!({ "status": { "storedVersions": ["v1", "v2"] } });
    cluster().admin.send("PATCH", &(live.path() + "/status"), "application/merge-patch+json", &patch).ok();
    let before = [live.at("/spec"), t.plugin().at("/spec")];

    let refusal = t.scripted(json!({ "manifests": [crd_with(&t, &versions[1..])] })).args(["--immediate"]).fails();
    assert_mentions(&refusal, &["StrandsObjects", "v1", "status.storedVersions"]);
    assert_eq!([live.at("/spec"), t.plugin().at("/spec")], before);

    let config = t.scripted_config(json!({ "manifests": [crd_with(&t, &versions)], "clusterScoped": true }));
    t.plugin().patch(json!({ "spec": { "config": config, "rollout": { "mode": "Immediate" } } }));
    assert_mentions(&t.plugin().wait_problem("StrandsObjects"), &["scope changes from Namespaced to Cluster"]);
    assert_eq!(t.plugin().condition("Ready")["status"], "True");

    t.rehook(&["rollout", "undo", &t.name]).ok();
    assert_eq!(t.plugin().at("/spec/config"), before[1]["config"]);
    t.scripted(
        json!({ "manifests": [crd_with(&t, &[version("v1", false, &fields), version("v2", true, &new_fields())])] }),
    )
    .args(["--immediate"])
    .ok();
    assert_eq!(live.at(&FIELDS.replace("/0/", "/1/")), new_fields());
}
