use std::process::Command;

use rehook_capabilities::git::GitRemote;
use rehook_core::reason;
use rehook_test_git::{Behaviour, HttpServer, PASSWORD, USER};

use super::{Fixture, secret};
use crate::support::refused;

const BASIC: &str = "kubernetes.io/basic-auth";

#[tokio::test]
async fn branches_and_tags_lead_to_commits_and_other_refs_are_left_out() {
    let f = Fixture::new();
    let next = f.repository.commit("feature/x", &[("b", "two")]).unwrap();
    f.repository.tag("v1", &f.commit).unwrap();
    for name in ["refs/tags/light", "refs/pull/1/head", "refs/remotes/origin/HEAD"] {
        f.repository.git(&["update-ref", name, &next]).unwrap();
    }
    assert_ne!(f.repository.refs().unwrap()["refs/tags/v1"], f.commit);
    let expected = [
        ("HEAD", &f.commit),
        ("refs/heads/main", &f.commit),
        ("refs/heads/feature/x", &next),
        ("refs/tags/v1", &f.commit),
        ("refs/tags/light", &next),
    ];
    assert_eq!(f.refs(f.remote(None)).await.unwrap(), expected.map(|(name, id)| (name.into(), id.clone())).into());
    assert_eq!(f.server.polls(), 1);

    let url = f.server.url(&f.repositories.create("empty").unwrap());
    assert!(f.refs(GitRemote { url, ..f.remote(None) }).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_password_logs_in_and_is_never_repeated() {
    let f = Fixture::new();
    f.server.behave(Behaviour::NeedsLogin);
    f.assert_reads(f.remote(secret(BASIC, &[("username", USER), ("password", PASSWORD)]))).await;
    f.assert_reads(f.remote(secret("Opaque", &[("username", USER), ("password", &format!("{PASSWORD}\n"))]))).await;

    refused(f.refs(f.remote(None)).await, reason::LOGIN_REFUSED, "wants a login (HTTP 401)");
    let wrong = f.remote(secret(BASIC, &[("username", USER), ("password", "wrong\r\nword")]));
    let problem = refused(f.refs(wrong.clone()).await, reason::LOGIN_REFUSED, "Secret team/git (HTTP 401)");
    assert!(!problem.message.contains("wrong") && !problem.message.contains(USER));
    f.server.behave(Behaviour::Status(403));
    refused(f.refs(wrong).await, reason::LOGIN_REFUSED, "HTTP 403");
}

#[tokio::test]
async fn a_secret_that_holds_no_login_is_refused_before_any_request() {
    let f = Fixture::new();
    for (login, words) in [
        (secret("kubernetes.io/tls", &[("username", USER), ("password", PASSWORD)]), "\"kubernetes.io/tls\""),
        (secret("Opaque", &[("token", PASSWORD)]), "holds no login"),
        (secret("Opaque", &[("key", "k")]), "HTTPS needs a password"),
        (secret(BASIC, &[("username", USER)]), "has no `password`"),
        (secret(BASIC, &[("username", "a:b"), ("password", PASSWORD)]), "colon"),
    ] {
        refused(f.refs(f.remote(login)).await, reason::INVALID_REQUEST, words);
    }
    assert!(f.server.requests().is_empty());
}

#[tokio::test]
async fn only_a_granted_host_is_reached() {
    let f = Fixture::new();
    let by_address = f.remote(None).url;
    let by_name = by_address.replace("127.0.0.1", "localhost");
    let remote = |url: &str, grant: &str| GitRemote {
        plugin: "test".into(),
        url: url.into(),
        login: None,
        hosts: vec![grant.into()],
    };
    refused(f.refs(remote(&by_address, "127.0.0.1")).await, reason::NOT_GRANTED, "may not reach");
    for url in [&by_address, &by_name, &by_name.replace("https", "ssh")] {
        refused(f.refs(remote(url, "*")).await, reason::NOT_GRANTED, "no public address");
    }
    let path = f.repository.path().display().to_string();
    for url in [format!("file://{path}"), path, by_address.replace("https", "git")] {
        refused(f.refs(remote(&url, "*")).await, reason::INVALID_REQUEST, "not the URL of a remote");
    }
    assert!(f.server.requests().is_empty());
    f.assert_reads(remote(&by_name, &f.server.host().replace("127.0.0.1", "localhost"))).await;
}

#[tokio::test]
async fn a_redirect_is_named_and_not_followed() {
    let f = Fixture::new();
    let other = HttpServer::start_plain(&f.repositories).unwrap();
    f.server.behave(Behaviour::Redirect(format!("http://{}", other.host())));
    refused(f.refs(f.remote(None)).await, reason::NOT_FOUND, &format!("redirects to {},", other.url(&f.repository)));
    assert!(other.requests().is_empty());
}

#[tokio::test]
async fn tls_is_checked_unless_the_operator_waives_it() {
    let mut f = Fixture::new();
    f.host.options.ca_file = None;
    refused(f.refs(f.remote(None)).await, reason::UNAVAILABLE, "--ca-file");

    let plain = HttpServer::start_plain(&f.repositories).unwrap();
    let remote =
        GitRemote { plugin: "test".into(), url: plain.url(&f.repository), login: None, hosts: vec![plain.host()] };
    refused(f.refs(remote.clone()).await, reason::INVALID_REQUEST, "--plain-http");
    f.host.options.plain_http.push(plain.host());
    f.assert_reads(remote).await;
}

#[tokio::test]
async fn the_config_of_a_repository_around_the_cache_is_not_read() {
    let f = Fixture::new();
    assert!(Command::new("git").args(["init", "-q"]).arg(f.host.dir.path()).status().unwrap().success());
    let url = f.remote(None).url;
    f.host.write(".git/config", &format!("[url \"{url}/elsewhere\"]\ninsteadOf = {url}\n"));
    f.assert_reads(f.remote(None)).await;
}

#[test]
fn the_test_server_takes_an_atomic_push() {
    let f = Fixture::new();
    let local = f.repositories.create("local").unwrap();
    let commit = local.commit("draft", &[("a", "1")]).unwrap();
    f.server.behave(Behaviour::NeedsLogin);
    let trust = format!("http.sslCAInfo={}", f.host.options.ca_file.as_ref().unwrap().display());
    let url = f.remote(None).url.replace("://", &format!("://{USER}:{PASSWORD}@"));
    local.git(&["-c", &trust, "push", "--atomic", &url, "draft"]).unwrap();
    assert_eq!(f.repository.refs().unwrap()["refs/heads/draft"], commit);
}
