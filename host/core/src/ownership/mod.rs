//! How a parent takes, marks, keeps and gives up its children.

pub mod adoption;
pub mod blockers;
pub mod inheritance;
pub mod jobs;
pub mod obstacles;
pub mod removal;
pub mod rolling;
pub mod sticky;
pub mod takeover;
pub mod target;
pub mod verifier;
