//! Passes the questions and answers of the hooks of served kinds to the host.

use std::ops::Deref;

use super::wit::{description::Descriptor, review, served as wit};
use crate::{Operation, ServedApi};

pub(crate) struct RealCall<'a>(pub &'a wit::ApiCall);

impl RealCall<'_> {
    pub fn operation(&self) -> Operation {
        match self.0.operation() {
            review::Operation::Create => Operation::Create,
            review::Operation::Update => Operation::Update,
            review::Operation::Delete => Operation::Delete,
        }
    }
}

impl Deref for RealCall<'_> {
    type Target = wit::ApiCall;

    fn deref(&self) -> &wit::ApiCall {
        self.0
    }
}

pub(super) fn send_api(api: &ServedApi, to: &Descriptor) {
    let options = wit::serves_api(to, &api.definition.to_string(), &api.parent);
    api.parent_pointer.iter().for_each(|pointer| options.allow_create(pointer));
    api.subresources.iter().for_each(|name| options.add_subresource(name));
    if api.updates {
        options.allow_update();
    }
    if api.deletes {
        options.allow_delete();
    }
    if api.in_outline {
        options.list_in_outline();
    }
}
