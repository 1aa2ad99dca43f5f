//! What does not load, and what is said about it.

use rehook_core::{
    Problem,
    reason::{INVALID_MODULE, UNSUPPORTED_CONTRACT},
};
use rehook_sandbox::componentize;

use crate::{
    guest::{Guest, with_metadata},
    harness::{Harness, assert_says, load},
};

fn refusal(wasm: Vec<u8>) -> Problem {
    Harness::new().load(wasm).err().expect("it loaded")
}

#[test]
fn what_is_not_wasm() {
    assert_says(&refusal(b"kind: Plugin".to_vec()), INVALID_MODULE, &["not WebAssembly"]);
    assert_says(&refusal(Vec::new()), INVALID_MODULE, &["empty"]);
}

#[test]
fn a_truncated_file() {
    let core = Guest::default().build();
    for wasm in [componentize(&core).unwrap(), core] {
        for length in [6, wasm.len() / 2, wasm.len() - 1] {
            assert_says(&refusal(wasm[..length].to_vec()), INVALID_MODULE, &["truncated"]);
        }
    }
}

#[test]
fn precompiled_code() {
    let harness = Harness::new();
    harness.load(Guest::default().build()).unwrap();
    assert_says(&refusal(std::fs::read(&harness.cached()[0]).unwrap()), INVALID_MODULE, &["precompiled"]);
}

#[test]
fn a_core_module_without_metadata() {
    assert_says(&refusal(wat::parse_str("(module)").unwrap()), INVALID_MODULE, &["no WIT metadata"]);
}

#[test]
fn code_that_does_not_validate() {
    assert_says(&refusal(Guest::reconciling("i64.add").build()), INVALID_MODULE, &["type mismatch"]);
}

#[test]
fn the_wrong_world() {
    let wasm = with_metadata(r#"(module (func (export "greet")))"#, "package a:b; world w { export greet: func(); }");
    let parts = ["exports greet", "lacks rehook:plugin/describe and rehook:plugin/reconcile"];
    assert_says(&refusal(wasm), INVALID_MODULE, &parts);
}

#[test]
fn another_version_of_the_contract() {
    let built_for = |version| refusal(Guest { version: Some(version), ..Guest::default() }.build());
    assert_says(&built_for("0.2.0"), UNSUPPORTED_CONTRACT, &["0.2.0", "newer host"]);
    assert_says(&built_for("0.0.9"), UNSUPPORTED_CONTRACT, &["0.0.9", "rebuild"]);
}

#[test]
fn a_later_compatible_version_loads_unless_it_uses_what_is_new() {
    let later = |items| Guest {
        items,
        version: Some("0.1.7"),
        edit: Some(("interface log {", "interface log { rewind: func();")),
        ..Guest::default()
    };
    assert_eq!(load(later("")).contract_version(), "0.1.7");
    let problem = refusal(later(r#"(import "@/log@V" "rewind" (func))"#).build());
    assert_says(&problem, UNSUPPORTED_CONTRACT, &["0.1.7", "rewind", "newer host"]);
}

#[test]
fn a_foreign_import() {
    let items = r#"(import "other:things/mail@1.0.0" "send" (func))"#;
    let guest = Guest { items, world: "import other:things/mail@1.0.0;", ..Guest::default() };
    assert_says(&refusal(guest.build()), INVALID_MODULE, &["other:things/mail", "does not provide"]);
}
