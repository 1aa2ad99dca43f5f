//! What a capability's binding may do with the state of a call.

use std::any::Any;

use rehook_core::{
    Problem, json,
    object::{ObjectId, secret},
    reason,
    result::{desired::Intent, pieces::Piece},
};
use rehook_engine::{
    capability::{Action, Effect, Read},
    hooks::Question,
};
use serde_json::Value;
use wasmtime::{Result, component::Resource, format_err};

use super::{State, Task};
use crate::{
    abi::{output, types},
    budget::Weigh,
    positions::{ActionPosition, ChildPosition, EffectPosition},
};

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

    pub fn accept_pieces(&mut self, pieces: Vec<output::Piece>) -> Result<Vec<Piece>> {
        Ok(self.accept(pieces)?.into_iter().map(Into::into).collect())
    }

    /// Puts a value that the guest has not seen into the data of a child.
    pub fn fill_secret(
        &mut self,
        child: &Resource<ChildPosition>,
        key: &str,
        value: Result<&[u8], Problem>,
    ) -> Result<()> {
        let invalid =
            |why: &str| Problem::new(reason::INVALID_RESULT, format!("data[{key:?}] cannot be filled: {why}"));
        let index = self.handles.get(child)?.0;
        let encoded = match value {
            Ok(value) => secret::encode(self.budget.accept(value)?),
            Err(problem) => {
                self.desired.children[index]
                    .options
                    .unfilled
                    .get_or_insert(problem.about(format_args!("filling {key:?}")));
                return Ok(());
            }
        };
        let Intent::Apply(text) = &mut self.desired.children[index].intent else {
            return Err(invalid("the child is not applied").into());
        };
        let is_open = |it: &Value| ObjectId::of(it).is_secret() && (it["data"].is_null() || it["data"].is_object());
        let mut manifest = json::parse(text).ok().filter(is_open).ok_or_else(|| invalid("the child is no Secret"))?;
        if !manifest["data"][key].is_null() || !manifest["stringData"][key].is_null() {
            return Err(invalid("it has a value already").into());
        }
        manifest["data"][key] = encoded;
        *text = json::text(&manifest);
        Ok(())
    }

    pub fn add_action(&mut self, action: Action) -> Result<Resource<ActionPosition>> {
        self.actions.push(action);
        Ok(self.handles.push(ActionPosition(self.actions.len() - 1))?)
    }

    pub fn action(&mut self, handle: &Resource<ActionPosition>) -> Result<&mut Action> {
        Ok(&mut self.actions[self.handles.get(handle)?.0])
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
