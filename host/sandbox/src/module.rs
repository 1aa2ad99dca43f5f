//! A loaded module, and the calls into it.

use std::{
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use rehook_core::{
    Problem,
    policy::{
        description::Description,
        limits::{Limits, exceeded},
    },
    problem::truncate,
    reason,
    text::one_line,
};
use rehook_engine::{
    capability::{AnswerPending, Reader},
    hooks::{Call, Ending, Failure, Hook, Hooks, Input},
};
use wasmtime::{
    Engine, PoolConcurrencyLimitError, Result, Store, UpdateDeadline,
    component::{Component, Instance, Linker, Resource},
};

use crate::{
    abi,
    abi::types,
    budget::mib,
    code::{Code, Loadable},
    contract,
    contract::Linked,
    fault,
    host::{State, Task},
    memory::Share,
    options::Tier,
    runtime::Runtime,
    wasm::invalid,
};

pub struct Module {
    runtime: Arc<Runtime>,
    /// In the pool, if there is one and the module fits it.
    usual: Linked,
    /// Outside the pool. Made when the pool is first found full.
    overflow: OnceLock<Result<Linked, Problem>>,
}

impl Loadable for Module {
    fn from_compiled(runtime: &Arc<Runtime>, code: &Code) -> Result<Result<Self, Problem>> {
        let load =
            |linker: &Linker<State>| code.load(linker.engine()).map(|component| contract::link(linker, &component));
        let linked = match runtime.pooled.as_ref().map(load) {
            Some(Ok(linked)) => linked,
            Some(Err(_)) | None => load(&runtime.on_demand)?,
        };
        Ok(linked.map(|usual| Self { runtime: runtime.clone(), usual, overflow: OnceLock::new() }))
    }
}

impl Module {
    fn overflow(&self) -> Result<&Linked> {
        let linked = self.overflow.get_or_init(|| {
            let linker = &self.runtime.on_demand;
            let code = self.usual.pre.component().serialize();
            // SAFETY: wasmtime has just written these bytes.
            let component = code.and_then(|code| unsafe { Component::deserialize(linker.engine(), code) });
            let component = component.map_err(|error| {
                Problem::new(reason::UNAVAILABLE, format!("cannot run the module outside the pool: {error:#}"))
            })?;
            contract::link(linker, &component)
        });
        linked.as_ref().map_err(|problem| problem.clone().into())
    }

    /// Runs `export` on a fresh instance, which is gone by the time this returns.
    fn run<T>(
        &self,
        task: Task,
        limits: &Limits,
        export: impl Fn(&Linked, &Instance, &mut Store<State>) -> Result<T>,
    ) -> (Result<T>, State) {
        self.runtime.run(|share| {
            if let Task::Hook { reader, .. } = &task {
                // What an attempt that found no room has read.
                reader.take_log();
            }
            let mut store = new_store(self.usual.pre.engine(), self.runtime.tier, task.clone(), limits, share);
            let outcome = match self.usual.pre.instantiate(&mut store) {
                Ok(instance) => export(&self.usual, &instance, &mut store),
                Err(error) if error.is::<PoolConcurrencyLimitError>() => self.overflow().and_then(|linked| {
                    let share = store.data_mut().budget.give_up_share();
                    store = new_store(linked.pre.engine(), self.runtime.tier, task.clone(), limits, share);
                    export(linked, &linked.pre.instantiate(&mut store)?, &mut store)
                }),
                Err(error) => Err(error),
            };
            (outcome, store.into_data())
        })
    }
}

/// Every limit is in place before instantiation, which can run guest code.
pub fn new_store(engine: &Engine, tier: Tier, task: Task, limits: &Limits, share: Share) -> Store<State> {
    let mut store = Store::new(engine, State::new(task, limits, share));
    store.limiter(|state| &mut state.budget);
    store.set_hostcall_fuel(mib(limits.output_mib));
    store.set_max_component_handles(store.data().max_handles());
    let millis = limits.time_millis;
    let deadline = Instant::now() + Duration::from_millis(millis.into()) * tier.slowness();
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(move |_| {
        if Instant::now() < deadline {
            return Ok(UpdateDeadline::Continue(1));
        }
        Err(exceeded("the hook ran for too long", "timeMillis", millis).into())
    });
    store
}

/// The state holds one of each resource that an export borrows, so the handle carries nothing.
fn borrowed<T: 'static>() -> Resource<T> {
    Resource::new_borrow(0)
}

