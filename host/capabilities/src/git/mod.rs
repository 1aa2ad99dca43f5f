//! Reads from git repositories, and pushes to them. `docs/git.md` gives the rules.

mod binding;
mod client;
mod fetches;
mod objects;
mod push;
mod reads;
mod repository;
mod url;

pub(crate) use self::{binding::link, reads::READS};
pub use self::{
    client::{Git, GitOptions, GitRemote, Login, TokenExchange},
    objects::{Authorship, Commit, Detail, Refs, TreeEntry},
    push::{NewCommit, Push, RefUpdate},
    reads::{Directories, History, ListRefs, Resolve, Tree},
    repository::Repository,
};
