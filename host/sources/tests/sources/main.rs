//! The sources against the real registry, oras and cosign, all on loopback.

mod artifacts;
mod downloads;
mod front;
mod logins;
mod modules;
mod network;
mod signatures;
mod support;
