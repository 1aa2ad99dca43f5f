//! The compile worker, the cache, and the sharing of loaded modules.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    sync::Arc,
    time::Duration,
};

use rehook_core::reason;
use rehook_engine::hooks::{Compiler, Ending};

use crate::{
    guest::Guest,
    harness::{Harness, WORKER, assert_says, block_on, limits, reconcile},
};

/// Makes each start of the worker add a byte to a file.
fn counting() -> Harness {
    let mut harness = Harness::new();
    let script = r#"echo >> "$1/compiles"; exec "$0""#;
    harness.options.compile_command =
        vec!["sh".into(), "-c".into(), script.into(), WORKER.into(), harness.root.path().into()];
    harness
}

fn compiles(harness: &Harness) -> u64 {
    fs::metadata(harness.root.path().join("compiles")).unwrap().len()
}

fn one_huge_function() -> Vec<u8> {
    Guest::reconciling("(call $log (i32.const 0) (i32.const 0) (i32.const 0))".repeat(20_000).leak()).build()
}

#[test]
fn a_digest_loads_once_and_is_freed_with_its_last_user() {
    let (harness, wasm) = (counting(), Guest::default().build());
    let sandbox = harness.sandbox();
    let (first, second) = block_on(async { tokio::join!(sandbox.load(wasm.clone()), sandbox.load(wasm.clone())) });
    let (first, second) = (first.unwrap(), second.unwrap());
    assert!(Arc::ptr_eq(&first, &second));

    let watched = Arc::downgrade(&first);
    drop((first, second));
    assert!(watched.upgrade().is_none());
    harness.load(wasm).unwrap();
    assert_eq!(compiles(&harness), 1);
    assert_eq!(fs::metadata(&harness.options.cache_dir).unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_damaged_entry_is_compiled_again_and_spares_the_loaded_module() {
    let (harness, wasm) = (counting(), Guest::default().build());
    harness.load(wasm.clone()).unwrap();
    let entry = harness.cached().remove(0);
    let damages: [fn(&mut Vec<u8>); 3] = [|code| code[5000] ^= 1, |code| code.truncate(5000), Vec::clear];
    for (earlier, damage) in (1..).zip(damages) {
        let loaded = harness.load(wasm.clone()).unwrap();
        assert_eq!(compiles(&harness), earlier);
        let mut code = fs::read(&entry).unwrap();
        damage(&mut code);
        fs::write(&entry, code).unwrap();

        for hooks in [loaded, harness.load(wasm.clone()).unwrap()] {
            assert_eq!(reconcile(&hooks, limits()).ending, Ending::Success);
        }
        assert_eq!(compiles(&harness), earlier + 1);
    }
}

#[test]
fn a_folder_that_others_can_write_is_ignored() {
    let (harness, wasm) = (counting(), Guest::default().build());
    harness.load(wasm.clone()).unwrap();
    fs::set_permissions(&harness.options.cache_dir, Permissions::from_mode(0o777)).unwrap();
    harness.load(wasm).unwrap();
    assert_eq!(compiles(&harness), 2);
}

#[test]
fn without_room_for_the_pool_calls_run_on_code_compiled_for_that() {
    let mut harness = Harness::new();
    let wasm =
        Guest::reconciling("(drop (memory.grow (i32.const 1000))) (i32.store (i32.const 60000000) (i32.const 1))");
    harness.load(wasm.build()).unwrap();
    // At 4 GiB each, more than any address space.
    harness.options.concurrency = 100_000;
    assert_eq!(reconcile(&harness.load(wasm.build()).unwrap(), limits()).ending, Ending::Success);
    assert_eq!(harness.cached().len(), 2);
}

#[test]
fn a_slow_compile_is_stopped() {
    let mut harness = Harness::new();
    harness.options.compile_timeout = Duration::from_millis(20);
    assert_says(&harness.load(one_huge_function()).err().unwrap(), reason::LIMIT_EXCEEDED, &["--compile-timeout"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_large_compile_is_stopped() {
    let (mut harness, wasm) = (Harness::new(), one_huge_function());
    for mib in [1, 20] {
        harness.options.compile_memory_mib = mib;
        assert_says(&harness.load(wasm.clone()).err().unwrap(), reason::LIMIT_EXCEEDED, &["--compile-memory"]);
    }
}

#[test]
fn a_missing_compiler_is_named() {
    let mut harness = Harness::new();
    harness.options.compile_command = vec![harness.root.path().join("absent").into()];
    assert_says(&harness.load(Guest::default().build()).err().unwrap(), reason::MODULE_UNAVAILABLE, &["absent"]);
}

#[test]
fn stuck_compiles_of_a_plugin_and_of_functions_hold_up_no_other_plugin() {
    let mut harness = Harness::new();
    // Each of the first three takes a ticket, and never answers.
    let script = r#"for n in 1 2 3; do mkdir "$1/stuck-$n" 2>/dev/null && exec sleep 3600; done; exec "$0""#;
    harness.options.compile_command =
        vec!["sh".into(), "-c".into(), script.into(), WORKER.into(), harness.root.path().into()];
    let sandbox = harness.sandbox();
    let (slow, quick) = (Guest::reconciling("nop").build(), Guest::default().build());

    block_on(async {
        let stuck = async {
            let function = || sandbox.load_function(slow.clone());
            drop(tokio::join!(sandbox.load(slow.clone()), function(), function()));
        };
        let other = async {
            while !harness.root.path().join("stuck-3").exists() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            sandbox.load(quick).await.unwrap()
        };
        tokio::select! {
            () = stuck => panic!("it waited for the others to time out"),
            hooks = other => assert_eq!(hooks.contract_version(), "0.1.0"),
        }
    });
}
