//! Keeps the host in the shape that `ARCHITECTURE.md` describes.

mod capabilities;
mod modules;
mod source;
