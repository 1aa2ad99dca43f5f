//! What a capability's binding may do with the state of a call.

use std::any::Any;

use rehook_core::{Problem, reason};
use rehook_engine::{
    capability::{Effect, Read},
    hooks::Question,
};
use wasmtime::{Result, component::Resource, format_err};

use super::{State, Task};
use crate::{abi::types, budget::Weigh, positions::EffectPosition};

/// The outer error ends the call, and the inner goes to the guest.
pub type Answer<T> = Result<Result<T, types::Problem>>;

impl State {
    /// Counts a value from the guest against the output limit. The host keeps each question, so questions count too.
    pub fn accept<T: Weigh>(&mut self, value: T) -> Result<T> {
        self.budget.accept(value)
    }

    pub fn read<R: Read>(&self, request: &R) -> Answer<R::Answer> {
        let Task::Hook { reader, input } = &self.task else {
            let message = "`describe` cannot read the cluster or the network; read in `reconcile` instead";
            return Ok(Err(Problem::new(reason::INVALID_REQUEST, message).into()));
        };
        if matches!(input.question, Some(Question::Conversion { .. })) {
            let message =
                "`convert` reads nothing, or stored objects could become unreadable; read in `mutate` instead";
            return Ok(Err(Problem::new(reason::INVALID_REQUEST, message).into()));
        }
        Ok(reader.read(request)?.map_err(Into::into))
    }

    /// Keeps `value` behind a handle of the WIT resource `R`.
    pub fn new_handle<R: 'static>(&mut self, value: impl Any + Send) -> Result<Resource<R>> {
        Ok(Resource::new_own(self.handles.push(value)?.rep()))
    }

    pub fn handle<T: Any, R: 'static>(&mut self, handle: &Resource<R>) -> Result<&mut T> {
        Ok(self.handles.get_mut(&Resource::<T>::new_borrow(handle.rep()))?)
    }

    pub fn drop_handle<T: Any, R: 'static>(&mut self, handle: Resource<R>) -> Result<()> {
        self.release(Resource::<T>::new_own(handle.rep()))
    }

    pub fn add_effect(&mut self, effect: impl Effect) -> Result<Resource<EffectPosition>> {
        self.effects.push(Box::new(effect));
        Ok(self.handles.push(EffectPosition(self.effects.len() - 1))?)
    }

    pub fn effect<E: Effect>(&mut self, handle: &Resource<EffectPosition>) -> Result<&mut E> {
        let effect: &mut dyn Any = &mut *self.effects[self.handles.get(handle)?.0];
        effect.downcast_mut().ok_or_else(|| format_err!("the handle is of another sort of effect"))
    }
}
