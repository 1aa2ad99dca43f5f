//! Look-ups in the cluster. `docs/lookups.md` gives the rules.

mod binding;
mod dry_run;
mod reads;

pub use self::reads::{Get, List};
pub(crate) use self::{binding::link, reads::READS};
