//! Runs the hooks of served kinds natively.

use std::cell::RefCell;

use serde::Serialize;
use serde_json::{Value, json};

use super::{Request, Scenario, answers::Answers};
use crate::{ApiCall, Desired, Observed, Operation, Plugin, Push, Result};

/// What the hooks of served kinds answered.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Served {
    /// Each key and state.
    pub parts: Vec<(String, Value)>,
    /// See [`ApiCall::may_have`].
    pub name_prefixes: Vec<String>,
    /// See [`ApiCall::show`].
    pub shown: Vec<Value>,
    /// See [`ApiCall::store`].
    pub stored: Vec<Value>,
    /// See [`ApiCall::remove`].
    pub removed: Vec<Value>,
    /// See [`ApiCall::require_subresource`].
    pub required_subresources: Vec<String>,
    /// In order.
    pub warnings: Vec<String>,
    /// What `write` would push.
    pub pushes: Vec<Push>,
}

pub(crate) struct CannedCall<'a> {
    scenario: &'a Scenario,
    /// The part, or the object.
    subject: Value,
    request: &'a Request,
    answer: RefCell<Served>,
}

fn value(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_default()
}

impl CannedCall<'_> {
    pub fn add_part(&self, key: &str, state: &str) {
        self.answer.borrow_mut().parts.push((key.into(), value(state)));
    }

    pub fn may_have(&self, name_prefix: &str) {
        self.answer.borrow_mut().name_prefixes.push(name_prefix.into());
    }

    pub fn part(&self) -> String {
        self.subject.to_string()
    }

    pub fn object(&self) -> String {
        self.subject.to_string()
    }

    pub fn old_object(&self) -> Option<String> {
        self.request.old_object_of(&self.subject)
    }

    pub fn operation(&self) -> Operation {
        self.request.operation
    }

    pub fn subresource(&self) -> String {
        self.request.subresource.clone()
    }

    pub fn user(&self) -> String {
        json!(self.request.user).to_string()
    }

    pub fn get_served(&self, kind: &str, name: &str) -> Option<String> {
        self.scenario
            .objects
            .iter()
            .find(|it| it["kind"] == kind && it["metadata"]["name"] == name)
            .map(Value::to_string)
    }

    pub fn show(&self, object: &str) {
        self.answer.borrow_mut().shown.push(value(object));
    }

    pub fn store(&self, object: &str) {
        self.answer.borrow_mut().stored.push(value(object));
    }

    pub fn remove(&self, object: &str) {
        self.answer.borrow_mut().removed.push(value(object));
    }

    pub fn require_subresource(&self, name: &str) {
        self.answer.borrow_mut().required_subresources.push(name.into());
    }

    pub fn warn(&self, message: &str) {
        self.answer.borrow_mut().warnings.push(message.into());
    }
}

impl Scenario {
    /// Runs `index`, and `list_part` on each part. Gives all that they show.
    pub fn list<P: Plugin>(&self) -> Result<Vec<Value>> {
        let mut objects = Vec::new();
        for (_, state) in self.serve(Value::Null, &Request::create(), |seen, call, _| P::index(seen, call))?.parts {
            objects.extend(self.serve(state, &Request::create(), |seen, call, _| P::list_part(seen, call))?.shown);
        }
        Ok(objects)
    }

    /// Runs `fill` on an outline.
    pub fn fill<P: Plugin>(&self, outline: impl Serialize) -> Result<Value> {
        let mut served = self.serve(json!(outline), &Request::create(), |seen, call, _| P::fill(seen, call))?;
        Ok(served.shown.pop().unwrap_or_default())
    }

    /// Runs `write` for an object. The scenario's objects stand for the other served ones too.
    pub fn write<P: Plugin>(&self, object: impl Serialize, request: &Request) -> Result<Served> {
        self.serve(json!(object), request, P::write)
    }

    /// Runs `carry_over` on the parent, which is the stored object.
    pub fn carry_over<P: Plugin>(&self) -> Result<Served> {
        self.serve(Value::Null, &Request::create(), |seen, call, _| P::carry_over(seen, call))
    }

    fn serve(
        &self,
        subject: Value,
        request: &Request,
        hook: fn(&Observed, &mut ApiCall, &mut Desired) -> Result,
    ) -> Result<Served> {
        let (answers, call) =
            (Answers::new(self), CannedCall { scenario: self, subject, request, answer: RefCell::default() });
        let (wanted, result) = Desired::collect(|wanted| hook(&Observed::new(&answers), &mut ApiCall(&call), wanted));
        result.map(|()| Served { pushes: wanted.pushes, ..call.answer.take() })
    }
}
