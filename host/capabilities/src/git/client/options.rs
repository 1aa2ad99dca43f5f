//! The operator's settings for git, besides those for all that is fetched.

use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct GitOptions {
    /// SSH host keys that are trusted besides those in a login's Secret.
    pub ssh_known_hosts: Option<PathBuf>,
    /// Where the host's token is exchanged, for git logins by workload identity.
    pub token_exchange: Option<TokenExchange>,
}

#[derive(Clone, Debug)]
pub struct TokenExchange {
    pub url: String,
    pub token_file: PathBuf,
    pub audience: Option<String>,
    pub scope: Option<String>,
    /// The only hosts that the exchanged token is sent to.
    pub git_hosts: Vec<String>,
}
