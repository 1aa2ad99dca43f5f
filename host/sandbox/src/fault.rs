//! Explains why a call did not return. The text goes in status, so it is short and the same each time.

use rehook_core::{Problem, policy::limits::Limits, problem::truncate, reason, text::one_line};
use wasmtime::{Error, Trap, WasmBacktrace, component::ResourceTableError};
use wasmtime_wasi::I32Exit;

use crate::{
    budget::{MAX_INSTANCES, MAX_MEMORIES, MAX_TABLES, too_much_output},
    guest_log::GuestLog,
    host::SPARE_HANDLES,
};

const FRAMES_SHOWN: usize = 4;

/// Parts of the names of the functions that every panic passes through.
const PANIC_MACHINERY: &[&str] =
    &["panicking", "rust_panic", "rust_start_panic", "rust_begin_unwind", "short_backtrace", "abort", "_failed"];

/// The same for an exit through the adapter from WASI preview 1.
const EXIT_MACHINERY: &[&str] = &["proc_exit", "wasi_snapshot_preview1"];

pub fn explain(error: &Error, limits: &Limits, log: &GuestLog) -> Problem {
    if let Some(problem) = error.downcast_ref::<Problem>() {
        return problem.clone();
    }
    // Wasmtime has no public types for its errors about handles and fuel. Tests pin their wording.
    let cause = error.root_cause().to_string();
    if matches!(error.downcast_ref(), Some(ResourceTableError::Full)) || cause.contains("handle limit exceeded") {
        let message =
            format!("the hook holds too many handles (over {SPARE_HANDLES}); make it drop those that it is done with");
        return Problem::new(reason::LIMIT_EXCEEDED, message);
    }
    if cause.contains("count too high") {
        let message = format!(
            "the module has over {MAX_MEMORIES} memories, {MAX_TABLES} tables or {MAX_INSTANCES} core instances; \
             build it with fewer"
        );
        return Problem::new(reason::LIMIT_EXCEEDED, message);
    }
    if cause.contains("fuel allocated for hostcalls") {
        return too_much_output(limits);
    }

    let cause = match (error.downcast_ref::<Trap>(), error.downcast_ref::<I32Exit>()) {
        (Some(trap), _) => trap.to_string().trim_start_matches("wasm trap: ").to_owned(),
        (_, Some(I32Exit(code))) => format!("it exited with code {code}"),
        _ => one_line(&truncate(&cause, 300)),
    };
    let mut message = format!("the hook trapped ({cause})");
    if let Some(words) = log.last_words() {
        message += &format!(": {words}");
    }
    let frames = error.downcast_ref().map(top_frames).unwrap_or_default();
    // A runtime that exits does so from its own code, and has said where the fault lies.
    let is_explained = error.is::<I32Exit>() && log.last_words().is_some();
    if !frames.is_empty() && !is_explained {
        message += &format!("; in {}", frames.join(" < "));
    }
    Problem::new(reason::HOOK_TRAPPED, message + "; fix the plugin")
}

fn top_frames(backtrace: &WasmBacktrace) -> Vec<String> {
    let mut names: Vec<_> = backtrace
        .frames()
        .iter()
        .filter_map(|frame| frame.func_name())
        .map(|name| format!("{:#}", rustc_demangle::demangle(name)))
        .skip_while(|name| PANIC_MACHINERY.iter().chain(EXIT_MACHINERY).any(|part| name.contains(part)))
        .map(|name| one_line(&truncate(&name, 100)))
        .collect();
    names.dedup();
    names.truncate(FRAMES_SHOWN);
    names
}
