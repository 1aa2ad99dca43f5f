//! Evictions and commands, as far as they go with no kubelet. The end-to-end test runs real commands.

use super::*;

fn pod_of(t: &Test, app: &str) -> Value {
    eventually(&format!("{app} has a ready Pod"), || {
        let is_it = |pod: &Value| pod["metadata"]["labels"]["app"] == app && pod["status"]["phase"] == "Running";
        t.list("v1", "Pod").into_iter().find(is_it).map(|pod| pod["metadata"].clone()).ok_or("none".into())
    })
}

fn evict(key: &str, pod: &Value) -> Value {
    json!([{ "key": key, "evict": { "pod": pod["name"], "uid": pod["uid"] } }])
}

fn reaching(reach: &str) -> Value {
    json!({ "manages": [kind("apps/v1", "Deployment", "deployments")], "evict": reach, "exec": reach })
}

#[test]
fn an_eviction_honours_the_budget_and_spares_a_successor() {
    let t = Test::start();
    t.install_scripted(reaching("children"));
    let parent = t.script("p", json!({ "children": [{ "apply": workload("Deployment", "web") }] }));
    let pod = pod_of(&t, "web");
    let spec = json!({ "minAvailable": 1, "selector": { "matchLabels": { "app": "web" } } });
    let budget = t.apply(json!({ "apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": { "name": "web" }, "spec": spec }));
    let object = t.object("v1", "Pod", pod["name"].as_str().unwrap());

    parent.set("/spec/actions", evict("earlier", &json!({ "name": pod["name"], "uid": "of-a-namesake" })));
    parent.wait_ready();
    parent.set("/spec/actions", evict("restart", &pod));
    assert_mentions(&parent.wait_problem("ActionFailed"), &["disruption budget"]);
    assert_eq!(object.uid(), pod["uid"]);
    budget.delete();
    object.wait_gone();
    parent.wait_ready();
}

#[test]
fn only_the_pods_that_the_grant_names_are_reached() {
    let t = Test::start();
    assert_mentions(
        &t.scripted(reaching("children")).ok(),
        &["run commands in the Pods under a parent's own children"],
    );
    t.script("sibling", json!({ "children": [{ "apply": workload("Deployment", "sibling") }] }));
    t.apply(workload("Deployment", "foreign"));
    let [sibling, foreign] = ["sibling", "foreign"].map(|app| {
        let pod = pod_of(&t, app);
        let command = json!([{ "key": "a", "exec": { "pod": pod["name"], "command": ["true"] } }]);
        let parents = [("exec", command), ("evict", evict("a", &pod))]
            .map(|(sort, actions)| t.script(&format!("{sort}-{app}"), json!({ "actions": actions })));
        parents.iter().for_each(|parent| drop(wait_says(parent, "is out of reach")));
        parents
    });
    t.install_scripted(reaching("plugin"));
    sibling[1].wait_ready();
    foreign.iter().for_each(|parent| drop(wait_says(parent, "under the plugin's children")));
    // The API server has got as far as looking for the Pod's node.
    t.install_scripted(reaching("any"));
    foreign[1].wait_ready();
    let command = json!([{ "key": "a", "exec": { "pod": pod_of(&t, "foreign")["name"], "command": ["true"] } }]);
    wait_says(&t.script("late", json!({ "actions": command })), "does not have a host assigned");
}

#[test]
fn to_dispose_of_a_pod_that_is_no_child_is_refused() {
    let t = Test::start();
    t.apply(pod("theirs", "a"));
    let disposing = |name: &str| json!({ "dispose": [[core_ref("Pod", name), "delete"]], "allowEmpty": true });
    t.install_scripted(json!({}));
    assert_mentions(&t.script("p", disposing("theirs")).wait_problem("InvalidResult"), &["is no child", "evict"]);
    t.install_scripted(json!({ "manages": [kind("v1", "Pod", "pods")] }));
    assert_mentions(&t.script("q", disposing("theirs")).wait_problem("InvalidResult"), &["is no child", "evict"]);
    t.script("gone", disposing("gone")).wait_ready();
}
