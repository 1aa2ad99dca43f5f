//! Builds a core module with WIT metadata around a few lines of WAT.

use std::{
    fs,
    path::{Path, PathBuf},
};

use wit_component::StringEncoding;
use wit_parser::Resolve;

/// The parts of WASI that these guests call.
const WASI: &str = "
    package wasi:io@0.2.0 { interface poll { resource pollable { block: func(); } } }
    package wasi:random@0.2.0 { interface random { get-random-u64: func() -> u64; } }
    package wasi:clocks@0.2.0 {
        interface monotonic-clock {
            use wasi:io/poll@0.2.0.{pollable};
            now: func() -> u64;
            subscribe-duration: func(when: u64) -> pollable;
        }
        interface wall-clock {
            record datetime { seconds: u64, nanoseconds: u32 }
            now: func() -> datetime;
        }
    }
    package other:things@1.0.0 { interface mail { send: func(); } }
";

const IMPORTS: &str = r#"
    (import "@/description@V" "[resource-drop]descriptor" (func $drop-descriptor (param i32)))
    (import "@/description@V" "[method]descriptor.identify" (func $identify (param i32 i32 i32 i32 i32)))
    (import "@/description@V" "[method]descriptor.add-manifest" (func $add-manifest (param i32 i32 i32)))
    (import "@/description@V" "[method]descriptor.request-rule"
        (func $request-rule (param i32 i32 i32 i32 i32 i32 i32) (result i32)))
    (import "@/input@V" "[resource-drop]observed" (func $drop-observed (param i32)))
    (import "@/input@V" "[method]observed.parent" (func $parent (param i32 i32)))
    (import "@/input@V" "[method]observed.children" (func $children (param i32 i32)))
    (import "@/output@V" "[resource-drop]desired" (func $drop-desired (param i32)))
    (import "@/output@V" "[method]desired.apply" (func $apply (param i32 i32 i32) (result i32)))
    (import "@/output@V" "[method]desired.set-status" (func $set-status (param i32 i32 i32)))
    (import "@/output@V" "[method]desired.run-again-after" (func $run-again-after (param i32 i32)))
    (import "@/output@V" "[method]child.in-stage" (func $in-stage (param i32 i32)))
    (import "@/cluster@V" "find-kind" (func $find-kind (param i32 i32 i32 i32 i32)))
    (import "@/log@V" "write" (func $log (param i32 i32 i32)))
    (import "@/oci@V" "[constructor]artifact" (func $artifact (param i32 i32) (result i32)))
"#;

/// Each hook returns what is at address 0, which is success unless it wrote there. The text `oops` is at 100.
#[derive(Default)]
pub struct Guest {
    /// Imports and definitions.
    pub items: &'static str,
    /// May use `$plugin`.
    pub describe: &'static str,
    /// May use `$seen` and `$wanted`.
    pub reconcile: &'static str,
    pub finalize: Option<&'static str>,
    pub version: Option<&'static str>,
    /// Items added to the world.
    pub world: &'static str,
    /// A replacement in the contract's text.
    pub edit: Option<(&'static str, &'static str)>,
}

impl Guest {
    pub fn reconciling(reconcile: &'static str) -> Self {
        Self { reconcile, ..Self::default() }
    }

    pub fn build(&self) -> Vec<u8> {
        let hook = |name: &str, body: &str| {
            format!(
                r#"(func ${name} (export "@/{name}@V#{name}") (param $seen i32) (param $wanted i32) (result i32)
                    (local $i i32) {body}
                    (call $drop-observed (local.get $seen)) (call $drop-desired (local.get $wanted)) (i32.const 0))"#
            )
        };
        let Self { items, describe, .. } = self;
        let hooks = hook("reconcile", self.reconcile) + &self.finalize.map_or(String::new(), |f| hook("finalize", f));
        let text = format!(
            r#"(module {IMPORTS} {items}
                (memory $main (export "memory") 1)
                (data (memory $main) (i32.const 100) "oops")
                (global $free (mut i32) (i32.const 1024))
                (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32)
                    (global.get $free)
                    (global.set $free (i32.add (global.get $free) (i32.const 256))))
                (func (export "@/describe@V#describe") (param $plugin i32) (result i32)
                    (local $i i32) {describe} (call $drop-descriptor (local.get $plugin)) (i32.const 0))
                {hooks})"#
        );
        let version = format!("@{}", self.version.unwrap_or("0.1.0"));
        let mut wit = contract("wit");
        // The hooks from `finalize` on are optional.
        let start = wit.find("export finalize;").unwrap();
        let end = start + wit[start..].find('}').unwrap();
        wit.replace_range(start..end, &format!("{} {}", self.world, self.finalize.map_or("", |_| "export finalize;")));
        if let Some((from, to)) = self.edit {
            assert!(wit.contains(from));
            wit = wit.replace(from, to);
        }
        let wit = format!("package rehook:plugin{version};\n{wit}\n{WASI}");
        with_metadata(&text.replace("@/", "rehook:plugin/").replace("@V", &version), &wit)
    }
}

pub fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// A folder of WIT as one text, without its package declarations.
pub fn contract(folder: &str) -> String {
    let mut files: Vec<_> = fs::read_dir(in_checkout(folder)).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let text: String = files.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    text.lines().filter(|line| !line.starts_with("package ")).collect::<Vec<_>>().join("\n")
}

pub fn with_metadata(wat: &str, wit: &str) -> Vec<u8> {
    let mut resolve = Resolve::default();
    let package = resolve.push_str("guest.wit", wit).unwrap();
    let name = wit.contains("world plugin").then_some("plugin");
    let world = resolve.select_world(&[package], name).unwrap();
    let mut wasm = wat::parse_str(wat).unwrap();
    wit_component::embed_component_metadata(&mut wasm, &resolve, world, StringEncoding::UTF8, false).unwrap();
    wasm
}
