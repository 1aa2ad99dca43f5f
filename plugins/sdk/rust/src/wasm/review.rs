//! Passes the questions and answers of `validate`, `mutate` and `convert` to the host.

use super::wit::review as wit;
use crate::Operation;

pub(crate) struct RealReview<'a>(pub &'a wit::Admission);

impl RealReview<'_> {
    pub fn operation(&self) -> Operation {
        match self.0.operation() {
            wit::Operation::Create => Operation::Create,
            wit::Operation::Update => Operation::Update,
            wit::Operation::Delete => Operation::Delete,
        }
    }

    pub fn old_object(&self) -> Option<String> {
        self.0.old_object()
    }

    pub fn user(&self) -> String {
        self.0.user()
    }

    pub fn refuse(&self, field: &str, message: &str) {
        self.0.refuse(field, message);
    }

    pub fn warn(&self, message: &str) {
        self.0.warn(message);
    }
}

pub(crate) struct RealConversion<'a>(pub &'a wit::Conversion);

impl RealConversion<'_> {
    pub fn api_version(&self) -> String {
        self.0.api_version()
    }

    pub fn keep(&self, field: &str) {
        self.0.keep(field);
    }
}
