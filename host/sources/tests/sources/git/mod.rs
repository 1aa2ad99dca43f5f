//! Git, against `git http-backend` and `sshd`.

mod faults;
mod https;
mod identity;
mod objects;
mod ssh;

use std::time::{Duration, Instant};

use rehook_capabilities::git::{GitRemote, Login, Refs};
use rehook_core::Problem;
use rehook_test_git::{HttpServer, Repositories, Repository};

use crate::support::Host;

/// A repository with one commit on `main`, an HTTPS server for it, and a host that trusts the server.
struct Fixture {
    repositories: Repositories,
    repository: Repository,
    commit: String,
    server: HttpServer,
    host: Host,
}

impl Fixture {
    fn new() -> Self {
        let repositories = Repositories::new().unwrap();
        let repository = repositories.create("app").unwrap();
        let commit = repository.commit("main", &[("src/handler.js", "one")]).unwrap();
        let server = HttpServer::start(&repositories).unwrap();
        Self { host: Host::trusting(server.ca().unwrap()), repositories, repository, commit, server }
    }

    fn remote(&self, login: Option<Login>) -> GitRemote {
        GitRemote {
            plugin: "test".into(),
            url: self.server.url(&self.repository),
            login,
            hosts: vec![self.server.host()],
        }
    }

    /// Also checks that no file, and so no key, outlives the call.
    async fn refs(&self, remote: GitRemote) -> Result<Refs, Problem> {
        let result = self.host.git().refs(remote).await;
        let left = std::fs::read_dir(self.host.options.cache_dir.join("git-sessions"));
        assert_eq!(left.map_or(0, Iterator::count), 0);
        result
    }

    async fn assert_reads(&self, remote: GitRemote) {
        assert_eq!(self.refs(remote).await.unwrap()["refs/heads/main"], self.commit);
    }
}

fn secret(secret_type: &str, data: &[(&str, &str)]) -> Option<Login> {
    let data = data.iter().map(|(key, value)| ((*key).to_owned(), value.as_bytes().to_vec())).collect();
    Some(Login { name: "team/git".into(), secret_type: secret_type.into(), data, hosts: None, is_the_authors: true })
}

async fn until(what: &str, holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
