//! The generated bindings to `wit/`, and conversions between their types and the core's.

use rehook_core::{
    Problem, object,
    policy::{grants::PodReach, webhook::Operation},
    result::{
        desired,
        pieces::{Encoding, Piece, SecretValue},
    },
};

wasmtime::component::bindgen!({
    path: "../../wit",
    world: "api-plugin",
    imports: { default: trappable },
    with: {
        "rehook:plugin/actions.action": crate::positions::ActionPosition,
        "rehook:plugin/description.access": crate::positions::RequestPosition,
        "rehook:plugin/description.parent-kind": crate::positions::ParentPosition,
        "rehook:plugin/description.webhook": crate::positions::WebhookPosition,
        "rehook:plugin/input.observed-child": crate::positions::ObservedPosition,
        "rehook:plugin/output.child": crate::positions::ChildPosition,
        "rehook:plugin/output.push": crate::positions::EffectPosition,
        "rehook:plugin/served.api-options": crate::positions::ApiPosition,
    },
});

pub use self::{
    exports::rehook::plugin::{convert, describe, finalize, mutate, reconcile, serve, validate},
    rehook::plugin::*,
};

/// Converts records that have the same fields on both sides.
macro_rules! same_fields {
    ($($from:ty => $to:ty { $($field:ident),+ })+) => {$(
        impl From<$from> for $to {
            fn from(value: $from) -> Self {
                Self { $($field: value.$field.into()),+ }
            }
        }
    )+};
}

/// Converts enums that have the same cases on both sides.
macro_rules! same_cases {
    ($($from:ty => $to:ty { $($case:ident),+ })+) => {$(
        impl From<$from> for $to {
            fn from(value: $from) -> Self {
                match value { $(<$from>::$case => Self::$case),+ }
            }
        }
    )+};
}

same_fields! {
    types::ObjectRef => object::ObjectRef { api_version, kind, namespace, name }
    types::Problem => Problem { reason, message }
    Problem => types::Problem { reason, message }
    description::ApiKind => object::ApiKind { api_version, kind, plural }
    output::SecretValue => SecretValue { secret, key, encoding }
    output::Condition => desired::Condition { type_, status, reason, message }
    output::Certificate => desired::Certificate { usage, common_name, dns_names, issuer, valid_seconds, algorithm }
}

same_cases! {
    review::Operation => Operation { Create, Update, Delete }
    Operation => review::Operation { Create, Update, Delete }
    output::Encoding => Encoding { Plain, Url, JsonString, Base64 }
    description::PodReach => PodReach { Children, Plugin, Any }
    output::Disposal => object::claim::Disposal { Delete, Retain }
    output::WriteOutcome => desired::WriteOutcome { Created, Updated, CreateFailed, UpdateFailed }
    output::KeyAlgorithm => desired::KeyAlgorithm { EcdsaP256, Ed25519, Rsa2048 }
    output::CertificateUsage => desired::CertificateUsage { Authority, Server, Client }
}

impl From<output::Truth> for desired::Truth {
    fn from(truth: output::Truth) -> Self {
        match truth {
            output::Truth::Yes => Self::True,
            output::Truth::No => Self::False,
            output::Truth::Unknown => Self::Unknown,
        }
    }
}

impl From<output::Event> for desired::Event {
    fn from(event: output::Event) -> Self {
        let output::Event { warning, reason, message, about } = event;
        Self { warning, reason, message, about: about.map(Into::into) }
    }
}

impl From<types::Readiness> for object::Readiness {
    fn from(readiness: types::Readiness) -> Self {
        match readiness {
            types::Readiness::Ready => Self::Ready,
            types::Readiness::Pending(why) => Self::Pending(why),
            types::Readiness::Failed(why) => Self::Failed(why),
        }
    }
}

impl From<object::Readiness> for types::Readiness {
    fn from(readiness: object::Readiness) -> Self {
        match readiness {
            object::Readiness::Ready => Self::Ready,
            object::Readiness::Pending(why) => Self::Pending(why),
            object::Readiness::Failed(why) => Self::Failed(why),
        }
    }
}

impl From<output::Piece> for Piece {
    fn from(piece: output::Piece) -> Self {
        match piece {
            output::Piece::Text(text) => Self::Text(text),
            output::Piece::Value(value) => Self::Value(value.into()),
        }
    }
}
