//! `rehook:plugin/served`.

use std::sync::Arc;

use rehook_core::policy::served::ServedApi;
use rehook_engine::hooks::{ApiQuestion, ApiWrite, Question};
use wasmtime::{Result, component::Resource, format_err};

use super::State;
use crate::{abi::served as abi, positions::ApiPosition};

type This = Resource<abi::ApiCall>;
type Options = Resource<ApiPosition>;

impl State {
    fn api(&mut self, handle: &Options) -> Result<&mut ServedApi> {
        Ok(&mut self.description.apis[self.handles.get(handle)?.0])
    }

    fn asked<'a, T>(&'a self, what: &str, pick: impl FnOnce(&'a ApiQuestion) -> &'a Option<T>) -> Result<&'a T> {
        let found =
            if let Some(Question::Api(question)) = &self.input()?.question { pick(question).as_ref() } else { None };
        found.ok_or_else(|| format_err!("this hook is given no {what}"))
    }

    fn request_to_write(&self) -> Result<&ApiWrite> {
        self.asked("request", |question| &question.write)
    }
}

impl abi::Host for State {
    fn serves_api(
        &mut self,
        _: Resource<abi::Descriptor>,
        definition: String,
        parent: abi::ApiKind,
    ) -> Result<Options> {
        let definition = self.parse(definition, "the definition of a served kind")?;
        self.description.apis.push(ServedApi::new(definition, self.budget.accept(parent)?.into()));
        Ok(self.handles.push(ApiPosition(self.description.apis.len() - 1))?)
    }
}

impl abi::HostApiOptions for State {
    fn allow_create(&mut self, this: Options, parent_pointer: String) -> Result<()> {
        self.api(&this)?.parent_pointer = Some(self.budget.accept(parent_pointer)?);
        Ok(())
    }

    fn allow_update(&mut self, this: Options) -> Result<()> {
        self.api(&this).map(|api| api.updates = true)
    }

    fn allow_delete(&mut self, this: Options) -> Result<()> {
        self.api(&this).map(|api| api.deletes = true)
    }

    fn add_subresource(&mut self, this: Options, name: String) -> Result<()> {
        let name = self.budget.accept(name)?;
        self.api(&this).map(|api| api.subresources.push(name))
    }

    fn list_in_outline(&mut self, this: Options) -> Result<()> {
        self.api(&this).map(|api| api.in_outline = true)
    }

    fn drop(&mut self, this: Options) -> Result<()> {
        self.release(this)
    }
}

impl abi::HostApiCall for State {
    fn add_part(&mut self, _: This, key: String, state: String) -> Result<()> {
        self.budget.accept((key, state)).map(|part| self.answer.api.parts.push(part))
    }

    fn may_have(&mut self, _: This, name_prefix: String) -> Result<()> {
        self.budget.accept(name_prefix).map(|prefix| self.answer.api.name_prefixes.push(prefix))
    }

    fn part(&mut self, _: This) -> Result<String> {
        self.asked("part", |question| &question.part).map(Arc::to_string)
    }

    fn object(&mut self, _: This) -> Result<String> {
        self.asked("object", |question| &question.object).map(Arc::to_string)
    }

    fn old_object(&mut self, _: This) -> Result<Option<String>> {
        Ok(self.request_to_write()?.old_object.as_deref().map(str::to_owned))
    }

    fn operation(&mut self, _: This) -> Result<abi::Operation> {
        Ok(self.request_to_write()?.operation.into())
    }

    fn subresource(&mut self, _: This) -> Result<String> {
        Ok(self.request_to_write()?.subresource.clone())
    }

    fn user(&mut self, _: This) -> Result<String> {
        Ok(self.request_to_write()?.user.to_string())
    }

    fn get_served(&mut self, _: This, kind: String, name: String) -> Result<Option<String>> {
        let found = self.request_to_write()?.served.get(&self.input()?.parent_id.namespace, &kind, &name);
        Ok(found.as_deref().map(str::to_owned))
    }

    fn show(&mut self, _: This, object: String) -> Result<()> {
        self.budget.accept_json(object).map(|object| self.answer.api.shown.push(object))
    }

    fn store(&mut self, _: This, object: String) -> Result<()> {
        self.budget.accept_json(object).map(|object| self.answer.api.stored.push(object))
    }

    fn remove(&mut self, _: This, object: String) -> Result<()> {
        self.budget.accept_json(object).map(|object| self.answer.api.removed.push(object))
    }

    fn require_subresource(&mut self, _: This, name: String) -> Result<()> {
        self.budget.accept(name).map(|name| self.answer.api.required_subresources.push(name))
    }

    fn warn(&mut self, _: This, message: String) -> Result<()> {
        self.budget.accept(message).map(|message| self.answer.warnings.push(message))
    }

    fn drop(&mut self, _: This) -> Result<()> {
        Ok(())
    }
}
