use std::{fs, sync::Arc, time::Duration};

use rehook_capabilities::git::{Detail, GitRemote};
use rehook_core::reason;
use rehook_test_git::{Behaviour, HttpServer};
use rehook_test_registry::Registry;
use tokio::task::JoinSet;

use super::{Fixture, until};
use crate::support::refused;

#[tokio::test]
async fn a_missing_repository_and_a_failing_server_are_told_apart() {
    let f = Fixture::new();
    let url = f.remote(None).url.replace("app.git", "other.git");
    refused(f.refs(GitRemote { url, ..f.remote(None) }).await, reason::NOT_FOUND, "other.git: there is no such");
    f.server.behave(Behaviour::Status(503));
    refused(f.refs(f.remote(None)).await, reason::UNAVAILABLE, "HTTP 503");
}

#[tokio::test]
async fn a_refused_connection_reads_the_same_each_time() {
    let f = Fixture::new();
    // A stopped registry keeps its port from any other server.
    let mut closed = Registry::start().unwrap();
    closed.stop();
    for scheme in ["https://", "ssh://git@"] {
        let url = format!("{scheme}{}/app", closed.host());
        let remote =
            GitRemote { plugin: "test".into(), url: url.clone(), login: None, hosts: vec![closed.host().into()] };
        let problem = refused(f.refs(remote).await, reason::UNAVAILABLE, "");
        assert_eq!(problem.message, format!("{url}: cannot connect to the server; check the URL and the server"));
    }
}

#[tokio::test]
async fn a_remote_that_hangs_is_left_at_the_deadline() {
    let mut f = Fixture::new();
    f.host.options.timeout = Duration::from_secs(2);
    f.server.behave(Behaviour::Hang);
    refused(f.refs(f.remote(None)).await, reason::UNAVAILABLE, "timed out");
    until("git's helper has hung up", || f.server.hanging() == 0).await;
}

#[tokio::test]
async fn a_hung_host_takes_eight_processes_and_delays_no_other() {
    let mut f = Fixture::new();
    let hung = HttpServer::start_plain(&f.repositories).unwrap();
    hung.behave(Behaviour::Hang);
    f.host.options.plain_http.push(hung.host());
    let sources = Arc::new(f.host.git());
    let mut waiting = JoinSet::new();
    for _ in 0..20 {
        let remote =
            GitRemote { plugin: "test".into(), url: hung.url(&f.repository), login: None, hosts: vec![hung.host()] };
        let sources = sources.clone();
        waiting.spawn(async move { sources.refs(remote).await });
    }
    until("eight wait for an answer", || hung.hanging() >= 8).await;
    assert_eq!(sources.refs(f.remote(None)).await.unwrap()["HEAD"], f.commit);
    assert_eq!((hung.hanging(), hung.polls()), (8, 8));

    // The connection belongs to a child of git, which would keep it for longer than this waits.
    waiting.shutdown().await;
    until("each process group is killed", || hung.hanging() == 0).await;
}

#[test]
fn one_plugins_backlog_at_a_host_takes_no_thread_and_no_turn_from_another() {
    let f = Fixture::new();
    let runtime = tokio::runtime::Builder::new_current_thread().max_blocking_threads(2).enable_all().build().unwrap();
    runtime.block_on(async {
        f.server.behave(Behaviour::Hang);
        let (sources, mut waiting) = (Arc::new(f.host.git()), JoinSet::new());
        for _ in 0..10 {
            let (sources, remote, commit) = (sources.clone(), f.remote(None), f.commit.clone());
            waiting.spawn(async move {
                drop(tokio::join!(
                    sources.tree(&remote, &commit, "", Detail::WithContent),
                    sources.refs(remote.clone())
                ));
            });
        }
        until("the first plugin has used up its turns", || f.server.hanging() == 8).await;
        f.server.behave(Behaviour::Open);

        let other = GitRemote { plugin: "other".into(), ..f.remote(None) };
        assert_eq!(sources.refs(other).await.unwrap()["HEAD"], f.commit);
        tokio::task::spawn_blocking(|| ()).await.unwrap();
        assert_eq!(f.server.hanging(), 8);
        assert!(waiting.try_join_next().is_none());
    });
}

#[tokio::test]
async fn too_long_a_listing_is_refused() {
    let f = Fixture::new();
    let tags = (0..40_000).map(|number| format!("{} refs/tags/{number:0>200}\n", f.commit));
    fs::write(f.repository.path().join("packed-refs"), tags.collect::<String>()).unwrap();
    refused(f.refs(f.remote(None)).await, reason::LIMIT_EXCEEDED, "8 MiB");
}
