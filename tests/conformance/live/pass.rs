//! What a result says that the host will do, beside what the host's first pass did.
//!
//! A child's options, `disposals` and `runAgainSeconds` show only over time. `record` compares those.

use rehook_tests::*;

use crate::{case::Case, servers::Servers, stage::Stage};

/// Gives the offline side and the live one, in the same form.
pub fn compare(stage: &Stage, servers: &Servers, parent: &Object, case: &Case) -> (Value, Value) {
    let result = &case.expected_live();
    let mut writes = stage.serve(parent);
    if case.is_deleting() {
        writes.retain(|write| write.resource != "trials");
        // While it waits, the host calls `finalize` again as soon as it has written, before any status. The case is the first call.
        let of_first_call = writes.chunk_by(|a, b| a.verb == b.verb).next().map_or(0, <[_]>::len);
        writes.truncate(of_first_call);
    }
    let (mut offline, mut live) = (json!({}), json!({}));
    let mut put = |field: &str, (said, done): (Value, Value)| (offline[field], live[field]) = (said, done);

    let bodies = |resource: &str| -> Vec<Value> {
        writes.iter().filter(|it| it.resource == resource).filter_map(|it| it.body.parse().ok()).collect()
    };
    // A stage that is not ready holds back the later ones, and the pruning.
    let (first, later): (Vec<_>, Vec<_>) = items(&result["children"]).iter().partition(|it| it["stage"].is_null());
    let (offered, manifests): (Vec<_>, _) =
        [bodies("configmaps"), bodies("secrets")].concat().into_iter().partition(is_offered);
    put("applied", applied(&first, manifests));
    let offers = items(&result["offers"]).iter().map(|it| it["name"].clone());
    put("offered", (sorted(offers), sorted(offered.iter().map(|it| it["metadata"]["name"].clone()))));
    put("events", events(result, &bodies("events")));
    put("pushed", pushed(result, servers));

    let deleted = writes.iter().filter(|write| write.verb == "delete" && write.resource == "configmaps");
    let deleted = deleted.map(|write| format!("ConfigMap {}/{}", write.namespace, write.name)).collect();
    put("deleted", (items(&result["leftOut"]).iter().filter(|_| later.is_empty()).cloned().collect(), deleted));
    if case.parent["kind"] == "StatefulSet" {
        // The status of a parent that the plugin is only attached to is not the host's to write.
        put("statusWrites", (json!([]), bodies("statefulsets/status").into()));
    } else if !case.is_deleting() {
        let mut status = bodies("trials/status").first().expect("the host writes a status")["status"].clone();
        let [conditions, _] =
            ["conditions", "observedGeneration"].map(|key| status.as_object_mut().unwrap().remove(key));
        let conditions = conditions.expect("conditions");
        put("status", (result.get("status").cloned().unwrap_or(json!({})), status));
        put("conditions", hook_conditions(result, &conditions));
        put("problem", problem(result, &conditions, !later.is_empty()));
        let metadata = parent.at("/metadata");
        for field in ["labels", "annotations"] {
            put(field, (result[field].clone(), metadata[field].clone()));
        }
    }
    (offline, live)
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn sorted(values: impl Iterator<Item = Value>) -> Value {
    let mut values: Vec<Value> = values.collect();
    values.sort_by_key(Value::to_string);
    values.dedup();
    values.into()
}

fn is_offered(manifest: &Value) -> bool {
    let mut annotations = manifest["metadata"]["annotations"].as_object().into_iter().flatten();
    annotations.any(|(_, claim)| claim.as_str().is_some_and(|claim| claim.contains(r#""role":"offering""#)))
}

/// Without the host's marks, and without a Secret's data, which the host generates.
fn applied(children: &[&Value], bodies: Vec<Value>) -> (Value, Value) {
    let essence = |it: &Value| {
        let data = if it["kind"] == "Secret" { &Value::Null } else { &it["data"] };
        json!([it["kind"], it["metadata"]["namespace"], it["metadata"]["name"], data])
    };
    let manifests = bodies.iter().filter(|body| body["metadata"]["name"].is_string());
    (sorted(children.iter().filter_map(|child| child.get("apply")).map(essence)), sorted(manifests.map(essence)))
}

/// The host adds events of its own, so only the hook's reasons are looked for.
fn events(result: &Value, bodies: &[Value]) -> (Value, Value) {
    let emitted = items(&result["events"]);
    let said = emitted.iter().map(|it| json!([it["reason"], it["message"], it["warning"] == true]));
    let written = bodies.iter().filter(|body| emitted.iter().any(|it| it["reason"] == body["reason"]));
    (sorted(said), sorted(written.map(|it| json!([it["reason"], it["message"], it["type"] == "Warning"]))))
}

/// The new commits, and the refs that have moved, which are then put back.
fn pushed(result: &Value, servers: &Servers) -> (Value, Value) {
    let of_pushes = |field: &'static str| items(&result["pushes"]).iter().flat_map(move |push| items(&push[field]));
    let commits: Value =
        of_pushes("commits").map(|it| json!([it["name"], it["email"], it["time"], it["message"]])).collect();
    let refs = sorted(of_pushes("refs").map(|it| json!([it["name"], it["expected"], it["target"].is_string()])));

    let git = |arguments: &[&str]| servers.repository.git(arguments).unwrap();
    let log = git(&["log", "--reverse", r#"--format=["%an", "%ae", %at, "%s"]"#, "--all", "^main"]);
    let made: Value = log.lines().map(|line| line.parse::<Value>().unwrap()).collect();
    let (before, after) = (&servers.first_refs, servers.repository.refs().unwrap());
    let mut moved = Vec::new();
    for name in before.keys().chain(after.keys()).filter(|name| before.get(*name) != after.get(*name)) {
        moved.push(json!([name, before.get(name), after.contains_key(name)]));
        git(&before.get(name).map_or(["update-ref", "-d", name], |id| ["update-ref", name, id]));
    }
    (json!([commits, refs]), json!([made, sorted(moved.into_iter())]))
}

fn hook_conditions(result: &Value, conditions: &Value) -> (Value, Value) {
    const HOST_CONDITIONS: [&str; 4] = ["Synced", "Ready", "Reconciling", "Stalled"];
    let essence = |it: &Value| json!([it["type"], it["status"], it["reason"], it["message"].as_str().unwrap_or("")]);
    let set_by_hook = items(conditions).iter().filter(|it| !HOST_CONDITIONS.iter().any(|own| it["type"] == *own));
    (sorted(items(&result["conditions"]).iter().map(essence)), sorted(set_by_hook.map(essence)))
}

/// A failure or a wait, as `Synced` reports it.
fn problem(result: &Value, conditions: &Value, has_later_stages: bool) -> (Value, Value) {
    let synced = items(conditions).iter().find(|it| it["type"] == "Synced").expect("a Synced condition");
    if has_later_stages {
        return (json!(true), json!(synced["message"].as_str().is_some_and(|it| it.starts_with("stage 1 waits"))));
    }
    let essence = |it: &Value| json!([it["reason"], it["message"]]);
    let said = result.get("failure").or(result.get("wait")).map(essence);
    (said.into(), (synced["status"] != "True").then(|| essence(synced)).into())
}
