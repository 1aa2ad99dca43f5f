//! Migrates revisions that are stored as custom resources: git has their files, and a record gets the rest.

use rehook_sdk::prelude::*;

use crate::{
    api::{CONFIG_API, REPOSITORY, RESOURCES, Repository},
    record::Record,
};

fn lost(what: &str) -> Failure {
    Failure::permanent("NotInGit", format!("{what}; let the serving module finish that, or delete the object"))
}

fn is_hosts(key: &str) -> bool {
    key.split_once('/').is_some_and(|(domain, _)| format!(".{domain}").ends_with(".rehook.dev"))
}

pub fn keep(seen: &Observed, call: &mut ApiCall) -> Result {
    let mut object: Value = seen.parent()?;
    let (mut metadata, spec, status) = (object["metadata"].take(), &object["spec"], &object["status"]);
    let generation = metadata["generation"].as_i64().unwrap_or_default();
    for field in ["labels", "annotations"] {
        metadata[field].as_object_mut().into_iter().for_each(|all| all.retain(|key, _| !is_hosts(key)));
    }
    let mut record = if object["kind"] == RESOURCES {
        // The plugin's own last write made the generation after the one that it names.
        if generation > spec["replacesGeneration"].as_i64().unwrap_or_default() + 1 {
            return Err(lost("an edit to it is not committed"));
        }
        let mut record = Record::of_resources(seen, metadata["name"].as_str().unwrap_or_default())?;
        record.set_resources_metadata(&metadata);
        record
    } else {
        // Until a user changed it, the spec of a discovered revision only said how git once was.
        let is_as_found = spec["discovered"] == true && generation == 1;
        let Some(derived_name) = status["derivedName"].as_str() else {
            return if is_as_found { Ok(()) } else { Err(lost("it has never reached git")) };
        };
        if !is_as_found && spec["lifecycle"] != status["lifecycle"] {
            return Err(lost(&format!("it is to be {}, and is {} in git", spec["lifecycle"], status["lifecycle"])));
        }
        revision_record(seen, derived_name, spec, metadata.clone())?
    };
    // With the same UID, what the object owns is not collected as garbage.
    record
        .spec
        .revision_metadata
        .extend(["uid", "creationTimestamp"].map(|field| (field.to_owned(), metadata[field].clone())));
    record.save(call);
    Ok(())
}

fn revision_record(seen: &Observed, derived_name: &str, spec: &Value, mut metadata: Value) -> Result<Record> {
    if metadata["deletionTimestamp"].is_string() {
        return Err(lost("it is being deleted"));
    }
    let name = spec["repository"].as_str().unwrap_or_default();
    let repository: Option<Repository> = match metadata["ownerReferences"].is_array() {
        true => seen.get_object(&ObjectRef::new(CONFIG_API, REPOSITORY, name))?,
        false => None,
    };
    let uid = repository.and_then(|it| it.metadata.uid).unwrap_or_default();
    let mut record = Record::under(seen, name, uid, derived_name.into())?;
    // The host takes them off the stored object once they are in the record.
    if metadata["finalizers"].is_null() {
        metadata["finalizers"] = record.spec.revision_metadata.get("finalizers").cloned().unwrap_or_default();
    }
    metadata["finalizers"]
        .as_array_mut()
        .into_iter()
        .for_each(|all| all.retain(|it| !it.as_str().is_some_and(is_hosts)));
    let is_users = |owner: &Value| match owner["kind"].as_str() {
        Some(REPOSITORY) => owner["apiVersion"] != CONFIG_API,
        kind => kind != Some("Namespace") || owner["name"] != "kube-system",
    };
    metadata["ownerReferences"].as_array_mut().into_iter().for_each(|all| all.retain(is_users));
    record.set_metadata(metadata);
    record.spec.tasks = spec["tasks"].as_array().cloned().unwrap_or_default();
    record.spec.readiness_gates =
        serde_json::from_value(spec["readinessGates"].clone()).ok().filter(|gates: &Vec<_>| !gates.is_empty());
    Ok(record)
}
