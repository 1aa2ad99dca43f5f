//! How a parent takes, marks, keeps and gives up its children.

pub mod adoption;
pub mod inheritance;
pub mod removal;
pub mod target;
