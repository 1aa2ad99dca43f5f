//! The bundled plugins, on a real control plane.

mod bundle;
mod event_source;
mod function;
mod packages;
mod porch;
mod webapp;
