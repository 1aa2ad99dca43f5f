//! Slots, recreation, and fields that are only initial values.

use rehook_tests::*;

fn job(name: &str, image: &str) -> Value {
    let pod = json!({ "spec": { "restartPolicy": "Never", "containers": [{ "name": "c", "image": image }] } });
    json!({ "apiVersion": "batch/v1", "kind": "Job", "metadata": { "name": name }, "spec": { "template": pod } })
}

fn managing_jobs() -> Value {
    json!({ "manages": [kind("batch/v1", "Job", "jobs")] })
}

#[test]
fn a_pool_admits_only_its_limit_across_a_restart_and_frees_slots_that_finish_or_go() {
    let t = Test::start();
    t.install_scripted(managing_jobs());
    t.host.stop();
    let in_pool = |name: &str| json!({ "children": [{ "apply": job(name, "manual"), "slot": ["builds", 3] }] });
    let parents: Vec<_> = (0..12).map(|n| format!("p{n}")).map(|name| t.script(&name, in_pool(&name))).collect();
    let jobs_once_settled = |expected: usize| {
        eventually("the jobs are made", || ensure(t.list("batch/v1", "Job").len() >= expected, "too few"));
        parents.iter().filter(|parent| parent.exists()).for_each(|parent| t.pass(parent));
        let jobs = t.list("batch/v1", "Job");
        assert_eq!(jobs.len(), expected);
        jobs.iter().map(|job| job["metadata"]["name"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };

    t.host.start();
    let running = jobs_once_settled(3);
    let waiting = parents.iter().find(|parent| !running.contains(&parent.name)).unwrap();
    assert_mentions(&waiting.wait_problem("Waiting"), &["3 slots", "builds"]);
    t.host.restart();
    assert_eq!(jobs_once_settled(3), running);

    t.object("batch/v1", "Job", &running[0]).patch(json!({ "spec": { "activeDeadlineSeconds": 1 } }));
    jobs_once_settled(4);
    let leaving = parents.iter().find(|parent| parent.name == running[1]).unwrap();
    leaving.set("/spec", json!({ "allowEmpty": true }));
    t.object("batch/v1", "Job", &running[1]).wait_gone();
    jobs_once_settled(4);
}

#[test]
fn an_immutable_change_recreates_only_on_request_and_only_for_a_valid_replacement() {
    let t = Test::start();
    t.install_scripted(managing_jobs());
    let parent = t.script("p", json!({ "children": [{ "apply": job("j", "one") }] }));
    parent.wait_ready();
    let child = t.object("batch/v1", "Job", "j");
    let uid = child.uid();

    parent.set("/spec/children", json!([{ "apply": job("j", "two") }]));
    assert_mentions(&parent.wait_problem("ChildRejected"), &["spec.template"]);
    parent.set("/spec/children", json!([{ "apply": job("j", ""), "recreate": true }]));
    assert_mentions(&parent.wait_problem("ChildRejected"), &["image", "Required"]);
    assert_eq!(child.uid(), uid);

    parent.set("/spec/children", json!([{ "apply": job("j", "two"), "recreate": true }]));
    parent.wait_ready();
    assert_eq!(child.at("/spec/template/spec/containers/0/image"), "two");
}

#[test]
fn an_initial_value_is_neither_fought_over_nor_reset() {
    let t = Test::start();
    t.install_scripted(json!({ "manages": [kind("apps/v1", "Deployment", "deployments")] }));
    let with = |replicas: u32, image: &str| {
        let labels = json!({ "app": "d" });
        let pod =
            json!({ "metadata": { "labels": labels }, "spec": { "containers": [{ "name": "c", "image": image }] } });
        let spec = json!({ "replicas": replicas, "selector": { "matchLabels": labels }, "template": pod });
        let manifest =
            json!({ "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": "d" }, "spec": spec });
        json!({ "children": [{ "apply": manifest, "initialOnly": ["/spec/replicas"] }] })
    };
    let (parent, child) = (t.script("p", with(2, "one")), t.deployment("d"));
    parent.wait_ready();
    parent.set("/spec", with(5, "two"));
    parent.wait_ready();
    assert_eq!(child.at("/spec/replicas"), 2);

    let writes = t.writes_during(|| {
        t.kubectl(&["scale", "deployment/d", "--replicas=3"]).ok();
        child.wait_for("/status/readyReplicas", 3);
        t.pass(&parent);
    });
    assert!(writes.iter().all(|write| !write.contains("deployments")), "{writes:?}");
    parent.set("/spec", with(5, "three"));
    parent.wait_ready();
    assert_eq!(child.at("/spec/replicas"), 3);
}

#[test]
fn an_initial_value_that_was_taken_over_and_then_removed_comes_back() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let with = |value: &str| {
        let mut manifest = config_map("a", value);
        manifest["data"]["first"] = json!("initial");
        json!({ "children": [{ "apply": manifest, "initialOnly": ["/data/first"] }] })
    };
    let (parent, child) = (t.script("p", with("one")), t.config_map("a"));
    parent.wait_ready();
    child.patch(json!({ "data": { "first": "edited" } }));
    t.pass(&parent);
    parent.set("/spec", with("two"));
    parent.wait_ready();
    assert_eq!(child.at("/data"), json!({ "first": "edited", "value": "two" }));

    child.patch(json!({ "data": { "first": null } }));
    child.wait_for("/data/first", "initial");
}

#[test]
fn a_storage_class_is_recreated_though_the_server_words_its_refusal_otherwise() {
    let t = Test::start();
    let manages = [kind("storage.k8s.io/v1", "StorageClass", "storageclasses")];
    t.install_scripted(json!({ "manages": manages, "clusterScoped": true }));
    let mut class = json!({
        "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": { "name": t.name },
        "provisioner": "a.example/disk", "parameters": { "speed": "slow" }, "reclaimPolicy": "Delete",
    });
    let (live, parent) = (Object::of(&class, ""), t.script("p", json!({ "children": [{ "apply": class }] })));
    parent.wait_ready();
    for (pointer, value) in
        [("/parameters/speed", "fast"), ("/provisioner", "b.example/disk"), ("/reclaimPolicy", "Retain")]
    {
        *class.pointer_mut(pointer).unwrap() = json!(value);
        parent.set("/spec/children", json!([{ "apply": class, "recreate": true }]));
        live.wait_for(pointer, value);
    }
}
