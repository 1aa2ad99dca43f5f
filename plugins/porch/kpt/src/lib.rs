//! Reads, edits and renders kpt packages in memory. Every `String` error is a message for the package's author.

mod builtins;
mod files;
mod function;
mod kptfile;
mod merge;
mod package;
mod render;
mod resource_list;
mod scaffold;
mod yaml;

pub use files::{Files, PatchType, check_files, check_path, patch};
pub use function::{
    Config, External, ExternalError, Function, FunctionResult, Options, ResultItem, Runner, Selector, Severity,
};
pub use kptfile::{Condition, KPTFILE, Kptfile, Upstream};
pub use merge::{Merged, merge, with_pipelines_of};
pub use render::{RenderError, Rendered, eval, render};
pub use scaffold::{init, set_context, set_name, set_upstream};
