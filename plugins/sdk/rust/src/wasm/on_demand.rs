//! Parts of a result that few plugins have.
//!
//! A result is handed over after the hook has returned, so a direct call to the code for such a part would make every
//! module import what that code calls. Each import slows every call. Instead the method that adds the part registers
//! its sender, and the linker drops a sender that nothing registers.

use std::sync::OnceLock;

use super::{actions, description, http, output, served, wit};
use crate::{Action, ChildOptions, Descriptor, Fill, Piece, ServedApi};

type Sender<Part, To> = OnceLock<fn(&Part, &To)>;

pub(super) static ACTION: Sender<Action, wit::output::Desired> = Sender::new();
pub(super) static FILL: Sender<Fill, wit::output::Child> = Sender::new();
pub(super) static COMPOSED: Sender<(String, Vec<Piece>), wit::output::Child> = Sender::new();
pub(super) static UPKEEP: Sender<ChildOptions, wit::output::Child> = Sender::new();
pub(super) static API: Sender<ServedApi, wit::description::Descriptor> = Sender::new();
pub(super) static OUTSIDE_REQUESTS: Sender<Descriptor, wit::description::Descriptor> = Sender::new();

pub(super) fn send<Part, To>(sender: &Sender<Part, To>, part: &Part, to: &To) {
    sender.get().expect("a field of the result was assigned to; call its method instead")(part, to);
}

pub(crate) fn link_actions() {
    ACTION.get_or_init(|| actions::send);
}

pub(crate) fn link_fills() {
    FILL.get_or_init(|| http::send_fill);
}

pub(crate) fn link_composed() {
    COMPOSED.get_or_init(|| |(key, pieces), to| to.compose(key, &output::pieces(pieces)));
}

pub(crate) fn link_upkeep() {
    UPKEEP.get_or_init(|| output::send_upkeep);
}

pub(crate) fn link_outside_requests() {
    OUTSIDE_REQUESTS.get_or_init(|| description::send_outside_requests);
}

pub(crate) fn link_apis() {
    API.get_or_init(|| served::send_api);
}
