//! The sources against the real registry, oras, cosign, git and sshd, all on loopback.

mod artifacts;
mod downloads;
mod front;
mod git;
mod logins;
mod modules;
mod network;
mod signatures;
mod support;
