//! Git, set up to talk to one remote and to nothing else.

use std::{ffi::OsString, net::IpAddr, path::Path};

use base64::{Engine, engine::general_purpose::STANDARD};
use rehook_core::Problem;
use tokio::{fs::File, io::AsyncReadExt};

use super::{
    Git, GitUrl, Protocol,
    credentials::{self, Credential},
    failure,
    folder::Folder,
    process, ssh,
};
use crate::git::Login;

const MAX_TRACE_BYTES: u64 = 1 << 20;

/// Runs any number of commands, in which the remote is called `origin`.
pub struct Session {
    url: GitUrl,
    secret: Option<String>,
    folder: Folder,
    /// Passed in the environment, which unlike the arguments is hidden from other users.
    config: Vec<(&'static str, OsString)>,
}

impl Session {
    /// If `addresses` has any, git connects to those and looks up no name.
    pub async fn open(git: &Git, url: &GitUrl, login: Option<&Login>, addresses: &[IpAddr]) -> Result<Self, Problem> {
        let mut session = Self {
            url: url.clone(),
            secret: login.map(|login| login.name.clone()),
            folder: Folder::new(&git.sessions)?,
            config: vec![("remote.origin.url", url.to_string().into())],
        };
        if url.protocol == Protocol::Ssh {
            let known_hosts = ssh::known_hosts(git.known_hosts.as_deref(), login).await?;
            ssh::configure(&session.folder, url, addresses.first(), &known_hosts)?;
        } else {
            session.configure_http(git, addresses)?;
        }
        if let Some(login) = login {
            match credentials::resolve(login, url, &git.identity).await? {
                Credential::Password { user, password } => {
                    let encoded = STANDARD.encode([user, password].join(&b':'));
                    session.set("http.extraHeader", format!("Authorization: Basic {encoded}"));
                }
                Credential::Key { key, passphrase } => {
                    ssh::install_key(&session.folder, login, &key, &passphrase).await?;
                }
            }
        }
        Ok(session)
    }

    fn configure_http(&mut self, git: &Git, addresses: &[IpAddr]) -> Result<(), Problem> {
        self.set("http.followRedirects", "false");
        // Ends a silent transfer even if this process is killed first.
        self.set("http.lowSpeedLimit", "1");
        self.set("http.lowSpeedTime", git.timeout.as_secs().max(1).to_string());
        if let (Some(roots), Protocol::Https) = (&git.roots, self.url.protocol) {
            self.set("http.sslCAInfo", self.folder.write("roots.pem", roots)?);
        }
        if !addresses.is_empty() && matches!(self.url.host, url::Host::Domain(_)) {
            let spell = |address: &IpAddr| if address.is_ipv6() { format!("[{address}]") } else { address.to_string() };
            let list = addresses.iter().map(spell).collect::<Vec<_>>().join(",");
            self.set("http.curloptResolve", format!("{}:{list}", self.url.host_and_port()));
        }
        Ok(())
    }

    fn set(&mut self, key: &'static str, value: impl Into<OsString>) {
        self.config.push((key, value.into()));
    }

    /// Returns what git printed.
    pub async fn run(&self, arguments: &[&str]) -> Result<Vec<u8>, Problem> {
        // With no repository named, git would read the config of one that the cache folder lies in.
        let (printed, outcome) = self.run_in(&self.folder.path().join("no-repository"), arguments).await?;
        outcome.map(|()| printed)
    }

    /// Returns what git printed, and how it ended.
    pub async fn run_in(
        &self,
        repository: &Path,
        arguments: &[&str],
    ) -> Result<(Vec<u8>, Result<(), Problem>), Problem> {
        let trace = self.folder.path().join("trace");
        let mut git = process::command("git", self.folder.path())?;
        git.args(arguments)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_DIR", repository)
            .env("GIT_ALLOW_PROTOCOL", self.url.protocol.name())
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_SSH_COMMAND", ssh::COMMAND)
            // Only the trace tells the status and a redirect's target. Git leaves logins out of it.
            .env("GIT_TRACE_CURL", &trace)
            .env("GIT_TRACE_CURL_NO_DATA", "1")
            .env("GIT_CONFIG_COUNT", self.config.len().to_string());
        for (index, (key, value)) in self.config.iter().enumerate() {
            git.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        let output = process::run(&mut git, b"").await?;
        let trace = take_trace(&trace).await;
        if output.success {
            return Ok((output.stdout, Ok(())));
        }
        Ok((output.stdout, Err(failure::explain(&self.url, self.secret.as_deref(), &output.stderr, &trace))))
    }
}

/// Empty if git made no request.
async fn take_trace(path: &Path) -> String {
    let mut bytes = Vec::new();
    if let Ok(file) = File::open(path).await {
        file.take(MAX_TRACE_BYTES).read_to_end(&mut bytes).await.ok();
        tokio::fs::remove_file(path).await.ok();
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use std::{net::Ipv4Addr, time::Duration};

    use rehook_test_git::{HttpServer, Repositories, SshServer};

    use super::*;

    /// A name under `.invalid` never resolves, so only the given address can lead to the server.
    #[tokio::test]
    async fn git_connects_to_the_address_that_was_judged() {
        let repositories = Repositories::new().unwrap();
        let repository = repositories.create("app").unwrap();
        let commit = repository.commit("main", &[("a", "1")]).unwrap();
        let (http, ssh) = (HttpServer::start_plain(&repositories).unwrap(), SshServer::start().unwrap());
        let renamed = |text: String| text.replace("127.0.0.1", "git.invalid");
        let data = [("key", ssh.authorize_new_key("").unwrap()), ("known_hosts", renamed(ssh.known_hosts().unwrap()))];
        let data = data.map(|(name, value)| (name.to_owned(), value.into_bytes())).into();
        let login =
            Login { name: "team/git".into(), secret_type: "Opaque".into(), data, hosts: None, is_the_authors: true };
        let cache = tempfile::tempdir().unwrap();
        let options = rehook_sources::Options {
            cache_dir: cache.path().to_owned(),
            mirrors: Vec::new(),
            plain_http: Vec::new(),
            ca_file: None,
            allowed_sources: Vec::new(),
            cosign_keys: Vec::new(),
            timeout: Duration::from_secs(120),
        };
        let git = Git::new(&options, &Default::default()).unwrap();

        for (url, login) in [(http.url(&repository), None), (ssh.url(&repository), Some(&login))] {
            let url = GitUrl::parse(&renamed(url)).unwrap();
            let session = Session::open(&git, &url, login, &[Ipv4Addr::LOCALHOST.into()]).await.unwrap();
            assert!(session.run(&["ls-remote", "origin"]).await.unwrap().starts_with(commit.as_bytes()));
        }
    }
}
