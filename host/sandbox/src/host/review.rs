//! `rehook:plugin/review`.

use std::sync::Arc;

use rehook_core::policy::webhook::Operation;
use rehook_engine::hooks::{Question, Refusal};
use wasmtime::{Result, component::Resource, format_err};

use super::State;
use crate::abi::review as abi;

type This = Resource<abi::Admission>;

impl State {
    /// The operation, the old object and the user.
    fn admission(&self) -> Result<(Operation, Option<Arc<str>>, &str)> {
        match &self.input()?.question {
            Some(Question::Admission { operation, old_object, user }) => Ok((*operation, old_object.clone(), user)),
            _ => Err(format_err!("this call has no request")),
        }
    }
}

impl abi::Host for State {}

impl abi::HostAdmission for State {
    fn operation(&mut self, _: This) -> Result<abi::Operation> {
        Ok(self.admission()?.0.into())
    }

    fn old_object(&mut self, _: This) -> Result<Option<String>> {
        let (old_object, is_secret) = (self.admission()?.1, self.input()?.parent_id.is_secret());
        Ok(old_object.map(|object| self.hand_over(object, is_secret)))
    }

    fn user(&mut self, _: This) -> Result<String> {
        Ok(self.admission()?.2.to_owned())
    }

    fn refuse(&mut self, _: This, field: String, message: String) -> Result<()> {
        let (field, message) = self.budget.accept((field, message))?;
        self.answer.refusals.push(Refusal { field, message });
        Ok(())
    }

    fn warn(&mut self, _: This, message: String) -> Result<()> {
        self.answer.warnings.push(self.budget.accept(message)?);
        Ok(())
    }

    fn drop(&mut self, _: This) -> Result<()> {
        Ok(())
    }
}

impl abi::HostConversion for State {
    fn api_version(&mut self, _: Resource<abi::Conversion>) -> Result<String> {
        match &self.input()?.question {
            Some(Question::Conversion { api_version }) => Ok(api_version.clone()),
            _ => Err(format_err!("this call converts nothing")),
        }
    }

    fn keep(&mut self, _: Resource<abi::Conversion>, field: String) -> Result<()> {
        self.answer.kept.push(self.budget.accept(field)?);
        Ok(())
    }

    fn drop(&mut self, _: Resource<abi::Conversion>) -> Result<()> {
        Ok(())
    }
}
