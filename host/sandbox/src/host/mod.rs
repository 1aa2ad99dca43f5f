//! The state of one call, and the host's side of each interface that is no capability's.

mod capability;
mod description;
mod input;
mod output;
mod review;
mod served;
mod wasi;

use std::{collections::HashSet, sync::Arc};

use rehook_core::{
    object::{ObjectId, mask::Mask},
    policy::{description::Description, limits::Limits},
    result::desired::Desired,
};
use rehook_engine::{
    capability::{Action, Effect, Reader},
    hooks,
    hooks::Input,
};
use wasmtime::{
    Engine, Result,
    component::{HasSelf, Linker, Resource, ResourceTable},
    format_err,
};

pub use self::capability::Answer;
use crate::{abi, budget::Budget, guest_log::GuestLog, memory::Share};

/// Handles that a guest may hold at once, besides those for children.
pub const SPARE_HANDLES: usize = 100_000;

/// Adds the capabilities' imports to a linker.
pub type LinkCapabilities = fn(&mut Linker<State>) -> Result<()>;

/// What a call is for.
#[derive(Clone)]
pub enum Task {
    Describe { config: Arc<str> },
    Hook { input: Arc<Input>, reader: Arc<Reader> },
    Function { seed: Arc<[u8]> },
}

pub struct State {
    task: Task,
    handles: ResourceTable,
    wasi: wasi::Wasi,
    pub(crate) budget: Budget,
    pub(crate) log: GuestLog,
    pub(crate) description: Description,
    pub(crate) desired: Desired,
    pub(crate) effects: Vec<Box<dyn Effect>>,
    pub(crate) actions: Vec<Action>,
    pub(crate) answer: hooks::Answer,
    pub(crate) read_children: bool,
    /// The Secrets that the guest has been given, as JSON.
    secrets: HashSet<Arc<str>>,
}

impl State {
    pub(crate) fn new(task: Task, limits: &Limits, share: Share) -> Self {
        let observed = match &task {
            Task::Describe { .. } | Task::Function { .. } => 0,
            Task::Hook { input, .. } => input.children.len(),
        };
        let mut handles = ResourceTable::new();
        // A guest with a garbage collector drops its handles late, so leave room to list the children many times.
        handles.set_max_capacity(SPARE_HANDLES + limits.children as usize + 16 * observed);
        Self {
            task,
            handles,
            wasi: wasi::Wasi::default(),
            budget: Budget::new(*limits, share),
            log: GuestLog::new(limits.log_kib),
            description: Description::default(),
            desired: Desired::default(),
            effects: Vec::new(),
            actions: Vec::new(),
            answer: hooks::Answer::default(),
            read_children: false,
            secrets: HashSet::new(),
        }
    }

    pub(crate) fn max_handles(&self) -> usize {
        self.handles.max_capacity()
    }

    /// Knows the Secret values that the guest was given, or has made.
    pub(crate) fn mask(&self) -> Mask {
        let texts = self.secrets.iter().map(|text| &**text).chain(self.desired.possible_secrets().map(|text| &**text));
        let objects = texts.filter_map(|text| serde_json::from_str(text).ok());
        Mask::of(&Vec::from_iter(objects.filter(|object| ObjectId::of(object).is_secret())))
    }

    /// Every object goes to the guest through here.
    pub fn hand_over(&mut self, object: Arc<str>, is_secret: bool) -> String {
        let text = object.to_string();
        self.secrets.extend(is_secret.then_some(object));
        text
    }

    fn input(&self) -> Result<&Arc<Input>> {
        match &self.task {
            Task::Hook { input, .. } => Ok(input),
            Task::Describe { .. } | Task::Function { .. } => Err(format_err!("this call has no parent")),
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

pub fn linker(engine: &Engine, capabilities: LinkCapabilities) -> Result<Linker<State>> {
    let mut linker = Linker::new(engine);
    abi::types::add_to_linker::<_, HasSelf<State>>(&mut linker, |state| state)?;
    abi::log::add_to_linker::<_, HasSelf<State>>(&mut linker, |state| state)?;
    abi::description::add_to_linker::<_, HasSelf<State>>(&mut linker, |state| state)?;
    abi::input::add_to_linker::<_, HasSelf<State>>(&mut linker, |state| state)?;
    abi::output::add_to_linker::<_, HasSelf<State>>(&mut linker, |state| state)?;
    abi::review::add_to_linker::<_, HasSelf<State>>(&mut linker, |state| state)?;
    abi::served::add_to_linker::<_, HasSelf<State>>(&mut linker, |state| state)?;
    wasi::add_to_linker(&mut linker)?;
    // A capability may supply functions of these interfaces too.
    capabilities(linker.allow_shadowing(true))?;
    Ok(linker)
}
