//! Recognises what a user gave as a module, and turns a core module into a component.

use rehook_core::{Problem, policy::limits::MAX_MODULE_BYTES, problem::truncate, reason, text::one_line};
use wasmparser::{Parser, Payload};
use wit_component::ComponentEncoder;

/// A component passes through. A core module has to carry its WIT metadata, as wit-bindgen's output does.
pub fn componentize(wasm: &[u8]) -> Result<Vec<u8>, Problem> {
    inspect(wasm)?;
    if Parser::is_component(wasm) {
        return Ok(wasm.to_vec());
    }
    ComponentEncoder::default().validate(true).module(wasm).and_then(ComponentEncoder::encode).map_err(|error| {
        let cause = quote(&error);
        let remedy = if cause.contains("wasi_snapshot_preview1") {
            "build it for wasm32-wasip2 or wasm32-unknown-unknown, or make a component with the preview 1 adapter"
        } else {
            "rebuild it with a rehook SDK"
        };
        invalid(format!("the core module cannot be made into a component: {cause}; {remedy}"))
    })
}

/// The checks that need only a walk over the sections.
pub fn inspect(wasm: &[u8]) -> Result<(), Problem> {
    if wasm.len() > MAX_MODULE_BYTES {
        let message = format!("the module is larger than {} MiB; build a smaller one", MAX_MODULE_BYTES >> 20);
        return Err(Problem::new(reason::LIMIT_EXCEEDED, message));
    }
    if wasm.starts_with(b"\x7fELF") {
        return Err(invalid("the module is native or precompiled code, not WebAssembly; give the .wasm file"));
    }
    if wasm.is_empty() {
        return Err(invalid("the module is empty, so it is not WebAssembly; give the .wasm file"));
    }
    if !wasm.starts_with(b"\0asm") {
        return Err(invalid("the module is not WebAssembly: it does not start with \\0asm; give the .wasm file"));
    }
    let damaged =
        |error| invalid(format!("the module is truncated or damaged: {}; copy or build it again", quote(&error)));
    let mut has_wit = Parser::is_component(wasm);
    for payload in Parser::new(0).parse_all(wasm) {
        if let Payload::CustomSection(section) = payload.map_err(damaged)? {
            has_wit |= section.name().starts_with("component-type");
        }
    }
    if !has_wit {
        return Err(invalid(
            "the module is a core module with no WIT metadata; build it with a rehook SDK or wit-bindgen, \
             and keep its custom sections",
        ));
    }
    Ok(())
}

pub fn invalid(message: impl Into<String>) -> Problem {
    Problem::new(reason::INVALID_MODULE, message)
}

/// An error with its causes, fit for status. It may hold names that the module chose.
pub fn quote(error: &dyn std::fmt::Display) -> String {
    one_line(&truncate(&format!("{error:#}"), 600))
}
