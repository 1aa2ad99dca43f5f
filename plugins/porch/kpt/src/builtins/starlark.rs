//! `starlark`: runs the script in the config, which changes `ctx.resource_list`.

use std::{cell::RefCell, collections::HashMap};

use starlark::{
    PrintHandler,
    environment::{FrozenModule, Globals, GlobalsBuilder, LibraryExtension, Module},
    eval::{Evaluator, ReturnFileLoader},
    starlark_module,
    syntax::{AstModule, Dialect},
    values::{Heap, Value, dict::AllocDict, list::AllocList, structs::AllocStruct},
};

use crate::{
    External, ExternalError,
    yaml::{Meaning, Node, emit, parse_one, tidy},
};

/// What `load` can name, each with its source.
const LIBRARIES: [(&str, &str); 3] = [
    ("krmfn.star", include_str!("krmfn.star")),
    ("encoding/json.star", "json = _json"),
    ("encoding/yaml.star", "yaml = _yaml"),
];
/// Calls and turns of loops. These end a runaway script with an error, before the sandbox ends the whole hook.
const MOST_STEPS: u64 = 5_000_000;
const HEAP_BYTES: usize = 64 << 20;

#[derive(Default)]
struct Log(RefCell<String>);

impl PrintHandler for Log {
    fn println(&self, text: &str) -> starlark::Result<()> {
        self.0.borrow_mut().extend([text, "\n"]);
        Ok(())
    }
}

pub fn run(input: &str) -> Result<External, ExternalError> {
    let list = parse_one(input).map_err(ExternalError::Failed)?;
    let config = list.get("functionConfig").cloned().unwrap_or_default();
    let source = match config.kind() {
        "ConfigMap" => config.text_at(&["data", "source"]),
        "StarlarkRun" => config.text_at(&["source"]),
        _ => "",
    };
    if source.is_empty() {
        return Err(ExternalError::Failed(
            "there is no script; give `source` in a `configMap` or a StarlarkRun".into(),
        ));
    }
    let script = parse(config.name(), source).map_err(failed)?;
    let is_built_in = |name: &str| LIBRARIES.iter().any(|(known, _)| *known == name);
    if source.contains("ctx.open_api") || !script.loads().iter().all(|load| is_built_in(load.module_id)) {
        return Err(ExternalError::UnknownImage);
    }
    evaluate(script, &list).map_err(failed)
}

/// Without the excerpt and the traceback, as it goes into one line of a status.
fn failed(error: starlark::Error) -> ExternalError {
    let place = error.span().map(|span| format!("line {} of the script: ", span.resolve_span().begin.line + 1));
    ExternalError::Failed(format!("{}{}", place.unwrap_or_default(), error.without_diagnostic()))
}

fn parse(name: &str, source: &str) -> starlark::Result<AstModule> {
    AstModule::parse(name, source.replace("\r\n", "\n"), &Dialect::Extended)
}

fn evaluate(script: AstModule, list: &Node) -> starlark::Result<External> {
    use LibraryExtension::{Json, Print, SetType, StructType};
    let (globals, log) = (Globals::extended_by(&[Json, Print, SetType, StructType]), Log::default());
    let natives = GlobalsBuilder::extended_by(&[Json]).with_namespace("yaml", yaml).build();
    let libraries = LIBRARIES.iter().map(|(name, source)| Ok((*name, library(name, source, &globals, &natives)?)));
    let libraries = libraries.collect::<starlark::Result<Vec<_>>>()?;
    let modules: HashMap<_, _> = libraries.iter().map(|(name, module)| (*name, module)).collect();
    let loader = ReturnFileLoader { modules: &modules };
    let resource_list = Module::with_temp_heap(|module| -> starlark::Result<String> {
        let heap = module.heap();
        let (list, environment) = (value_of(list, heap), heap.alloc(AllocDict::EMPTY));
        module.set("ctx", heap.alloc(AllocStruct([("resource_list", list), ("environment", environment)])));
        let mut evaluator = Evaluator::new(&module);
        // A collection would move `list`, which is read afterwards.
        evaluator.disable_gc();
        evaluator.set_loader(&loader);
        evaluator.set_print_handler(&log);
        evaluator.set_max_tick_count(MOST_STEPS)?;
        evaluator.set_max_heap_size(HEAP_BYTES)?;
        evaluator.eval_module(script, &globals)?;
        Ok(list.to_json()?)
    })?;
    Ok(External { resource_list, log: log.0.take() })
}

fn library(name: &str, source: &str, globals: &Globals, natives: &Globals) -> starlark::Result<FrozenModule> {
    Module::with_temp_heap(|module| {
        natives.iter().for_each(|(name, value)| module.set(&format!("_{name}"), value.to_value()));
        Evaluator::new(&module).eval_module(parse(name, source)?, globals)?;
        Ok(module.freeze()?)
    })
}

#[starlark_module]
fn yaml(builder: &mut GlobalsBuilder) {
    fn loads<'v>(text: &str, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        Ok(value_of(&read(text)?, heap))
    }

    fn dumps<'v>(value: Value<'v>) -> starlark::Result<String> {
        let mut node = read(&value.to_json()?)?;
        tidy(&mut node);
        Ok(emit(&node, true))
    }
}

fn read(text: &str) -> starlark::Result<Node> {
    parse_one(text).map_err(|fault| starlark::Error::new_other(std::io::Error::other(fault)))
}

fn value_of<'v>(node: &Node, heap: Heap<'v>) -> Value<'v> {
    match node.meaning() {
        None if node.is_list() => heap.alloc(AllocList(node.items().iter().map(|item| value_of(item, heap)))),
        None => heap.alloc(AllocDict(node.entries().map(|(key, value)| (key, value_of(value, heap))))),
        Some(Meaning::Null) => Value::new_none(),
        Some(Meaning::Bool(truth)) => Value::new_bool(truth),
        Some(Meaning::Integer(number)) => {
            i64::try_from(number).map_or_else(|_| heap.alloc(number as f64), |it| heap.alloc(it))
        }
        Some(Meaning::Float(number)) => heap.alloc(number),
        Some(Meaning::String(text)) => heap.alloc(text),
    }
}
