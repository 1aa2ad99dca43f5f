//! Runs hooks with no cluster, and with no I/O.
//!
//! A [`Scene`] is all that one call can see. It is put together from files, or captured from a live call. An
//! [`Offline`] plugin gives it to the same engine that the host uses.

mod files;
mod kinds;
mod masking;
mod review;
mod run;
mod scene;
mod settle;
mod written;

pub use files::no_reads;
pub use kinds::{Kinds, check_object};
pub use masking::{mask_result, mask_scene};
pub use review::Reviewed;
pub use run::Offline;
pub use scene::{Child, Origin, Scene, SceneRequest};
pub use written::to_json;
