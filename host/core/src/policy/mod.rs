//! What a plugin asks for, what it is allowed, and which parents it serves.

pub mod canary;
pub mod description;
pub mod grants;
pub mod limits;
pub mod module;
pub mod preflight;
pub mod risk;
pub mod selection;
pub mod served;
pub mod webhook;
