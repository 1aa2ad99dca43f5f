//! The general fixture of the cluster tests. Its config says what it describes ([`config::Config`]), and each parent's
//! `spec` says what its hooks do ([`script::Script`]). All field names are camelCase.

mod action;
mod child;
mod config;
mod git;
mod http;
mod misbehaviour;
mod random;
mod read;
mod review;
mod script;
mod terms;

use config::Config;
use rehook_sdk::prelude::*;
use script::Script;

/// Holds the script, as JSON, of a parent whose `spec` cannot: one of a kind that is defined elsewhere.
const SCRIPT_ANNOTATION: &str = "tests.rehook.dev/script";

struct Scripted;

impl Plugin for Scripted {
    fn describe(plugin: &mut Descriptor) -> Result {
        let config: Value = plugin.config::<serde_json::Map<String, Value>>()?.into();
        plugin.set_config_schema(json!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true }));
        serde_json::from_value::<Config>(config).map_err(invalid("InvalidConfig"))?.describe(plugin);
        Ok(())
    }

    fn reconcile(seen: &Observed, wanted: &mut Desired) -> Result {
        script(seen)?.run(seen, wanted)
    }

    fn finalize(seen: &Observed, wanted: &mut Desired) -> Result {
        script(seen)?.finalize.unwrap_or_default().run(seen, wanted)
    }

    fn validate(seen: &Observed, request: &mut Review) -> Result {
        let mut object = request.object()?;
        review::run(seen, request, &mut object)
    }

    fn mutate(seen: &Observed, request: &mut Review, object: &mut Value) -> Result {
        review::run(seen, request, object)
    }
}

fn script(seen: &Observed) -> Result<Script> {
    let (mut parent, config): (Value, Config) = (seen.parent()?, seen.config()?);
    let script = match parent["metadata"]["annotations"][SCRIPT_ANNOTATION].as_str() {
        Some(text) => serde_json::from_str(text),
        None if config.serves.is_some() || parent["spec"].is_null() => Ok(Script::default()),
        None => serde_json::from_value(parent["spec"].take()),
    };
    let mut script: Script = script.map_err(invalid("InvalidScript"))?;
    Ok(config.variant.and_then(|name| script.variants.remove(&name)).unwrap_or(script))
}

fn invalid(reason: &str) -> impl Fn(serde_json::Error) -> Failure {
    move |error| Failure::permanent(reason, error.to_string())
}

rehook_sdk::export!(Scripted);
