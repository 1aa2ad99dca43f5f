//! Small guests, written in WAT, run through the public interface.

mod calls;
mod compiling;
mod growth;
mod guest;
mod harness;
mod limits;
mod refusals;
mod swapping;
