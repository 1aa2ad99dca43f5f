//! Each function reads, and puts what it got in the status.

use std::time::Duration;

use rehook_sdk::{Commit, ObservedChild, TreeEntry, prelude::*};

use crate::spec_url;

fn reason<T>(answer: Result<T, Problem>) -> Option<String> {
    answer.err().map(|problem| problem.reason)
}

fn text(bytes: Option<Vec<u8>>) -> Option<String> {
    bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

pub fn observed(seen: &Observed, wanted: &mut Desired) -> Result {
    let summary = |child: ObservedChild| -> Result<Value> {
        let ObjectRef { api_version, kind, namespace, name } = child.reference();
        let readiness = match child.readiness() {
            Readiness::Ready => "ready".to_owned(),
            Readiness::Pending(why) => format!("pending: {why}"),
            Readiness::Failed(why) => format!("failed: {why}"),
        };
        Ok(json!({
            "reference": format!("{api_version} {kind} {}/{name}", namespace.unwrap_or_default()),
            "readiness": readiness,
            "createdAtGeneration": child.created_at_generation(),
            "data": child.object::<Value>()?["data"],
        }))
    };
    let child = |name| seen.child(&ObjectRef::new("v1", "ConfigMap", name)).map(summary).transpose();
    let parent: Value = seen.parent()?;
    wanted.set_status(json!({
        "spec": parent["spec"],
        "specHash": short_hash(&parent["spec"]),
        "config": seen.config::<Value>()?,
        "serverVersion": seen.server_version(),
        "firstSeen": parent["status"]["firstSeen"].as_i64().unwrap_or(seen.now().as_second()),
        "children": seen.children().into_iter().map(summary).collect::<Result<Value>>()?,
        "present": child("present")?,
        "absent": child("absent")?.is_none(),
    }));
    for child in seen.children() {
        wanted.keep(child.reference());
    }
    Ok(())
}

pub fn lookups(seen: &Observed, wanted: &mut Desired) -> Result {
    let data = |target: ObjectRef| seen.get_object::<Value>(&target).map(|found| found.map(|it| it["data"].clone()));
    let names = |namespace, selector| {
        let found = seen.list_objects::<Value>("v1", "ConfigMap", namespace, selector);
        found.map(|all| all.iter().map(|object| object["metadata"]["name"].clone()).collect::<Value>())
    };
    let served = |kind| seen.find_kind("v1", kind).map(|found| found.map(|it| json!([it.plural, it.namespaced])));
    wanted.set_status(json!({
        "here": data(ObjectRef::new("v1", "ConfigMap", "a"))?,
        "elsewhere": data(ObjectRef::new("v1", "ConfigMap", "c").in_namespace("other"))?,
        "absent": data(ObjectRef::new("v1", "ConfigMap", "absent"))?.is_none(),
        "revealed": data(ObjectRef::new("v1", "Secret", "open"))?,
        "hidden": data(ObjectRef::new("v1", "Secret", "closed"))?,
        "all": names(None, "")?,
        "selected": names(Some("*"), "tier=web")?,
        "badSelector": reason(names(None, "a b c")),
        "notGranted": reason(data(ObjectRef::new("v1", "Pod", "a"))),
        "namespaces": served("Namespace")?,
        "unserved": served("Unserved")?.is_none(),
    }));
    Ok(())
}

pub fn artifacts(seen: &Observed, wanted: &mut Desired) -> Result {
    let image = seen.artifact("registry.example/app:v1");
    image.log_in_with(None, "first").log_in_with(Some("other"), "second").refresh_every(Duration::from_secs(60));
    let manifest: Value = image.manifest()?;
    let layer = |index: usize| manifest["layers"][index]["digest"].as_str().unwrap_or_default();
    wanted.set_status(json!({
        "digest": image.digest()?,
        "manifest": manifest,
        "layer": image.layer(layer(0))?,
        "file": text(image.file("a.txt")?),
        "fileInLayer": text(image.file_in_layer(layer(1), "a.txt")?),
        "absent": image.file("absent")?.is_none(),
        "uncached": reason(seen.artifact("registry.example/app:v2").cached_only().digest()),
    }));
    Ok(())
}

pub fn git(seen: &Observed, wanted: &mut Desired) -> Result {
    let repository = seen.repository(&spec_url(seen)?);
    repository.log_in_with("login").refresh_every(Duration::from_secs(30));
    let commit = repository.resolve("main")?;
    let summary = |Commit { id, parents, authorship: by }| json!([id, parents, by.name, by.email, by.time, by.message]);
    let history =
        |path| repository.history(&commit, path, 5).map(|all| all.into_iter().map(summary).collect::<Value>());
    let entry = |it: TreeEntry| json!([it.path, it.id, it.size, it.mode]);
    let file = |(it, content)| json!([entry(it), text(Some(content))]);
    wanted.set_status(json!({
        "commit": commit,
        "refs": repository.refs()?,
        "history": history(None)?,
        "historyOfPath": history(Some("docs"))?,
        "tree": repository.tree(&commit, "")?.into_iter().map(entry).collect::<Value>(),
        "files": repository.files(&commit, "docs")?.into_iter().map(file).collect::<Value>(),
        "missing": reason(repository.resolve("missing")),
    }));
    Ok(())
}

pub fn functions(seen: &Observed, wanted: &mut Desired) -> Result {
    let output = seen.run_function("functions.example/known:v1", "kind: ResourceList")?;
    let unknown = reason(seen.run_function("functions.example/unknown:v1", ""));
    wanted.set_status(json!({ "resourceList": output.resource_list, "log": output.log, "unknown": unknown }));
    Ok(())
}

pub fn everywhere(seen: &Observed, wanted: &mut Desired) -> Result {
    let found = seen.list_objects::<Value>("v1", "ConfigMap", Some("*"), "tier=web")?;
    wanted.set_status(json!({ "names": found.iter().map(|it| it["metadata"]["name"].clone()).collect::<Value>() }));
    Ok(())
}

pub fn refusals(seen: &Observed, wanted: &mut Desired) -> Result {
    let get = |target: ObjectRef| reason(seen.get_object::<Value>(&target));
    let list = |namespace| reason(seen.list_objects::<Value>("v1", "ConfigMap", Some(namespace), ""));
    let pull =
        |namespace, name| reason(seen.artifact("registry.example/app:v1").log_in_with(Some(namespace), name).digest());
    wanted.set_status(json!({
        "badApiVersion": get(ObjectRef::new("a/b/c", "ConfigMap", "a")),
        "badApiVersionOfKind": reason(seen.find_kind("a/b/c", "ConfigMap")),
        "badName": get(ObjectRef::new("v1", "ConfigMap", "a/b")),
        "badNamespace": get(ObjectRef::new("v1", "ConfigMap", "a").in_namespace("A B")),
        "badNamespaceOfList": list("A B"),
        "hostsNamespace": list("rehook-system"),
        "badImage": reason(seen.artifact("A B").digest()),
        "otherRegistry": reason(seen.artifact("127.0.0.1:1/app:v1").digest()),
        "badPullSecret": pull("default", "A B"),
        "otherPullSecret": pull("third", "login"),
        "badUrl": reason(seen.repository("app.git").refs()),
        "otherGitHost": reason(seen.repository("https://127.0.0.1:1/app.git").refs()),
        "badCommit": reason(seen.repository(&spec_url(seen)?).tree("main", "")),
        "badFunction": reason(seen.run_function("A B", "")),
    }));
    Ok(())
}
