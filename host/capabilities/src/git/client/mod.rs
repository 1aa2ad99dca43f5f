//! Git remotes, reached through the `git` executable.

mod batch;
mod consent;
mod copy;
mod credentials;
mod failure;
mod folder;
mod grant;
mod identity;
mod objects;
mod options;
mod process;
mod push;
mod refs;
mod session;
mod ssh;

use std::{
    any::Any,
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::Context;
use rehook_core::{Problem, reason};
use rehook_engine::capability::Capability;
use rehook_sources::{Options, blocking, http::Transport, keyed_semaphore::KeyedSemaphore, network::Addresses};
use serde_json::Value;
use tokio::sync::OnceCell;

pub(super) use self::grant::judge;
pub use self::options::{GitOptions, TokenExchange};
use self::{batch::Batches, folder::Folder, identity::WorkloadIdentity, session::Session};
use super::{
    Refs,
    url::{GitUrl, Protocol},
};

/// For each plugin, so that one plugin's backlog holds up no other.
const SESSIONS_PER_HOST: usize = 8;
/// An older git ignores `http.curloptResolve`, and would look up a name again after it was judged.
const OLDEST_GIT: (u32, u32) = (2, 37);

/// A repository with all that it takes to reach it.
#[derive(Clone)]
pub struct GitRemote {
    /// Whose slots the work takes.
    pub plugin: String,
    pub url: String,
    pub login: Option<Login>,
    /// The plugin's grant: `host`, `host:port`, `*.domain` or `*`.
    pub hosts: Vec<String>,
}

/// A Secret to log in with. It has no `Debug`, so that it cannot reach a log.
#[derive(Clone)]
pub struct Login {
    /// `namespace/name`, for messages.
    pub name: String,
    /// The Secret's `type`, which chooses how it is read.
    pub secret_type: String,
    pub data: BTreeMap<String, Vec<u8>>,
    /// The hosts that the Secret says it is for, if it says.
    pub hosts: Option<Vec<String>>,
    /// Whether the parent's author can read the Secret anyway, by the plugin's grant.
    pub is_the_authors: bool,
}

pub struct Git {
    transport: Transport,
    /// Holds each session's folder.
    sessions: PathBuf,
    /// Holds the local copies.
    copies: PathBuf,
    /// PEM certificates to trust in place of git's own choice.
    roots: Option<Vec<u8>>,
    known_hosts: Option<PathBuf>,
    identity: WorkloadIdentity,
    timeout: Duration,
    session_slots: KeyedSemaphore,
    /// One for each local copy.
    fetch_slots: KeyedSemaphore,
    batches: Batches,
    prepared: OnceCell<()>,
}

impl Capability for Git {
    fn connect(self: Arc<Self>, _: &Value) -> Result<Arc<dyn Any + Send + Sync>, Problem> {
        Ok(self)
    }
}

impl Git {
    /// Checks the options and reads the files that they name. It opens no connection and writes nothing.
    pub fn new(options: &Options, own: &GitOptions) -> anyhow::Result<Self> {
        let read = |flag, path: &Path| fs::read(path).with_context(|| format!("cannot read {flag} {}", path.display()));
        if let Some(path) = &own.ssh_known_hosts {
            read("--ssh-known-hosts", path)?;
        }
        // Git takes one file of roots, so the system's go into it too.
        let roots = options.ca_file.as_deref().map(|path| read("--ca-file", path)).transpose()?.map(|extra| {
            let system = openssl_probe::probe().cert_file.and_then(|path| fs::read(path).ok());
            [system.unwrap_or_default(), extra].join(&b'\n')
        });
        Ok(Self {
            transport: Transport::new(options)?,
            sessions: options.cache_dir.join("git-sessions"),
            copies: options.cache_dir.join("git-copies"),
            roots,
            known_hosts: own.ssh_known_hosts.clone(),
            identity: WorkloadIdentity::new(options, own)?,
            timeout: options.timeout,
            session_slots: KeyedSemaphore::new(SESSIONS_PER_HOST),
            fetch_slots: KeyedSemaphore::new(1),
            batches: Batches::default(),
            prepared: OnceCell::new(),
        })
    }

    /// Asks the remote, each time, for its branches, tags and `HEAD`.
    pub async fn refs(&self, remote: GitRemote) -> Result<Refs, Problem> {
        self.in_session(&remote, async |session| Ok(refs::list(&session).await?.commits)).await
    }

    /// The one way to a remote: within the grant, in one of its host's slots, and under one deadline.
    async fn in_session<T, Work: Future<Output = Result<T, Problem>>>(
        &self,
        remote: &GitRemote,
        work: impl FnOnce(Session) -> Work,
    ) -> Result<T, Problem> {
        let url = GitUrl::parse(&remote.url)?;
        let attempt = async {
            let (reach, host) = (grant::judge(&url, &remote.hosts)?, url.authority());
            if url.protocol == Protocol::Http && !self.transport.is_plain(&url.host_and_port()) {
                let message = format!("this would go without TLS; write https://, or pass --plain-http {host}");
                return Err(Problem::new(reason::INVALID_REQUEST, message));
            }
            remote.login.iter().try_for_each(|login| consent::check(login, &url, &remote.hosts))?;
            let _slot = self.session_slots.acquire(format!("{} {}", remote.plugin, url.host_and_port())).await;
            let addresses = match reach {
                Addresses::Any => Vec::new(),
                Addresses::Public => grant::public_addresses(&url).await?,
            };
            self.prepared.get_or_try_init(|| self.prepare()).await?;
            work(Session::open(self, &url, remote.login.as_ref(), &addresses).await?).await
        };
        let result = tokio::time::timeout(self.timeout, attempt).await.unwrap_or_else(|_| Err(failure::timed_out()));
        result.map_err(|problem| problem.about(&url))
    }

    /// Waits for the first use, so that a host whose plugins read no git needs none.
    async fn prepare(&self) -> Result<(), Problem> {
        let sessions = self.sessions.clone();
        blocking(move || folder::sweep(&sessions)).await;
        let folder = Folder::new(&self.sessions)?;
        let output = process::run(process::command("git", folder.path())?.arg("version"), b"").await?;
        check_version(&String::from_utf8_lossy(&output.stdout))
    }
}

fn check_version(printed: &str) -> Result<(), Problem> {
    let mut numbers = printed.trim().trim_start_matches("git version ").split('.').map(|number| number.parse().ok());
    if numbers.next().flatten().zip(numbers.next().flatten()) >= Some(OLDEST_GIT) {
        return Ok(());
    }
    let (major, minor) = OLDEST_GIT;
    let message = format!("found {:?}; install git {major}.{minor} or later where rehook runs", printed.trim());
    Err(Problem::new(reason::UNAVAILABLE, message))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_git_that_cannot_be_held_to_an_address_is_refused() {
        let printed =
            ["git version 2.37.0\n", "git version 3.0.1 (vendor)", "git version 2.36.9", "git version 2.9", ""];
        assert_eq!(printed.map(|text| super::check_version(text).is_ok()), [true, true, false, false, false]);
    }
}
