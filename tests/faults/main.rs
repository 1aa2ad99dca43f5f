//! Crashes and outages. `cargo xtask faults` runs the slow ones.

mod outages;
mod soak;
mod sweep;
mod takeover;

use parking_lot::RwLock;

/// A test that stops a server, or measures, takes the control plane for itself.
static CONTROL_PLANE: RwLock<()> = RwLock::new(());
