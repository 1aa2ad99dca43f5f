//! Uses every feature of the contract. `tests/conformance` has its twins in the other languages, and the cases that all
//! of them must pass.

#[macro_use]
extern crate rehook_sdk;

mod outside;
mod reading;
mod shelf;
mod writing;

use rehook_sdk::{PodReach, SecretAccess, prelude::*};

const API_VERSION: &str = "conformance.rehook.dev/v1";

struct Conformance;

impl Plugin for Conformance {
    fn describe(plugin: &mut Descriptor) -> Result {
        let config: serde_json::Map<String, Value> = plugin.config()?;
        if config.contains_key("refuse") {
            return Err(Failure::permanent("InvalidConfig", "refuse: the config asks for that"));
        }
        plugin.identify("conformance", "1.2.3");
        let anything = json!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true });
        let settings = json!({ "colour": { "type": "string" }, "confined": { "type": "boolean" }, "shelf": anything });
        plugin.set_config_schema(json!({ "type": "object", "properties": settings }));
        if let Some(settings) = config.get("shelf").and_then(|it| serde_json::from_value(it.clone()).ok()) {
            shelf::describe(&settings, plugin);
            return Ok(());
        }
        plugin.add_manifest(json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": "conformance" } }));
        plugin.serves(ApiKind::new(API_VERSION, "Trial", "trials")).finalize();
        plugin.serves(ApiKind::new("apps/v1", "StatefulSet", "statefulsets")).attach().select("!ignored");
        plugin.manages(ApiKind::new("v1", "ConfigMap", "configmaps"));
        plugin.manages(ApiKind::new("v1", "Secret", "secrets")).in_namespaces(["default", "other"]);
        plugin.manages(ApiKind::new("batch/v1", "Job", "jobs")).optional();
        plugin.contributes_to(ApiKind::new("v1", "ServiceAccount", "serviceaccounts"));
        plugin.reads(ApiKind::new("v1", "Secret", "secrets")).named(["open"]).reveal_data();
        plugin.request_rule(&["apps"], &["deployments"], &["get", "list", "watch"]);
        plugin.request_secrets(if config.contains_key("colour") { SecretAccess::Read } else { SecretAccess::UseOnly });
        if !config.contains_key("confined") {
            plugin.request_cross_namespace();
        }
        plugin.request_registry("registry.example");
        plugin.request_git_host("git.example");
        plugin.request_git_push();
        plugin.request_any_login();
        outside::describe(plugin, if config.contains_key("colour") { PodReach::Any } else { PodReach::Plugin });
        Ok(())
    }

    /// The parent's name chooses what it does.
    fn reconcile(seen: &Observed, wanted: &mut Desired) -> Result {
        let parent = seen.parent_ref()?;
        if parent.kind == "Shelf"
            && let Some(settings) = seen.config::<shelf::Config>()?.shelf
        {
            return shelf::reconcile(&settings, seen, wanted);
        }
        match parent.name.as_str() {
            "observed" => reading::observed(seen, wanted),
            "lookups" => reading::lookups(seen, wanted),
            "artifacts" => reading::artifacts(seen, wanted),
            "git" => reading::git(seen, wanted),
            "functions" => reading::functions(seen, wanted),
            "everywhere" => reading::everywhere(seen, wanted),
            "refusals" => reading::refusals(seen, wanted),
            "refused" => seen.get_object::<Value>(&ObjectRef::new("v1", "Pod", "a")).map(drop).map_err(Into::into),
            "children" => writing::children(wanted),
            "secrets" => writing::secrets(wanted),
            "reports" => writing::reports(seen, wanted),
            "push" => writing::push(seen, wanted),
            "http" => outside::http(seen, wanted),
            "actions" => outside::actions(seen, wanted),
            "waiting" => {
                wanted.apply(writing::config_map("first"));
                wanted.wait("NotYet", "the first cause counts");
                wanted.wait("Later", "this one does not");
                Ok(())
            }
            "empty" => {
                wanted.allow_empty();
                Ok(())
            }
            "retryable" => {
                wanted.apply(writing::config_map("dropped"));
                wanted.set_status(json!({ "kept": true }));
                Err(Failure::retryable("TryAgain", "it may pass"))
            }
            "permanent" => Err(Failure::permanent("GiveUp", "it will not pass")),
            "logs" => {
                log::debug("a debug line");
                log::info("an info line");
                log::warn("a warning");
                log::error("an error");
                println!("a printed line");
                Ok(())
            }
            _ => explode(),
        }
    }

    fn finalize(seen: &Observed, wanted: &mut Desired) -> Result {
        if seen.children().is_empty() {
            wanted.apply(writing::config_map("farewell")).keep_nulls();
            wanted.prune_while_waiting();
            wanted.wait("SayingFarewell", "it is not said yet");
        }
        Ok(())
    }

    fn validate(seen: &Observed, review: &mut Review) -> Result {
        shelf::validate(seen, review)
    }

    fn mutate(_: &Observed, _: &mut Review, object: &mut Value) -> Result {
        shelf::mutate(object);
        Ok(())
    }

    fn convert(conversion: &mut Conversion) -> Result {
        shelf::convert(conversion)
    }
}

/// The repository or server that the parent names.
fn spec_url(seen: &Observed) -> Result<String> {
    Ok(seen.parent::<Value>()?["spec"]["url"].as_str().unwrap_or_default().to_owned())
}

#[inline(never)]
fn explode() -> Result {
    panic!("this parent has no case")
}

rehook_sdk::export!(Conformance);
