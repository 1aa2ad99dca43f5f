//! What a hook returns: its checks, and the status that follows from it.

pub mod desired;
pub mod omissions;
pub mod outcomes;
pub mod pieces;
pub mod report;
pub mod settling;
pub mod state;
pub mod status;
pub mod validate;
