//! Applying what `rehook manifest` prints is as safe as `install`.

mod crds;
mod helm;
mod rights;
