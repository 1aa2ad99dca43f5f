use std::fs;

use rehook_capabilities::git::{Git, GitRemote, Login};
use rehook_core::reason;
use rehook_test_git::SshServer;

use super::{Fixture, secret};
use crate::support::refused;

const SSH_AUTH: &str = "kubernetes.io/ssh-auth";

/// The host's file has the server's key.
fn start() -> (Fixture, SshServer) {
    let (mut f, server) = (Fixture::new(), SshServer::start().unwrap());
    f.host.options.cache_dir = f.host.dir.path().join("a %d 'cache'");
    f.host.git_options.ssh_known_hosts = Some(f.host.write("known_hosts", &server.known_hosts().unwrap()));
    (f, server)
}

fn remote(f: &Fixture, server: &SshServer, login: Option<Login>) -> GitRemote {
    GitRemote { plugin: "test".into(), url: server.url(&f.repository), login, hosts: vec![server.host()] }
}

#[tokio::test]
async fn a_key_logs_in_however_it_was_pasted() {
    let (f, server) = start();
    let (key, locked) = (server.authorize_new_key("").unwrap(), server.authorize_new_key("open 'sesame'").unwrap());
    for login in [
        secret(SSH_AUTH, &[("ssh-privatekey", &key)]),
        secret("Opaque", &[("key", key.trim_end())]),
        secret("Opaque", &[("key", &key.replace('\n', "\r\n")), ("username", "ignored"), ("password", "unneeded")]),
        secret("Opaque", &[("key", &locked), ("password", "open 'sesame'")]),
    ] {
        f.assert_reads(remote(&f, &server, login)).await;
    }
}

#[tokio::test]
async fn each_fault_of_a_key_is_named() {
    let (f, server) = start();
    let (key, locked) = (server.authorize_new_key("").unwrap(), server.authorize_new_key("open-sesame").unwrap());
    for (login, words) in [
        (secret("Opaque", &[("key", &locked)]), "passphrase is missing or wrong"),
        (secret("Opaque", &[("key", &locked), ("password", "wrong")]), "passphrase is missing or wrong"),
        (secret("Opaque", &[("key", &key[..100])]), "no private key that ssh can read"),
        (secret(SSH_AUTH, &[]), "has no `ssh-privatekey`"),
        (secret("Opaque", &[("username", "u"), ("password", "p")]), "SSH needs a key"),
    ] {
        refused(f.refs(remote(&f, &server, login)).await, reason::INVALID_REQUEST, words);
    }
    let valid = remote(&f, &server, secret("Opaque", &[("key", &key)]));
    let url = valid.url.replace("app.git", "other.git");
    refused(f.refs(GitRemote { url, ..valid.clone() }).await, reason::NOT_FOUND, "no such repository");
    refused(f.refs(remote(&f, &server, None)).await, reason::LOGIN_REFUSED, "wants a login");
    server.revoke_keys().unwrap();
    refused(f.refs(valid).await, reason::LOGIN_REFUSED, "refused the login in the Secret team/git");
}

#[tokio::test]
async fn the_host_key_must_be_known_and_unchanged() {
    let (mut f, server) = start();
    let file = f.host.git_options.ssh_known_hosts.take().unwrap();
    let (key, known) = (server.authorize_new_key("").unwrap(), server.known_hosts().unwrap());
    let knowing = |lines: &str| secret(SSH_AUTH, &[("ssh-privatekey", &key), ("known_hosts", lines)]);
    refused(f.refs(remote(&f, &server, knowing(""))).await, reason::HOST_KEY_REFUSED, "is unknown");
    f.assert_reads(remote(&f, &server, knowing(known.trim_end()))).await;
    let revoked = knowing(&format!("@revoked {known}"));
    refused(f.refs(remote(&f, &server, revoked)).await, reason::HOST_KEY_REFUSED, "marked as revoked");

    server.change_host_key().unwrap();
    refused(f.refs(remote(&f, &server, knowing(&known))).await, reason::HOST_KEY_REFUSED, "has changed");
    fs::write(&file, server.known_hosts().unwrap()).unwrap();
    f.host.git_options.ssh_known_hosts = Some(file.clone());
    f.assert_reads(remote(&f, &server, knowing(known.trim_end()))).await;

    fs::remove_file(file).unwrap();
    assert!(Git::new(&f.host.options, &f.host.git_options).err().unwrap().to_string().contains("--ssh-known-hosts"));
}
