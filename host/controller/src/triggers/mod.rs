//! The ways in which a hook comes to be called.

pub mod reconcile;