fn export(
    hook: Hook,
    linked: &Linked,
    instance: &Instance,
    store: &mut Store<State>,
) -> Result<Result<(), types::Failure>> {
    let missing =
        || invalid(format!("the module does not export `{}`; add that hook", format!("{hook:?}").to_lowercase()));
    let returned = match hook {
        Hook::Reconcile => {
            return linked.reconcile.load(&mut *store, instance)?.call_reconcile(store, borrowed(), borrowed());
        }
        Hook::Finalize => {
            let guest = linked.finalize.as_ref().ok_or_else(missing)?.load(&mut *store, instance)?;
            return guest.call_finalize(store, borrowed(), borrowed());
        }
        Hook::Validate => {
            let guest = linked.validate.as_ref().ok_or_else(missing)?.load(&mut *store, instance)?;
            return guest.call_validate(store, borrowed(), borrowed());
        }
        Hook::Index | Hook::ListPart | Hook::Fill | Hook::Write | Hook::CarryOver => {
            let guest = linked.serve.as_ref().ok_or_else(missing)?.load(&mut *store, instance)?;
            return match hook {
                Hook::Index => guest.call_index(store, borrowed(), borrowed()),
                Hook::ListPart => guest.call_list_part(store, borrowed(), borrowed()),
                Hook::Fill => guest.call_fill(store, borrowed(), borrowed()),
                Hook::Write => guest.call_write(store, borrowed(), borrowed(), borrowed()),
                _ => guest.call_carry_over(store, borrowed(), borrowed()),
            };
        }
        Hook::Mutate => {
            let guest = linked.mutate.as_ref().ok_or_else(missing)?.load(&mut *store, instance)?;
            guest.call_mutate(&mut *store, borrowed(), borrowed())?
        }
        Hook::Convert => {
            let guest = linked.convert.as_ref().ok_or_else(missing)?.load(&mut *store, instance)?;
            guest.call_convert(&mut *store, borrowed(), borrowed())?
        }
    };
    let state = store.data_mut();
    Ok(match returned {
        Ok(object) => {
            state.answer.object = Some(state.budget.accept_json(object)?);
            Ok(())
        }
        Err(failure) => Err(failure),
    })
}

impl Hooks for Module {
    fn contract_version(&self) -> &str {
        &self.usual.version
    }

    fn exports(&self, hook: Hook) -> bool {
        match hook {
            Hook::Reconcile => true,
            Hook::Finalize => self.usual.finalize.is_some(),
            Hook::Validate => self.usual.validate.is_some(),
            Hook::Mutate => self.usual.mutate.is_some(),
            Hook::Convert => self.usual.convert.is_some(),
            Hook::Index | Hook::ListPart | Hook::Fill | Hook::Write | Hook::CarryOver => self.usual.serve.is_some(),
        }
    }

    fn describe(&self, config: &str, limits: &Limits) -> Result<Description, Problem> {
        let (outcome, state) = self.run(Task::Describe { config: config.into() }, limits, |linked, instance, store| {
            linked.describe.load(&mut *store, instance)?.call_describe(store, borrowed())
        });
        state.log.emit(&one_line(&truncate(&state.description.name, 63)), None);
        match outcome {
            Ok(Ok(())) => Ok(state.description),
            Ok(Err(refusal)) => {
                let message = format!("the plugin refused its config: {}", one_line(&truncate(&refusal, 1024)));
                Err(Problem::new(reason::INVALID_CONFIG, message))
            }
            Err(error) => Err(fault::explain(&error, limits, &state.log).about("describe")),
        }
    }

    fn call(&self, hook: Hook, input: Arc<Input>, reader: Arc<Reader>, limits: &Limits) -> Call {
        let task = Task::Hook { input: input.clone(), reader };
        let (outcome, mut state) =
            self.run(task, limits, |linked, instance, store| export(hook, linked, instance, store));
        let mask = state.mask();
        state.log.hide(&mask);
        state.desired.hide_in_messages(&mask);
        let refusals = state.answer.refusals.iter_mut().flat_map(|it| [&mut it.field, &mut it.message]);
        refusals.chain(&mut state.answer.warnings).for_each(|text| *text = mask.hide_in(text));
        let masked = |problem: types::Problem| Problem::new(problem.reason, mask.hide_in(&problem.message));
        let ending = match outcome {
            Ok(Ok(())) => Ending::Success,
            Ok(Err(abi::types::Failure::Retryable(problem))) => Ending::Failure(Failure::Retryable(masked(problem))),
            Ok(Err(abi::types::Failure::Permanent(problem))) => Ending::Failure(Failure::Permanent(masked(problem))),
            Err(error) if error.is::<AnswerPending>() => Ending::Pending,
            Err(error) => Ending::Fault(fault::explain(&error, limits, &state.log)),
        };
        if ending != Ending::Pending {
            state.log.emit(&input.plugin, Some(&input.parent_id));
        }
        let (desired, effects, actions, answer) = match ending {
            Ending::Success | Ending::Failure(_) => (state.desired, state.effects, state.actions, state.answer),
            Ending::Fault(_) | Ending::Pending => Default::default(),
        };
        Call {
            desired,
            effects,
            actions,
            answer,
            ending,
            read_children: state.read_children,
            output_bytes: state.budget.output_bytes,
        }
    }
}
