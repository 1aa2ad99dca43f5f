//! Starts and builds plugin projects.
//!
//! No SDK is published, so the binary carries them all, and unpacks a project's into `.rehook/sdk`.

mod carried;
mod chart;
mod languages;
mod project;
mod template;
mod tool;

pub use carried::replace_file;
pub use languages::Language;
pub use project::Project;
