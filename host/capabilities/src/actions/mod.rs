//! One-time actions: their outcomes, and those that are done to a Pod. `docs/actions.md` gives the rules.

mod binding;
mod evict;
mod exec;
mod outcome;
mod pods;

pub use self::pods::Pods;
pub(crate) use self::{binding::link, outcome::READS};
