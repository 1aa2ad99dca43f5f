//! The ways in which controllers are known to fail. `docs/failures.md` lists them.

mod applying;
mod deleting;
mod discovery;
mod fairness;
mod index;
mod leaders;
mod loops;
mod many_children;
mod pruning;
mod requests;
mod rights;
mod sandbox;
mod setting;
mod stale;
mod status;
mod text;
mod watches;
