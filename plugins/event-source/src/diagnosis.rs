//! Why an adapter does not run.

use rehook_sdk::prelude::*;

use crate::status::condition_of;

const RUNTIME_FAILURE: &str = "AppRuntimeFailure";
const BAD_IMAGE: &str = "BadContainerImage";

/// A pod in a crash loop is in the phase Running, so that phase counts too.
pub fn of_pods(mut pods: Vec<Value>) -> Option<Problem> {
    pods.retain(|pod| pod["status"]["phase"] != "Succeeded" && pod["metadata"]["deletionTimestamp"].is_null());
    // The newest is of the latest spec.
    pods.sort_by_key(|pod| ["creationTimestamp", "name"].map(|field| pod["metadata"][field].to_string()));
    let lists = pods
        .iter()
        .rev()
        .flat_map(|pod| ["initContainerStatuses", "containerStatuses"].map(|list| &pod["status"][list]));
    lists.filter_map(Value::as_array).flatten().find_map(|container| of_container(&container["state"]))
}

fn of_container(state: &Value) -> Option<Problem> {
    if let Some(code) = state["terminated"]["exitCode"].as_i64().filter(|code| *code != 0) {
        return Some(Problem::new(RUNTIME_FAILURE, format!("its container exited with code {code}")));
    }
    let waiting = state["waiting"]["reason"].as_str()?;
    let message = state["waiting"]["message"].as_str().filter(|text| !text.is_empty()).unwrap_or(waiting);
    let refined = match waiting {
        "CrashLoopBackOff"
        | "RunContainerError"
        | "RunInitContainerError"
        | "CreatePodSandboxError"
        | "ConfigPodSandboxError"
        | "VerifyNonRootError" => Some(RUNTIME_FAILURE.into()),
        "ImagePullBackOff"
        | "ErrImagePull"
        | "ErrImageNeverPull"
        | "ImageInspectError"
        | "RegistryUnavailable"
        | "InvalidImageName" => Some(BAD_IMAGE.into()),
        "CreateContainerConfigError" | "CreateContainerError" => missing_object(message),
        _ => None,
    };
    Some(Problem::new(refined.or_else(|| as_reason(waiting))?, message))
}

pub fn of_revision(service_status: &Value) -> Option<Problem> {
    let condition = condition_of(service_status, "ConfigurationsReady");
    if condition["status"] != "False" || condition["reason"] != "RevisionFailed" {
        return None;
    }
    let message = condition["message"].as_str()?;
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    let reason = if mentions(&["Container failed with"]) {
        RUNTIME_FAILURE.into()
    } else if mentions(&["Unable to fetch image", "Back-off pulling image"]) {
        BAD_IMAGE.into()
    } else {
        missing_object(message).unwrap_or_else(|| "RevisionFailed".into())
    };
    Some(Problem::new(reason, message))
}

/// `MissingSecret` for a message that ends in `secret "aws" not found`.
fn missing_object(message: &str) -> Option<String> {
    let (before, _name) = message.trim_end_matches('.').strip_suffix("\" not found")?.rsplit_once(" \"")?;
    Some(format!("Missing{}", as_reason(before.rsplit(' ').next()?)?))
}

/// Absent unless the text is one word, as a condition's reason must be.
pub fn as_reason(text: &str) -> Option<String> {
    let (first, rest) = text.split_at_checked(1)?;
    let is_word =
        text.starts_with(|c: char| c.is_ascii_alphabetic()) && rest.chars().all(|c| c.is_ascii_alphanumeric());
    is_word.then(|| first.to_ascii_uppercase() + rest)
}
