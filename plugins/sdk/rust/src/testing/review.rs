//! Runs `validate`, `mutate` and `convert` natively.

use std::{cell::RefCell, marker::PhantomData};

use serde::Serialize;
use serde_json::{Value, json};

use super::{Scenario, answers::Answers};
use crate::{Conversion, Observed, Operation, Plugin, Result, Review, User};

/// What is asked about a scenario's parent. Nobody in particular asks, unless [`Self::by`] says who.
#[derive(Clone, Debug)]
#[must_use]
pub struct Request {
    pub(super) operation: Operation,
    old_object: Option<Value>,
    pub(super) user: User,
    pub(super) subresource: String,
}

impl Request {
    /// The object is new.
    pub fn create() -> Self {
        Self { operation: Operation::Create, old_object: None, user: User::default(), subresource: String::new() }
    }

    /// The object replaces this one.
    pub fn update(old_object: impl Serialize) -> Self {
        Self { operation: Operation::Update, old_object: Some(json!(old_object)), ..Self::create() }
    }

    /// The object is deleted.
    pub fn delete() -> Self {
        Self { operation: Operation::Delete, ..Self::create() }
    }

    /// Who asks.
    pub fn by(self, user: User) -> Self {
        Self { user, ..self }
    }

    /// For a served kind: the subresource that is written.
    pub fn of_subresource(self, name: impl Into<String>) -> Self {
        Self { subresource: name.into(), ..self }
    }

    pub(super) fn old_object_of(&self, object: &Value) -> Option<String> {
        self.old_object.as_ref().or((self.operation == Operation::Delete).then_some(object)).map(Value::to_string)
    }
}

/// What an admission hook answered.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Admission {
    /// Each field and message. The request is allowed if there is none.
    pub refusals: Vec<(String, String)>,
    /// In order.
    pub warnings: Vec<String>,
    /// As the hook left it.
    pub object: Value,
}

pub(crate) struct CannedReview<'a>(&'a Request, &'a Value, RefCell<Admission>);

impl CannedReview<'_> {
    pub fn operation(&self) -> Operation {
        self.0.operation
    }

    pub fn old_object(&self) -> Option<String> {
        self.0.old_object_of(self.1)
    }

    pub fn user(&self) -> String {
        json!(self.0.user).to_string()
    }

    pub fn refuse(&self, field: &str, message: &str) {
        self.2.borrow_mut().refusals.push((field.into(), message.into()));
    }

    pub fn warn(&self, message: &str) {
        self.2.borrow_mut().warnings.push(message.into());
    }
}

pub(crate) struct CannedConversion<'a>(String, PhantomData<&'a ()>);

impl CannedConversion<'_> {
    pub fn api_version(&self) -> String {
        self.0.clone()
    }

    /// Keeping fields is the host's work, which `rehook test` covers.
    pub fn keep(&self, _: &str) {}
}

impl Scenario {
    /// Runs the `validate` hook on the parent.
    pub fn validate<P: Plugin>(&self, request: &Request) -> Result<Admission> {
        self.review(request, |seen, review, _| P::validate(seen, review))
    }

    /// Runs the `mutate` hook on the parent.
    pub fn mutate<P: Plugin>(&self, request: &Request) -> Result<Admission> {
        self.review(request, P::mutate)
    }

    /// Runs the `convert` hook on the parent, towards a version such as `v1`.
    pub fn convert<P: Plugin>(&self, version: &str) -> Result<Value> {
        let (group, _) = self.parent["apiVersion"].as_str().and_then(|it| it.split_once('/')).unwrap_or_default();
        let (answers, wanted) = (Answers::new(self), CannedConversion(format!("{group}/{version}"), PhantomData));
        let mut object = Conversion::run(P::convert, &Observed::new(&answers), &wanted)?;
        object["apiVersion"] = wanted.api_version().into();
        Ok(object)
    }

    fn review(&self, request: &Request, hook: fn(&Observed, &mut Review, &mut Value) -> Result) -> Result<Admission> {
        let (answers, host) = (Answers::new(self), CannedReview(request, &self.parent, RefCell::default()));
        let (seen, mut object) = (Observed::new(&answers), self.parent.clone());
        hook(&seen, &mut Review { seen: &seen, host: &host }, &mut object)?;
        Ok(Admission { object, ..host.2.take() })
    }
}
