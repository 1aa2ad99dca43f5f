//! A swap from end to end: load, rehearse, decide, canary, and promote or roll back.

mod approval;
mod canary;
pub mod fleet;
mod history;
mod loading;
mod outages;
mod rehearsal;
mod restarts;
mod rollback;

mod soak;
