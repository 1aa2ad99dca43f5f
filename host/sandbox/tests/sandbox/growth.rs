//! The contract can grow: today's host serves all that was released, and a later host can serve today's guests.

use std::{fmt::Write, fs};

use rehook_core::reason::UNSUPPORTED_CONTRACT;
use rehook_sandbox::componentize;
use wasmtime::{
    Engine, Store,
    component::{Component, Linker, Resource, ResourceType, Val},
};
use wit_parser::{
    Function, Resolve, TypeDefKind, WorldId, WorldItem,
    abi::{AbiVariant, WasmType},
};

use crate::{
    guest::{contract, in_checkout, with_metadata},
    harness::{Harness, assert_says},
};

/// The released WIT under a version, with some replacements in its text.
struct Contract {
    text: String,
    resolve: Resolve,
    world: WorldId,
}

impl Contract {
    fn released(version: &str, edits: &[(&str, &str)]) -> Self {
        Self::of_release("0.1.0", version, edits)
    }

    fn of_release(release: &str, version: &str, edits: &[(&str, &str)]) -> Self {
        let mut text =
            format!("package rehook:plugin@{version};\n{}", contract(&format!("tests/released/{release}/wit")));
        for (from, to) in edits {
            assert!(text.contains(from), "{from}");
            text = text.replace(from, to);
        }
        let mut resolve = Resolve::default();
        let package = resolve.push_str("released.wit", &text).unwrap();
        let world = resolve.select_world(&[package], Some("plugin")).unwrap();
        Self { text, resolve, world }
    }

    /// With a new function, a new method and a new hook.
    fn grown() -> Self {
        let hook = "interface admit { admit: func(object: string) -> result<_, string>; } world plugin { export admit;";
        let edits = [
            ("interface log {", "interface log { flush: func();"),
            ("resource descriptor {", "resource descriptor { request-admission: func();"),
            ("world plugin {", hook),
        ];
        Self::released("0.1.1", &edits)
    }

    fn interfaces<'a>(
        &'a self,
        items: impl Iterator<Item = &'a WorldItem>,
    ) -> impl Iterator<Item = (String, &'a wit_parser::Interface)> {
        items.map(|item| {
            let WorldItem::Interface { id, .. } = item else { panic!("the world holds only interfaces") };
            (self.resolve.id_of(*id).unwrap(), &self.resolve.interfaces[*id])
        })
    }

    fn signature(&self, variant: AbiVariant, function: &Function) -> String {
        let word = |type_: &WasmType| match type_ {
            WasmType::I64 | WasmType::PointerOrI64 => " i64",
            _ => " i32",
        };
        let signature = self.resolve.wasm_signature(self.world, variant, function);
        let [params, results] =
            [signature.params, signature.results].map(|all| all.iter().map(word).collect::<String>());
        format!("(param{params}) (result{results})")
    }

    /// A guest that imports every function and exports every hook.
    fn guest_of_everything(&self) -> Vec<u8> {
        let (world, mut items) = (&self.resolve.worlds[self.world], String::new());
        for (id, interface) in self.interfaces(world.imports.values()) {
            for (name, function) in &interface.functions {
                let signature = self.signature(AbiVariant::GuestImport, function);
                writeln!(items, r#"(import "{id}" "{name}" (func {signature}))"#).unwrap();
            }
        }
        for (id, interface) in self.interfaces(world.exports.values()) {
            for (name, function) in &interface.functions {
                let signature = self.signature(AbiVariant::GuestExport, function);
                writeln!(items, r#"(func (export "{id}#{name}") {signature} unreachable)"#).unwrap();
            }
        }
        let allocator = r#"(func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) unreachable)"#;
        with_metadata(&format!(r#"(module {items} (memory (export "memory") 1) {allocator})"#), &self.text)
    }

    /// A host that offers these imports under this version alone, and notes each call.
    fn host(&self, engine: &Engine) -> Linker<Vec<(String, Vec<Val>)>> {
        let mut linker = Linker::<Vec<_>>::new(engine);
        for (id, interface) in self.interfaces(self.resolve.worlds[self.world].imports.values()) {
            let mut instance = linker.instance(&id).unwrap();
            for (name, type_) in &interface.types {
                if self.resolve.types[*type_].kind == TypeDefKind::Resource {
                    instance.resource(name, ResourceType::host::<()>(), |_, _| Ok(())).unwrap();
                }
            }
            for name in interface.functions.keys() {
                let called = name.clone();
                let defined = instance.func_new(name, move |mut store, _, arguments, results| {
                    for argument in arguments {
                        if let Val::Resource(borrowed) = argument {
                            borrowed.resource_drop(&mut store)?;
                        }
                    }
                    if let [result] = results {
                        *result = match called.ends_with(".config") {
                            true => Val::String("{}".into()),
                            false => Val::Resource(Resource::<()>::new_own(0).try_into_resource_any(&mut store)?),
                        };
                    }
                    store.data_mut().push((called.clone(), arguments.to_vec()));
                    Ok(())
                });
                defined.unwrap();
            }
        }
        linker
    }
}

#[test]
fn this_host_serves_every_function_of_each_release() {
    for release in ["0.1.0", "0.2.0"] {
        let guest = Contract::of_release(release, "0.1.0", &[]).guest_of_everything();
        assert_eq!(Harness::new().load(guest).unwrap().contract_version(), "0.1.0");
    }
}

#[test]
fn a_record_or_a_variant_cannot_grow() {
    for edit in [("record event {", "record event { count: u32,"), ("enum disposal {", "enum disposal { archive,")] {
        let guest = Contract::released("0.1.0", &[edit]).guest_of_everything();
        assert_says(&Harness::new().load(guest).err().unwrap(), UNSUPPORTED_CONTRACT, &["rehook:plugin/output"]);
    }
}

#[test]
fn a_guest_of_the_grown_contract_is_told_that_it_needs_a_newer_host() {
    let refusal = Harness::new().load(Contract::grown().guest_of_everything()).err().unwrap();
    assert_says(&refusal, UNSUPPORTED_CONTRACT, &["0.1.1", "use a newer host"]);
}

#[test]
fn a_host_of_the_grown_contract_runs_the_released_guest() {
    let (engine, grown) = (Engine::default(), Contract::grown());
    let (linker, mut store) = (grown.host(&engine), Store::new(&engine, Vec::new()));
    let old = fs::read(in_checkout("tests/released/0.1.0/guest.wasm")).unwrap();
    let [old, new] = [old, componentize(&grown.guest_of_everything()).unwrap()]
        .map(|wasm| linker.instantiate(&mut store, &Component::new(&engine, wasm).unwrap()).unwrap());

    assert!(new.get_export_index(&mut store, None, "rehook:plugin/admit@0.1.1").is_some());
    assert!(old.get_export_index(&mut store, None, "rehook:plugin/admit@0.1.1").is_none());

    let interface = old.get_export_index(&mut store, None, "rehook:plugin/describe@0.1.1");
    let describe = old.get_export_index(&mut store, interface.as_ref(), "describe").unwrap();
    let descriptor = Val::Resource(Resource::<()>::new_own(0).try_into_resource_any(&mut store).unwrap());
    let mut result = [Val::Bool(false)];
    old.get_func(&mut store, describe).unwrap().call(&mut store, &[descriptor], &mut result).unwrap();
    assert_eq!(result, [Val::Result(Ok(None))]);
    let (_, arguments) = store.data().iter().find(|(name, _)| name == "[method]descriptor.identify").unwrap();
    assert_eq!(arguments[1..], [Val::String("keepsake".into()), Val::String("0.1.0".into())]);
}
