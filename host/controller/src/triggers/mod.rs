//! The ways in which a hook comes to be called.

pub mod admission;
pub mod conversion;
pub mod reconcile;
