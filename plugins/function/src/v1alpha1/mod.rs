//! Kyma's older Functions: a flat spec, which names a GitRepository in place of a URL.

pub mod api;
#[cfg(test)]
mod tests;

use rehook_sdk::prelude::*;

/// On a Function: the GitRepository that its v1alpha1 form names.
const REPOSITORY_ANNOTATION: &str = "serverless.kyma-project.io/v1alpha1GitRepoName";

/// Each field of the old spec, and where the new one has it.
type Moves = &'static [(&'static str, &'static str)];

const COMMON: Moves = &[
    ("runtime", "runtime"),
    ("runtimeImageOverride", "runtimeImageOverride"),
    ("env", "env"),
    ("minReplicas", "scaleConfig/minReplicas"),
    ("maxReplicas", "scaleConfig/maxReplicas"),
    ("resources", "resourceConfiguration/function/resources"),
    ("buildResources", "resourceConfiguration/build/resources"),
    ("labels", "template/labels"),
];
const INLINE: Moves = &[("source", "source/inline/source"), ("deps", "source/inline/dependencies")];
const GIT: Moves = &[("reference", "source/gitRepository/reference"), ("baseDir", "source/gitRepository/baseDir")];

fn copy(from: &Value, path: &str, to: &mut Value, new_path: &str) {
    if let Some(value) = from.pointer(&format!("/{path}")) {
        *new_path.split('/').fold(to, |at, field| &mut at[field]) = value.clone();
    }
}

pub fn convert(conversion: &mut Conversion) {
    if conversion.from() == "v1alpha1" {
        // Each of these means nothing to the other sort of source.
        ["spec.type", "spec.deps", "spec.reference", "spec.baseDir"]
            .into_iter()
            .for_each(|field| conversion.keep(field));
        upgrade(&mut conversion.object);
    } else {
        // The old field of this name is `template.labels`.
        conversion.keep("spec.labels");
        downgrade(&mut conversion.object);
    }
}

fn upgrade(function: &mut Value) {
    let (old, mut new) = (function["spec"].take(), json!({}));
    let is_git = old["type"] == "git";
    if is_git {
        new["source"]["gitRepository"] = json!({});
        if old["source"] != "" {
            function["metadata"]["annotations"][REPOSITORY_ANNOTATION] = old["source"].clone();
        }
    }
    COMMON.iter().chain(if is_git { GIT } else { INLINE }).for_each(|(from, to)| copy(&old, from, &mut new, to));
    function["spec"] = new;
    function["status"].as_object_mut().map(|status| status.remove("source"));
}

fn downgrade(function: &mut Value) {
    let (new, mut old) = (function["spec"].take(), json!({ "source": "" }));
    let is_git = new["source"]["inline"].is_null() && !new["source"]["gitRepository"].is_null();
    if is_git {
        old["type"] = "git".into();
        old["source"] = repository_name(function).unwrap_or_default().into();
    }
    COMMON.iter().chain(if is_git { GIT } else { INLINE }).for_each(|(to, from)| copy(&new, from, &mut old, to));
    if function["status"].is_object() {
        function["status"]["source"] = old["source"].clone();
    }
    function["spec"] = old;
}

fn repository_name(function: &Value) -> Option<&str> {
    function["metadata"]["annotations"][REPOSITORY_ANNOTATION].as_str()
}

/// The old API has no `replicas`, so equal bounds are its only way to ask for a number of pods.
pub fn follow_equal_bounds(old: Option<Value>, function: &mut Value) {
    let (old, spec) = (old.unwrap_or_default(), &mut function["spec"]);
    let (bounds, old) = (spec["scaleConfig"].clone(), &old["spec"]);
    let is_untouched = spec["replicas"] == old["replicas"] || (old.is_null() && spec["replicas"] == 1);
    let is_fixed = bounds["minReplicas"].is_number() && bounds["minReplicas"] == bounds["maxReplicas"];
    if is_fixed && is_untouched && bounds != old["scaleConfig"] {
        spec["replicas"] = bounds["minReplicas"].clone();
    }
}

/// Copies the address and login of a newly named GitRepository into the Function. A conversion cannot look anything up.
pub fn resolve_repository(seen: &Observed, review: &mut Review, function: &mut Value) -> Result {
    let git = &function["spec"]["source"]["gitRepository"];
    let Some(name) = repository_name(function).filter(|_| git.is_object()) else { return Ok(()) };
    let (has_url, old) = (git["url"].as_str().is_some_and(|url| !url.is_empty()), review.old_object::<Value>()?);
    if has_url && old.as_ref().is_some_and(|old| repository_name(old) == Some(name)) {
        return Ok(());
    }
    let kind = api::repository_kind();
    match seen.get_object::<Object>(&ObjectRef::new(kind.api_version, kind.kind, name))? {
        Some(repository) => {
            let git = &mut function["spec"]["source"]["gitRepository"];
            git.as_object_mut().map(|git| git.remove("auth"));
            ["url", "auth"].into_iter().for_each(|field| copy(&repository.spec, field, git, field));
        }
        // As when it is restored from a backup.
        None if has_url && old.is_none() => {}
        None => review.refuse("spec.source", format!("there is no GitRepository {name}; create it first")),
    }
    Ok(())
}
