//! Runs KRM functions: a ResourceList in, a ResourceList out. `docs/krm-functions.md` gives the rules.

mod binding;
mod chain;
mod output;
mod reads;
mod runner;

pub(crate) use self::{binding::link, reads::READS};
pub use self::{
    chain::Krm,
    reads::{RunFunction, is_image},
    runner::runner_address,
};
