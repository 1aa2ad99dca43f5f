//! The capabilities that this binary has, and their flags.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use rehook_capabilities::{
    actions::Pods,
    git::{Git, GitOptions, TokenExchange},
    http::Http,
    krm::Krm,
    oci::Oci,
};
use rehook_core::policy::grants::{RemoteGrants, check_host};
use rehook_engine::capability::Capability;
use rehook_sandbox::Sandbox;
use rehook_sources::Remote;

#[derive(clap::Args)]
pub struct CapabilityOptions {
    /// Trust the SSH host keys in this known_hosts file, for git
    #[arg(long, env = "REHOOK_SSH_KNOWN_HOSTS", value_name = "FILE")]
    ssh_known_hosts: Option<PathBuf>,
    #[command(flatten)]
    token_exchange: TokenExchangeOptions,
}

impl CapabilityOptions {
    pub fn open(
        &self,
        sources: &rehook_sources::Options,
        remote: &Arc<Remote>,
        sandbox: &Arc<Sandbox>,
    ) -> Result<Vec<Arc<dyn Capability>>> {
        let git = GitOptions {
            ssh_known_hosts: self.ssh_known_hosts.clone(),
            token_exchange: self.token_exchange.settings(),
        };
        Ok(vec![
            Arc::new(Oci::new(remote.clone(), &sources.cache_dir)),
            Arc::new(Git::new(sources, &git)?),
            Arc::new(Http::new(sources)?),
            Arc::new(Pods),
            Arc::new(Krm(sandbox.clone())),
        ])
    }
}

#[derive(clap::Args)]
struct TokenExchangeOptions {
    /// Exchange a ServiceAccount token here (RFC 8693), for git logins by workload identity
    #[arg(long, env = "REHOOK_TOKEN_EXCHANGE_URL", value_name = "URL")]
    token_exchange_url: Option<String>,
    /// Send the exchanged token only to these git hosts
    #[arg(long, env = "REHOOK_TOKEN_EXCHANGE_GIT_HOST", value_name = "HOST", value_delimiter = ',')]
    token_exchange_git_host: Vec<String>,
    /// The token to exchange
    #[arg(long, env = "REHOOK_TOKEN_EXCHANGE_TOKEN_FILE", value_name = "FILE")]
    #[arg(default_value = "/var/run/secrets/kubernetes.io/serviceaccount/token")]
    token_exchange_token_file: PathBuf,
    /// The audience to ask for in the exchange
    #[arg(long, env = "REHOOK_TOKEN_EXCHANGE_AUDIENCE", value_name = "TEXT")]
    token_exchange_audience: Option<String>,
    /// The scope to ask for in the exchange
    #[arg(long, env = "REHOOK_TOKEN_EXCHANGE_SCOPE", value_name = "TEXT")]
    token_exchange_scope: Option<String>,
}

impl TokenExchangeOptions {
    fn settings(&self) -> Option<TokenExchange> {
        Some(TokenExchange {
            url: self.token_exchange_url.clone()?,
            token_file: self.token_exchange_token_file.clone(),
            audience: self.token_exchange_audience.clone(),
            scope: self.token_exchange_scope.clone(),
            git_hosts: self.token_exchange_git_host.clone(),
        })
    }
}

#[derive(clap::Args)]
pub struct RemoteGrantArgs {
    /// Let the hooks read a registry: host, host:port, *.domain or *
    #[arg(long, value_name = "HOST")]
    #[arg(value_parser = |host: &str| check_host(host).map(|()| host.to_owned()))]
    allow_registry: Vec<String>,
    /// Let the hooks reach a git host: host, host:port, *.domain or *
    #[arg(long, value_name = "HOST")]
    #[arg(value_parser = |host: &str| check_host(host).map(|()| host.to_owned()))]
    allow_git_host: Vec<String>,
    /// Let the hooks read from an HTTP server: host, host:port, *.domain or *
    #[arg(long, value_name = "HOST")]
    #[arg(value_parser = |host: &str| check_host(host).map(|()| host.to_owned()))]
    allow_http_host: Vec<String>,
    /// Let the hooks send actions to an HTTP server: host, host:port, *.domain or *
    #[arg(long, value_name = "HOST")]
    #[arg(value_parser = |host: &str| check_host(host).map(|()| host.to_owned()))]
    allow_http_actions: Vec<String>,
}

impl RemoteGrantArgs {
    pub fn grants(&self) -> RemoteGrants {
        RemoteGrants {
            registries: self.allow_registry.clone(),
            git_hosts: self.allow_git_host.clone(),
            http_hosts: self.allow_http_host.clone(),
            http_actions: self.allow_http_actions.clone(),
            ..RemoteGrants::default()
        }
    }
}
