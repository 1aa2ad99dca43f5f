//! What a hook reads is tracked, and stays within its grants.

use rehook_tests::*;

fn getting(name: &str) -> Value {
    json!({ "reads": { "it": { "from": { "get": core_ref("ConfigMap", name) }, "pick": "/data/value" } } })
}

fn listing(selector: &str) -> Value {
    let list = json!({ "apiVersion": "v1", "kind": "ConfigMap", "selector": selector });
    json!({ "reads": { "it": { "from": { "list": list }, "pick": "/metadata/name" } } })
}

fn reading_config_maps() -> Value {
    json!({ "manages": [], "reads": [kind("v1", "ConfigMap", "configmaps")] })
}

#[test]
fn a_creation_a_change_and_a_deletion_run_exactly_the_parents_that_read_it() {
    let t = Test::start();
    t.install_scripted(reading_config_maps());
    let (getter, lister) = (t.script("getter", getting("input")), t.script("lister", listing("tier=web")));
    let bystanders = [t.script("other-getter", getting("other")), t.script("other-lister", listing("tier=db"))];
    for parent in [&getter, &lister].into_iter().chain(&bystanders) {
        parent.wait_ready();
    }
    // After a restart there is no write whose echo could cause a pass.
    t.host.restart();
    bystanders.iter().for_each(|parent| t.host.wait_passes(parent, 1));

    let input = t.apply(config_map("input", "1"));
    getter.wait_for("/status/answers/it", "1");
    input.patch(json!({ "metadata": { "labels": { "tier": "web" } }, "data": { "value": "2" } }));
    getter.wait_for("/status/answers/it", "2");
    lister.wait_for("/status/answers/it", json!(["input"]));
    input.patch(json!({ "metadata": { "labels": { "tier": "cache" } } }));
    lister.wait_for("/status/answers/it", json!([]));
    input.delete();
    getter.wait_for("/status/answers/it", Value::Null);

    t.pass(&getter);
    assert_eq!(bystanders.map(|parent| t.host.passes(&parent)), [1, 1]);
}

#[test]
fn many_parents_share_one_watch() {
    let t = Test::start();
    t.install_scripted(reading_config_maps());
    let requests = t.requests_during(|| {
        let parents: Vec<_> = (0..30).map(|n| t.script(&format!("p{n}"), getting(&format!("input-{n}")))).collect();
        parents.iter().for_each(|parent| drop(parent.wait_ready()));
    });
    let reads = requests.iter().filter(|request| request.resource == "configmaps" && request.verb != "watch");
    // What other tests leave behind can take the list past one page.
    let reads = reads.filter(|request| !request.uri.contains("continue="));
    assert_eq!(reads.map(|request| &*request.verb).collect::<Vec<_>>(), ["list"]);
}

#[test]
fn a_kind_whose_crd_arrives_later_and_goes_again_is_followed() {
    let t = Test::start();
    let api_version = format!("{}/v1", t.group());
    let widgets = json!({ "apiVersion": api_version, "kind": "Widget", "plural": "widgets", "optional": true });
    t.install_scripted(json!({ "reads": [widgets] }));
    let target = json!({ "apiVersion": api_version, "kind": "Widget", "name": "w" });
    let parent = t.script("p", json!({ "reads": { "it": { "from": { "get": target }, "pick": "/size" } } }));
    parent.wait_ready();

    for size in [1, 2] {
        let crd = t.apply(widget_crd(&t.group()));
        let widget = json!({ "apiVersion": api_version, "kind": "Widget", "metadata": { "name": "w" }, "size": size });
        let path = Object::of(&widget, &t.name).path();
        eventually("the widget is accepted", || ensure(cluster().admin.apply(&path, &widget).code < 300, "refused"));
        parent.wait_for("/status/answers/it", size);
        crd.delete();
        crd.wait_gone();
        parent.wait_for("/status/answers/it", Value::Null);
    }
}

#[test]
fn a_read_outside_the_grants_is_refused_with_the_reason() {
    let t = Test::start();
    let named = json!({ "apiVersion": "v1", "kind": "ConfigMap", "plural": "configmaps", "names": ["open"] });
    t.install_scripted(json!({ "manages": [], "reads": [named] }));
    t.apply(config_map("open", "1"));
    let get = |kind, namespace: &str, name| {
        let target = json!({ "apiVersion": "v1", "kind": kind, "namespace": namespace, "name": name });
        json!({ "from": { "get": target }, "pick": "/data/value" })
    };
    let parent = t.script(
        "p",
        json!({ "reads": {
            "open": get("ConfigMap", &t.name, "open"),
            "name": get("ConfigMap", &t.name, "closed"),
            "kind": get("Secret", &t.name, "open"),
            "namespace": get("ConfigMap", "default", "open"),
            "host": get("ConfigMap", "rehook-system", "open"),
        } }),
    );
    let answers = parent.wait_ready()["status"]["answers"].take();
    assert_eq!(answers["open"], "1");
    for (read, cause) in
        [("name", "configmaps"), ("kind", "secrets"), ("namespace", "crossNamespace"), ("host", "host's own")]
    {
        assert_eq!(answers[read]["problem"]["reason"], "NotGranted", "{read}");
        assert_mentions(answers[read]["problem"]["message"].as_str().unwrap(), &[cause]);
    }
}

#[test]
fn a_deeply_nested_object_reaches_the_hook_whole_and_does_not_stop_its_watch() {
    let t = Test::start();
    let api_version = format!("{}/v1", t.group());
    t.install_scripted(
        json!({ "manifests": [widget_crd(&t.group())], "reads": [kind(&api_version, "Widget", "widgets")] }),
    );
    let list = json!({ "list": { "apiVersion": api_version, "kind": "Widget" } });
    let parent = t.script("p", json!({ "reads": { "it": { "from": list, "pick": "/metadata/name" } } }));
    parent.wait_ready();

    let depths = (0..200).fold(json!(1), |inner, _| json!([inner]));
    let deep = json!({ "apiVersion": api_version, "kind": "Widget", "metadata": { "name": "deep" }, "depths": depths });
    assert_eq!(cluster().admin.apply(&Object::of(&deep, &t.name).path(), &deep).code, 201);
    let told = parent.wait("was not shown a cut object", |it| it["status"]["answers"]["it"]["problem"].is_object());
    assert_mentions(&told["status"]["answers"].to_string(), &["Widget deep", "recursion limit"]);
    cluster().admin.send(
        "PATCH",
        &Object::of(&deep, &t.name).path(),
        "application/merge-patch+json",
        &json!({ "depths": 1 }),
    );
    parent.wait_for("/status/answers/it", json!(["deep"]));
}
