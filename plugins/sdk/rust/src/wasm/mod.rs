//! The module's exports, on the generated bindings.

mod actions;
#[cfg(feature = "arena")]
mod arena;
mod description;
mod http;
mod input;
pub(crate) mod on_demand;
mod output;
mod review;
mod served;

use self::bindings::{
    exports::rehook::plugin::{convert, describe, finalize, mutate, reconcile, serve, validate},
    rehook::plugin as wit,
};
pub(crate) use self::{
    input::RealHost,
    review::{RealConversion, RealReview},
    served::RealCall,
};
use crate::{ApiCall, Conversion, Descriptor, Desired, Hooks, Observed, Result, Review, log::Level};

mod bindings {
    // Records and variants that the SDK has in the same shape are used as they are, with no copy.
    wit_bindgen::generate!({
        path: "wit",
        world: "api-plugin",
        with: {
            "rehook:plugin/cluster@0.1.0/served-kind": crate::ServedKind,
            "rehook:plugin/description@0.1.0/api-kind": crate::ApiKind,
            "rehook:plugin/git@0.1.0/authorship": crate::Authorship,
            "rehook:plugin/git@0.1.0/commit-info": crate::Commit,
            "rehook:plugin/git@0.1.0/tree-entry": crate::TreeEntry,
            "rehook:plugin/krm@0.1.0/function-output": crate::FunctionOutput,
            "rehook:plugin/output@0.1.0/event": crate::Event,
            "rehook:plugin/types@0.1.0/failure": crate::Failure,
            "rehook:plugin/types@0.1.0/object-ref": crate::ObjectRef,
            "rehook:plugin/types@0.1.0/problem": crate::Problem,
            "rehook:plugin/types@0.1.0/readiness": crate::Readiness,
        },
    });

    use super::Exports;
    export!(Exports);
}

// SAFETY: `export!` defines this symbol, with this type.
unsafe extern "Rust" {
    safe static REHOOK_EXPORTED_PLUGIN: Hooks;
}

struct Exports;

impl describe::Guest for Exports {
    fn describe(plugin: &wit::description::Descriptor) -> Result<(), String> {
        log_panics();
        description::send(&Descriptor::collect(plugin.config(), REHOOK_EXPORTED_PLUGIN.describe)?, plugin);
        Ok(())
    }
}

impl reconcile::Guest for Exports {
    fn reconcile(seen: &wit::input::Observed, wanted: &wit::output::Desired) -> Result {
        run(REHOOK_EXPORTED_PLUGIN.reconcile, seen, wanted)
    }
}

impl finalize::Guest for Exports {
    fn finalize(seen: &wit::input::Observed, wanted: &wit::output::Desired) -> Result {
        run(REHOOK_EXPORTED_PLUGIN.finalize, seen, wanted)
    }
}

impl validate::Guest for Exports {
    fn validate(seen: &wit::input::Observed, request: &wit::review::Admission) -> Result {
        log_panics();
        let host = RealHost(seen);
        let seen = Observed::new(&host);
        (REHOOK_EXPORTED_PLUGIN.validate)(&seen, &mut Review { seen: &seen, host: &RealReview(request) })
    }
}

impl mutate::Guest for Exports {
    fn mutate(seen: &wit::input::Observed, request: &wit::review::Admission) -> Result<String> {
        log_panics();
        let host = RealHost(seen);
        let seen = Observed::new(&host);
        let mut object: serde_json::Value = seen.parent()?;
        (REHOOK_EXPORTED_PLUGIN.mutate)(&seen, &mut Review { seen: &seen, host: &RealReview(request) }, &mut object)?;
        Ok(object.to_string())
    }
}

impl convert::Guest for Exports {
    fn convert(seen: &wit::input::Observed, request: &wit::review::Conversion) -> Result<String> {
        log_panics();
        let host = RealHost(seen);
        let converted =
            Conversion::run(REHOOK_EXPORTED_PLUGIN.convert, &Observed::new(&host), &RealConversion(request));
        converted.map(|object| object.to_string())
    }
}

impl serve::Guest for Exports {
    fn index(seen: &wit::input::Observed, call: &wit::served::ApiCall) -> Result {
        answer(REHOOK_EXPORTED_PLUGIN.index, seen, call)
    }

    fn list_part(seen: &wit::input::Observed, call: &wit::served::ApiCall) -> Result {
        answer(REHOOK_EXPORTED_PLUGIN.list_part, seen, call)
    }

    fn fill(seen: &wit::input::Observed, call: &wit::served::ApiCall) -> Result {
        answer(REHOOK_EXPORTED_PLUGIN.fill, seen, call)
    }

    fn write(seen: &wit::input::Observed, call: &wit::served::ApiCall, to: &wit::output::Desired) -> Result {
        run(|seen, wanted| (REHOOK_EXPORTED_PLUGIN.write)(seen, &mut ApiCall(&RealCall(call)), wanted), seen, to)
    }

    fn carry_over(seen: &wit::input::Observed, call: &wit::served::ApiCall) -> Result {
        answer(REHOOK_EXPORTED_PLUGIN.carry_over, seen, call)
    }
}

fn answer(
    hook: fn(&Observed, &mut ApiCall) -> Result,
    seen: &wit::input::Observed,
    call: &wit::served::ApiCall,
) -> Result {
    log_panics();
    hook(&Observed::new(&RealHost(seen)), &mut ApiCall(&RealCall(call)))
}

fn run(
    hook: impl FnOnce(&Observed, &mut Desired) -> Result,
    seen: &wit::input::Observed,
    to: &wit::output::Desired,
) -> Result {
    log_panics();
    let (wanted, result) = Desired::collect(|wanted| hook(&Observed::new(&RealHost(seen)), wanted));
    output::send(wanted, to);
    result
}

/// This target has no standard error, so a panic would otherwise be a bare trap.
fn log_panics() {
    std::panic::set_hook(Box::new(|panic| {
        let message = panic.payload_as_str().unwrap_or("no message");
        match panic.location() {
            Some(location) => crate::log::error(format_args!("panicked at {location}: {message}")),
            None => crate::log::error(format_args!("panicked: {message}")),
        }
    }));
}

pub(crate) fn write_log(level: Level, message: &str) {
    let level = match level {
        Level::Debug => wit::log::Level::Debug,
        Level::Info => wit::log::Level::Info,
        Level::Warn => wit::log::Level::Warn,
        Level::Error => wit::log::Level::Error,
    };
    wit::log::write(level, message);
}
