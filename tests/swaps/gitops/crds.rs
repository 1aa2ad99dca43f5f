//! The host stages the CRDs.

use rehook_tests::*;

const FIELDS: &str = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties";

fn version(name: &str, fields: &[&str]) -> Value {
    let fields: Value = fields.iter().map(|field| (*field, json!({ "type": "string" }))).collect();
    let open = json!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true });
    let schema = json!({ "type": "object", "properties": { "spec": { "type": "object", "properties": fields }, "status": open } });
    json!({
        "name": name, "served": true, "storage": name == "v1", "subresources": { "status": {} },
        "schema": { "openAPIV3Schema": schema },
    })
}

/// The guest serves Widgets of these versions.
fn serving(t: &Test, versions: &[Value]) -> Value {
    let mut crd = widget_crd(&t.group());
    crd["spec"]["versions"] = json!(versions);
    json!({ "serves": kind(&format!("{}/v1", t.group()), "Widget", "widgets"), "manifests": [crd] })
}

/// A Widget with a child that is named after its `spec.colour`.
fn red_widget(t: &Test) -> Object {
    let script = json!({
        "reads": { "colour": { "from": "parent", "pick": "/spec/colour", "quoted": true } },
        "hideAnswers": true,
        "children": [{ "apply": config_map("$colour", "1") }],
    });
    let metadata = json!({ "name": "w", "annotations": { "tests.rehook.dev/script": script.to_string() } });
    let api_version = format!("{}/v1", t.group());
    let widget = t.apply(
        json!({ "apiVersion": api_version, "kind": "Widget", "metadata": metadata, "spec": { "colour": "red" } }),
    );
    widget.wait_ready();
    widget
}

fn crd(t: &Test) -> Object {
    Object::of(&widget_crd(&t.group()), "")
}

fn fields(t: &Test) -> Vec<String> {
    crd(t).at(FIELDS).as_object().unwrap().keys().cloned().collect()
}

#[test]
fn a_field_goes_only_with_an_approval_which_fits_in_the_same_commit() {
    let t = Test::start();
    let mut git = t.gitops(Prune::Everything);
    git.commit(serving(&t, &[version("v1", &["colour", "size"])]), &[]);
    t.wait_settled();
    let (widget, new) = (red_widget(&t), serving(&t, &[version("v1", &["colour", "shape"])]));
    widget.set("/spec/size", json!("large"));
    let diff = t.rehook(&["diff", &modules::path("scripted"), "--name", &t.name]).args(t.scripted_flags(new.clone()));
    let shown = diff.output().stdout;
    let token = shown.split([' ', '`']).find(|word| word.starts_with("loss-")).unwrap();

    git.commit(new.clone(), &[]);
    assert_eq!(t.wait_settled()["status"]["held"]["token"], token);
    t.host.restart();
    t.pass(&widget);
    assert_eq!(
        (fields(&t), widget.at("/spec/size")),
        (["colour", "shape", "size"].map(String::from).into(), json!("large"))
    );

    git.commit(new, &["--approve", token]);
    t.plugin().wait("is synced", |_| t.plugin().condition("Synced")["status"] == "True");
    assert_eq!(fields(&t), ["colour", "shape"]);
}

#[test]
fn a_new_version_keeps_the_stored_fields_for_as_long_as_it_is_not_approved() {
    let t = Test::start();
    t.install_scripted(serving(&t, &[version("v1", &["colour"])]));
    let widget = red_widget(&t);

    let refusal = t.scripted(serving(&t, &[version("v1", &["colour"]), version("v2", &["shade"])])).fails();
    assert_mentions(&refusal, &["is held", "v2: spec.colour is removed"]);
    t.rehook(&["rollout", "abort", &t.name]).ok();

    let path = widget.path().replace("/v1/", "/v2/");
    let label = json!({ "metadata": { "labels": { "any": "write" } } });
    cluster().admin.send("PATCH", &path, "application/merge-patch+json", &label).ok();
    assert_eq!(widget.at("/spec/colour"), "red");
}

#[test]
fn nothing_is_deleted_or_written_while_someone_elses_edit_to_the_crd_hides_a_field() {
    let t = Test::start();
    let config = serving(&t, &[version("v1", &["colour"])]);
    t.install_scripted(config.clone());
    let widget = red_widget(&t);
    let before = (widget.version(), t.config_map("red").uid());

    t.host.kill();
    crd(&t).set("/spec/versions", json!([version("v1", &["shade"])]));
    widget.wait_for("/spec/colour", Value::Null);
    t.host.start();
    eventually("an Event", || ensure(json!(t.list("v1", "Event")).to_string().contains("FieldsLost"), "none"));

    t.scripted(config).ok();
    widget.wait_for("/spec/colour", "red");
    assert_eq!((widget.version(), t.config_map("red").uid()), before);
    t.config_map("red").delete();
    t.config_map("red").wait_exists();
    assert_eq!(t.list("v1", "ConfigMap").iter().filter(|map| map["data"]["value"] == "1").count(), 1);
}

#[test]
fn the_installer_may_write_no_other_crd_and_the_plugin_none() {
    let t = Test::start();
    t.gitops(Prune::Nothing).commit(json!({}), &[]);
    t.wait_settled();

    let may_patch = |account: &str, crd: &str| {
        let user = format!("--as=system:serviceaccount:rehook-plugins:{account}");
        t.kubectl(&["auth", "can-i", "patch", &format!("customresourcedefinitions/{crd}"), &user]).output().code
            == Some(0)
    };
    let (installer, own) = (format!("{}.installer", t.name), format!("scripts.{}", t.group()));
    assert!(may_patch(&installer, &own));
    assert!(!may_patch(&installer, "plugins.rehook.dev") && !may_patch(&t.name, &own));
}
