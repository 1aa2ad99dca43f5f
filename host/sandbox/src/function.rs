//! A loaded KRM function, and the runs of it.

use std::sync::Arc;

use rehook_core::{Problem, policy::limits::Limits, reason};
use wasmtime::{
    Result,
    component::{Component, InstancePre, Linker},
};

use crate::{
    code::{Code, Loadable},
    fault,
    host::{State, Task},
    module::new_store,
    runtime::Runtime,
    wasm::{invalid, quote},
};

const EXPORT: &str = "run";
const REMEDY: &str = "build it for the world rehook:plugin/krm-function";

pub struct TextFunction {
    runtime: Arc<Runtime>,
    /// Outside the pool, which is sized for hooks.
    pre: InstancePre<State>,
}

impl Loadable for TextFunction {
    fn from_compiled(runtime: &Arc<Runtime>, code: &Code) -> Result<Result<Self, Problem>> {
        let component = code.load(runtime.on_demand.engine())?;
        Ok(link(&runtime.on_demand, &component).map(|pre| Self { runtime: runtime.clone(), pre }))
    }
}

fn link(linker: &Linker<State>, component: &Component) -> Result<InstancePre<State>, Problem> {
    let shape = component.component_type();
    if let Some((name, _)) = shape.imports(linker.engine()).find(|(name, _)| !name.starts_with("wasi:")) {
        return Err(invalid(format!(
            "a function can have no host imports, and this imports {}; {REMEDY}",
            quote(&name)
        )));
    }
    if !shape.exports(linker.engine()).any(|(name, _)| name == EXPORT) {
        return Err(invalid(format!("the module is not a KRM function: it does not export `{EXPORT}`; {REMEDY}")));
    }
    linker.instantiate_pre(component).map_err(|error| {
        invalid(format!("the function imports something that the host does not provide: {}; {REMEDY}", quote(&error)))
    })
}

/// How a function ended of its own accord.
pub enum Exit {
    Output {
        text: String,
        log: String,
    },
    /// Why it failed, in its own words.
    Refusal(String),
}

impl TextFunction {
    /// Blocks the thread. Each run has a fresh instance.
    pub fn run(&self, resource_list: &str, seed: &Arc<[u8]>, limits: &Limits) -> Result<Exit, Problem> {
        let (outcome, state) = self.runtime.run(|share| {
            let mut store =
                new_store(self.pre.engine(), self.runtime.tier, Task::Function { seed: seed.clone() }, limits, share);
            let outcome = self.pre.instantiate(&mut store).and_then(|instance| {
                let run = instance.get_typed_func::<(&str,), (Result<String, String>,)>(&mut store, EXPORT);
                let run = run
                    .map_err(|error| invalid(format!("`{EXPORT}` has the wrong type: {}; {REMEDY}", quote(&error))))?;
                let (returned,) = run.call(&mut store, (resource_list,))?;
                Ok(match returned {
                    Ok(resource_list) => Ok(store.data_mut().budget.accept(resource_list)?),
                    Err(words) => Err(words),
                })
            });
            (outcome, store.into_data())
        });
        let log = &state.log;
        match outcome {
            Ok(Ok(text)) => Ok(Exit::Output { text, log: log.take_text() }),
            Ok(Err(words)) => Ok(Exit::Refusal(words)),
            Err(error) => Err(blame_function(fault::explain(&error, limits, log))),
        }
    }
}

/// Faults are worded for hooks, and here the hook is not the one to fix.
fn blame_function(fault: Problem) -> Problem {
    let message = fault.message.replace("the hook", "the function").replace("fix the plugin", "fix the function");
    let is_limit = fault.reason == reason::LIMIT_EXCEEDED;
    Problem::new(if is_limit { reason::LIMIT_EXCEEDED } else { reason::FUNCTION_FAILED }, message)
}
