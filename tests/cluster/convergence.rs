//! A child that goes from one manifest to another ends as the second alone would make it.

use rehook_tests::*;

use crate::workloads::*;

struct Case {
    api_version: String,
    kind: &'static str,
    specs: [Value; 2],
    /// What someone sets by hand, while the child has the first spec.
    edit: (String, Value),
}

/// What is added to the Pod's spec and to its container.
type Added = [Value; 2];

/// Each with an edit below the Pod's spec.
fn pod_changes() -> Vec<([Added; 2], (&'static str, Value))> {
    let (none, http, tcp) = (json!({}), json!({ "httpGet": { "port": 80 } }), json!({ "tcpSocket": { "port": 80 } }));
    let on_pod = |old, new| [[old, none.clone()], [new, none.clone()]];
    let on_container = |old, new| [[none.clone(), old], [none.clone(), new]];
    let (probe, image) = ("/containers/0/readinessProbe", || ("/containers/0/image", json!("by-hand")));
    let from_field = json!({ "name": "A", "valueFrom": { "fieldRef": { "fieldPath": "metadata.name" } } });
    let literal = |value| json!({ "env": [{ "name": "A", "value": value }] });
    let volume = |source: &str, settings| json!({ "volumes": [{ "name": "v", source: settings }] });
    let ordered = |names: [&str; 2]| json!({ "env": names.map(|name| json!({ "name": name, "value": "1" })) });
    let port = |number| json!({ "ports": [{ "name": "web", "containerPort": number }] });
    vec![
        (on_pod(json!({ "serviceAccountName": "a" }), none.clone()), ("/serviceAccountName", json!("b"))),
        (on_pod(json!({ "serviceAccount": "a" }), json!({ "serviceAccount": "b" })), image()),
        (on_pod(json!({ "serviceAccount": "a" }), none.clone()), image()),
        (on_container(json!({ "readinessProbe": http }), json!({ "readinessProbe": tcp })), image()),
        (on_container(json!({ "readinessProbe": http }), json!({ "readinessProbe": http })), (probe, tcp.clone())),
        (
            on_container(json!({ "readinessProbe": http }), none.clone()),
            ("/containers/0/readinessProbe/periodSeconds", json!(3)),
        ),
        (on_container(literal("1"), literal("2")), ("/containers/0/env/0", from_field.clone())),
        (on_container(literal("1"), json!({ "env": [from_field] })), image()),
        (
            on_pod(volume("emptyDir", json!({})), none.clone()),
            ("/volumes/0", json!({ "name": "v", "hostPath": { "path": "/" } })),
        ),
        (
            on_container(ordered(["A", "B"]), ordered(["B", "A"])),
            ("/containers/0/env", ordered(["B", "A"])["env"].take()),
        ),
        (on_container(port(80), port(82)), ("/containers/0/ports/0/containerPort", json!(81))),
        (
            on_pod(volume("configMap", json!({ "name": "a" })), volume("secret", json!({ "secretName": "a" }))),
            ("/volumes/0", json!({ "name": "v", "emptyDir": {} })),
        ),
    ]
}

fn extended(mut object: Value, more: &Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

fn template([pod, container]: &Added) -> Value {
    let container = extended(json!({ "name": "app", "image": "app" }), container);
    let spec = extended(json!({ "containers": [container] }), pod);
    json!({ "metadata": { "labels": { "app": "a" } }, "spec": spec })
}

fn workload(added: &Added, more: &Value) -> Value {
    extended(json!({ "selector": { "matchLabels": { "app": "a" } }, "template": template(added) }), more)
}

fn cases(group: &str) -> Vec<Case> {
    let case = |api_version: &str, kind, specs, (path, value): (&str, Value)| Case {
        api_version: api_version.into(),
        kind,
        specs,
        edit: (format!("/spec{path}"), value),
    };
    let (mut cases, plain, idle) = (Vec::new(), [json!({}), json!({})], json!({ "replicas": 0 }));
    for (index, (added, (path, value))) in pod_changes().into_iter().enumerate() {
        let edit = (&*format!("/template/spec{path}"), value.clone());
        cases.push(case("apps/v1", "Deployment", added.each_ref().map(|it| workload(it, &idle)), edit.clone()));
        cases.push(match index % 3 {
            0 => {
                let mut templates = added.each_ref().map(template);
                templates.iter_mut().for_each(|it| it["spec"]["restartPolicy"] = json!("Never"));
                let specs = templates
                    .map(|it| json!({ "schedule": "0 0 1 7 *", "jobTemplate": { "spec": { "template": it } } }));
                case("batch/v1", "CronJob", specs, (&format!("/jobTemplate/spec{}", edit.0), value))
            }
            1 => case("apps/v1", "StatefulSet", added.each_ref().map(|it| workload(it, &idle)), edit),
            _ => case("apps/v1", "DaemonSet", added.each_ref().map(|it| workload(it, &json!({}))), edit),
        });
    }
    for (kind, field, type_) in [("Deployment", "strategy", "Recreate"), ("StatefulSet", "updateStrategy", "OnDelete")]
    {
        let [old, new] =
            [idle.clone(), json!({ "replicas": 0, field: { "type": type_ } })].map(|it| workload(&plain, &it));
        let edit = ("/template/spec/containers/0/image", json!("by-hand"));
        cases.push(case("apps/v1", kind, [old.clone(), new.clone()], edit.clone()));
        cases.push(case("apps/v1", kind, [new, old], edit));
    }
    let (named, bare) =
        (|port| json!({ "ports": [{ "name": "web", "port": port }] }), |port| json!({ "ports": [{ "port": port }] }));
    let balanced = extended(named(80), &json!({ "type": "LoadBalancer", "externalTrafficPolicy": "Local" }));
    let sticky = extended(named(80), &json!({ "sessionAffinity": "ClientIP" }));
    for specs in [[named(80), named(82)], [bare(80), bare(80)], [balanced, named(80)], [sticky, named(80)]] {
        cases.push(case("v1", "Service", specs, ("/ports/0/port", json!(81))));
    }
    let (git, image) = (json!({ "source": { "git": "a" } }), json!({ "source": { "image": "b" } }));
    for specs in [[git.clone(), image], [git.clone(), git]] {
        cases.push(case(&format!("{group}/v1"), "Widget", specs, ("/source", json!({ "url": "by-hand" }))));
    }
    cases
}

fn crd_with_a_union(group: &str) -> Value {
    let text = json!({ "type": "string" });
    let source =
        json!({ "type": "object", "maxProperties": 1, "properties": { "git": text, "image": text, "url": text } });
    let spec = json!({ "type": "object", "properties": { "source": source, "note": text, "values": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } } });
    let mut crd = widget_crd(group);
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
        json!({ "type": "object", "properties": { "spec": spec } });
    crd
}

/// The live values of the fields that `stated` has.
fn project(live: &Value, stated: &Value) -> Value {
    let Value::Object(fields) = stated else { return live.clone() };
    fields.iter().map(|(key, value)| (key.clone(), project(&live[key], value))).collect()
}

/// A field that no manifest here has, and that blocks none.
fn addition(kind: &str) -> (&'static str, Value) {
    match kind {
        "Service" => ("/spec/publishNotReadyAddresses", json!(true)),
        "Widget" => ("/spec/note", json!("theirs")),
        "CronJob" => ("/spec/jobTemplate/spec/template/spec/hostname", json!("theirs")),
        _ => ("/spec/template/spec/hostname", json!("theirs")),
    }
}

#[test]
fn old_then_new_ends_as_new_alone_with_and_without_a_hand_edit_between() {
    let t = Test::start();
    t.install_scripted(managing_widgets(&t, crd_with_a_union(&t.group())));
    let cases = cases(&t.group());
    let name = |way: &str, index: usize| format!("{way}-{index}");
    let children = |way: &str, version: usize| {
        let manifest = |(index, it): (usize, &Case)| {
            object(&it.api_version, it.kind, &name(way, index), it.specs[version].clone())
        };
        applying(cases.iter().enumerate().map(manifest))
    };
    let live = |way: &str, index: usize| t.object(&cases[index].api_version, cases[index].kind, &name(way, index));
    let [alone, direct, edited] =
        [("alone", 1), ("direct", 0), ("edited", 0)].map(|(way, at)| t.script(way, children(way, at)));
    [&alone, &direct, &edited].into_iter().for_each(wait_synced);

    for (index, Case { kind, edit, .. }) in cases.iter().enumerate() {
        let (path, added) = (format!("{}?fieldManager=kubectl-edit", live("edited", index).path()), addition(kind));
        let patch = json!([{ "op": "replace", "path": edit.0, "value": edit.1 }, { "op": "add", "path": added.0, "value": added.1 }]);
        cluster().admin.send("PATCH", &path, "application/json-patch+json", &patch).ok();
    }
    for (index, case) in cases.iter().enumerate().filter(|(_, it)| !it.edit.0.ends_with("periodSeconds")) {
        let expected = live("direct", index).at(&case.edit.0);
        live("edited", index).wait("is repaired", |it| it.pointer(&case.edit.0) == Some(&expected));
    }
    for (way, parent) in [("direct", &direct), ("edited", &edited)] {
        parent.set("/spec", children(way, 1));
        wait_synced(parent);
        for (index, case) in cases.iter().enumerate() {
            let [actual, expected] = [way, "alone"].map(|way| live(way, index).at("/spec"));
            for stated in &case.specs {
                assert_eq!(
                    project(&actual, stated),
                    project(&expected, stated),
                    "{way}: {} {:?}",
                    case.kind,
                    case.specs
                );
            }
        }
    }
    for (index, case) in cases.iter().enumerate() {
        let (path, value) = addition(case.kind);
        assert_eq!(live("edited", index).at(path), value, "{} {:?}", case.kind, case.specs);
    }
    assert_mentions(&t.wait_event("ObstacleRemoved"), &["removed .spec."]);
    let to_children = |write: &String| !write.contains("scripts");
    let writes = t.writes_during(|| [&alone, &direct, &edited].into_iter().for_each(|parent| t.pass(parent)));
    assert_eq!(writes.into_iter().filter(to_children).collect::<Vec<_>>(), NO_WRITES);
}

#[test]
fn a_headless_service_that_is_to_get_an_address_is_refused_or_recreated() {
    let t = Test::start();
    t.install_scripted(managing_common_kinds());
    let service =
        |spec| applying([object("v1", "Service", "s", extended(json!({ "ports": [{ "port": 80 }] }), &spec))]);
    let parent = t.script("p", service(json!({ "clusterIP": "None" })));
    parent.wait_ready();

    parent.set("/spec", service(json!({})));
    assert_mentions(&parent.wait_problem("ChildRejected"), &["clusterIP", "immutable"]);

    parent.patch(json!({ "spec": { "children": [extended(service(json!({}))["children"][0].take(), &json!({ "recreate": true }))] } }));
    parent.wait_ready();
    assert_ne!(t.service("s").at("/spec/clusterIP"), "None");
}

#[test]
fn a_null_is_a_value_only_where_the_hook_says_so() {
    let t = Test::start();
    t.install_scripted(managing_widgets(&t, crd_with_a_union(&t.group())));
    let api_version = format!("{}/v1", t.group());
    let spec = json!({ "note": null, "source": null, "values": { "limit": null, "size": 2 } });
    // As text, so that the nulls are sure to reach the host.
    let child = |name, keeps| json!({ "apply": object(&api_version, "Widget", name, spec.clone()).to_string(), "keepNulls": keeps });
    let parent = t.script("p", json!({ "children": [child("kept", true), child("dropped", false)] }));
    parent.wait_ready();

    let stored = |name| t.object(&api_version, "Widget", name).at("/spec");
    assert_eq!(stored("kept"), json!({ "values": { "limit": null, "size": 2 } }));
    assert_eq!(stored("dropped"), json!({ "values": { "size": 2 } }));
    assert_silent_at_rest_and_on_restart(&t, &parent);
}

#[test]
fn an_edited_pod_holds_up_its_stage_until_it_runs_the_new_image() {
    let t = Test::start();
    t.install_scripted(managing_common_kinds());
    let pods = |image: &str| {
        let pod = |name| object("v1", "Pod", name, json!({ "containers": [{ "name": "app", "image": image }] }));
        json!({ "children": [{ "apply": pod("first") }, { "apply": pod("second"), "stage": 1 }] })
    };
    let parent = t.script("p", pods("app:1"));
    parent.wait_ready();

    parent.set("/spec", pods("missing-image"));

    assert_mentions(&parent.wait_problem("Waiting"), &["first"]);
    t.object("v1", "Pod", "first").wait_for("/status/containerStatuses/0/image", "missing-image");
    t.pass(&parent);
    assert_eq!(t.object("v1", "Pod", "second").at("/spec/containers/0/image"), "app:1");
    parent.set("/spec", pods("app:2"));
    parent.wait_ready();
}

#[test]
fn a_claim_that_waits_for_its_first_pod_is_ready_and_another_is_not() {
    let t = Test::start();
    t.install_scripted(managing_common_kinds());
    let [lazy, eager] = ["WaitForFirstConsumer", "Immediate"].map(|mode| {
        let name = format!("{}-{}", t.name, mode.len());
        let metadata = json!({ "name": name });
        t.apply(json!({
            "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": metadata,
            "provisioner": "disk.example", "volumeBindingMode": mode,
        }));
        let spec = json!({ "storageClassName": name, "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": "1Gi" } } });
        t.script(&name, applying([object("v1", "PersistentVolumeClaim", &name, spec)]))
    });

    lazy.wait_ready();
    wait_synced(&eager);
    assert_eq!(eager.condition("Ready")["reason"], "ChildPending");
}

#[test]
fn a_refusal_about_metadata_is_reported_and_changes_nothing() {
    let t = Test::start();
    t.install_scripted(managing_common_kinds());
    let parent = t.script("p", applying([deployment("d", "app:1")]));
    parent.wait_ready();

    let mut invalid = deployment("d", "app:2");
    invalid["metadata"]["finalizers"] = json!(["not a name"]);
    parent.set("/spec", applying([invalid]));

    assert_mentions(&parent.wait_problem("ChildRejected"), &["metadata.finalizers"]);
    assert_eq!(t.deployment("d").at("/spec/template/spec/containers/0/image"), "app:1");
}
