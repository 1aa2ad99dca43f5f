//! The state of one call, and the host's side of each interface that a guest imports.

mod description;
mod git;
mod input;
mod krm;
mod output;
mod reads;
mod wasi;

use std::{collections::HashSet, sync::Arc};

use rehook_core::{
    policy::{description::Description, limits::Limits},
    ports::{Input, Reader},
    result::{desired::Desired, mask::Mask},
};
use wasmtime::{
    Engine, Result,
    component::{HasSelf, Linker, Resource, ResourceTable},
    format_err,
};

pub use self::{
    description::{ParentPosition, RequestPosition},
    git::PushPosition,
    input::ObservedPosition,
    output::ChildPosition,
    reads::AnswerPending,
};
use crate::{abi, budget::Budget, guest_log::GuestLog};

/// Handles that a guest may hold at once, besides those for children.
pub const SPARE_HANDLES: usize = 100_000;

/// What a call is for.
#[derive(Clone)]
pub enum Task {
    Describe { config: Arc<str> },
    Hook { input: Arc<Input>, reader: Arc<dyn Reader> },
    Function,
}

pub struct State {
    task: Task,
    handles: ResourceTable,
    wasi: wasi::Wasi,
    pub budget: Budget,
    pub log: GuestLog,
    pub description: Description,
    pub desired: Desired,
    pub read_children: bool,
    /// The Secrets that the guest has been given, as JSON.
    secrets: HashSet<Arc<str>>,
}

impl State {
    pub fn new(task: Task, limits: &Limits) -> Self {
        let observed = match &task {
            Task::Describe { .. } | Task::Function => 0,
            Task::Hook { input, .. } => input.children.len(),
        };
        let mut handles = ResourceTable::new();
        // A guest with a garbage collector drops its handles late, so leave room to list the children many times.
        handles.set_max_capacity(SPARE_HANDLES + limits.children as usize + 16 * observed);
        Self {
            task,
            handles,
            wasi: wasi::Wasi::default(),
            budget: Budget::new(*limits),
            log: GuestLog::new(limits.log_kib),
            description: Description::default(),
            desired: Desired::default(),
            read_children: false,
            secrets: HashSet::new(),
        }
    }

    pub fn max_handles(&self) -> usize {
        self.handles.max_capacity()
    }

    /// Knows the Secret values that the guest could have copied.
    pub fn mask(&self) -> Mask {
        let secrets: Vec<_> = self.secrets.iter().filter_map(|text| serde_json::from_str(text).ok()).collect();
        Mask::of(&secrets)
    }

    /// Every object goes to the guest through here.
    fn hand_over(&mut self, object: Arc<str>, is_secret: bool) -> String {
        let text = object.to_string();
        self.secrets.extend(is_secret.then_some(object));
        text
    }

    fn input(&self) -> Result<&Arc<Input>> {
        match &self.task {
            Task::Hook { input, .. } => Ok(input),
            Task::Describe { .. } | Task::Function => Err(format_err!("this call has no parent")),
        }
    }

    fn release<T: 'static>(&mut self, handle: Resource<T>) -> Result<()> {
        self.handles.delete(handle)?;
        Ok(())
    }
}

impl abi::types::Host for State {}

impl abi::log::Host for State {
    fn write(&mut self, severity: abi::log::Level, message: String) -> Result<()> {
        self.log.write(severity, &message);
        Ok(())
    }
}

pub fn linker(engine: &Engine) -> Result<Linker<State>> {
    let mut linker = Linker::new(engine);
    abi::Plugin::add_to_linker::<State, HasSelf<State>>(&mut linker, |state| state)?;
    wasi::add_to_linker(&mut linker)?;
    Ok(linker)
}
