//! Trees, history and pushes.

use std::{fs, os::unix::fs::PermissionsExt};

use rehook_capabilities::git::{Authorship, Detail, GitRemote, NewCommit, Push, RefUpdate, Repository};
use rehook_core::reason;
use rehook_engine::capability::Performed;
use rehook_test_git::Behaviour;

use super::Fixture;
use crate::support::refused;

/// Two commits on `main`, and a tag on the second.
fn publishing(parent: &str, text: &str) -> Push {
    let by = Authorship {
        name: "rehook".into(),
        email: "rehook@example.com".into(),
        time: 9,
        message: "Add\n\nWhy\n".into(),
    };
    let repository = Repository { url: String::new(), secret: None, refresh_seconds: None };
    let mut push = Push { repository, commits: Vec::new(), updates: Vec::new() };
    let changes = vec![("src".into(), None), ("a \"b\"/é".into(), Some(text.into()))];
    let first = push.add_commit(NewCommit { parent: Some(parent.into()), authorship: by.clone(), changes });
    let target = Some(push.add_commit(NewCommit { parent: Some(first), authorship: by, changes: Vec::new() }));
    push.updates = vec![
        RefUpdate { name: "refs/heads/main".into(), expected: Some(parent.into()), target: target.clone() },
        RefUpdate { name: format!("refs/tags/{text}"), expected: None, target },
    ];
    push
}

#[tokio::test]
async fn a_commit_is_fetched_once_and_read_only_within_the_grant() {
    let f = Fixture::new();
    let second = f.repository.commit("main", &[("src/empty", ""), ("srcs", "other")]).unwrap();
    let third = f.repository.commit("main", &[("README", "hello")]).unwrap();
    let host = f.host.git();
    let entries = host.tree(&f.remote(None), &third, "src", Detail::WithContent).await.unwrap();
    let found: Vec<_> = entries.iter().map(|entry| (&*entry.path, &*entry.content.0)).collect();
    assert_eq!(found, [("src/empty", &b""[..]), ("src/handler.js", b"one")]);
    refused(host.tree(&f.remote(None), &"1".repeat(40), "", Detail::WithContent).await, reason::NOT_FOUND, "commit");

    f.server.behave(Behaviour::Status(503));
    let commits = host.history(&f.remote(None), &third, Some("src"), 9).await.unwrap();
    assert_eq!(commits.iter().map(|commit| &commit.id).collect::<Vec<_>>(), [&second, &f.commit]);
    let ungranted = GitRemote { hosts: Vec::new(), ..f.remote(None) };
    refused(host.tree(&ungranted, &third, "", Detail::WithContent).await, reason::NOT_GRANTED, "127.0.0.1");
}

#[tokio::test]
async fn a_push_is_atomic_and_its_repeat_does_nothing() {
    let f = Fixture::new();
    let host = f.host.git();
    assert!(matches!(host.push(&f.remote(None), &publishing(&f.commit, "v1")).await, Ok(Performed::Changed(_))));
    let git = |arguments: &[&str]| f.repository.git(arguments).unwrap();
    assert_eq!(git(&["show", "v1:a \"b\"/é"]), "v1");
    assert_eq!(git(&["rev-parse", "main~2"]), f.commit);
    assert_eq!(git(&["ls-tree", "main", "src"]), "");
    let published = f.repository.refs().unwrap();

    assert_eq!(host.push(&f.remote(None), &publishing(&f.commit, "v1")).await, Ok(Performed::AlreadyDone));
    refused(host.push(&f.remote(None), &publishing(&f.commit, "v2")).await, reason::REF_MOVED, "refs/heads/main");

    let hook = f.repository.path().join("hooks/update");
    fs::create_dir_all(hook.parent().unwrap()).unwrap();
    fs::write(&hook, "#!/bin/sh\ntest \"$1\" = refs/heads/main\n").unwrap();
    fs::set_permissions(&hook, fs::Permissions::from_mode(0o755)).unwrap();
    let next = publishing(&published["refs/heads/main"], "v2");
    refused(host.push(&f.remote(None), &next).await, reason::PUSH_REJECTED, "refs/tags/v2");
    assert_eq!(f.repository.refs().unwrap(), published);
}

#[tokio::test]
async fn a_server_without_atomic_pushes_takes_one_ref_and_names_the_cause_for_several() {
    let f = Fixture::new();
    f.repository.git(&["config", "receive.advertiseAtomic", "false"]).unwrap();
    let (host, mut push) = (f.host.git(), publishing(&f.commit, "v1"));
    refused(host.push(&f.remote(None), &push).await, reason::PUSH_REJECTED, "advertiseAtomic");
    assert_eq!(f.repository.refs().unwrap()["refs/heads/main"], f.commit);
    push.updates.pop();
    host.push(&f.remote(None), &push).await.unwrap();
    assert_eq!(f.repository.git(&["rev-parse", "main~2"]).unwrap(), f.commit);
}

#[tokio::test]
async fn a_sha_256_repository_is_read_and_pushed_to_from_its_first_commit_on() {
    let f = Fixture::new();
    let repository = f.repositories.create_in("sha256", "modern").unwrap();
    let (host, remote) = (f.host.git(), GitRemote { url: f.server.url(&repository), ..f.remote(None) });
    let mut first = publishing("", "v1");
    (first.commits[0].parent, first.updates[0].expected) = (None, None);
    host.push(&remote, &first).await.unwrap();
    let head = repository.commit("main", &[("README", "hello")]).unwrap();
    assert_eq!((head.len(), &host.refs(remote.clone()).await.unwrap()["HEAD"]), (64, &head));
    assert_eq!(*host.tree(&remote, &head, "README", Detail::WithContent).await.unwrap()[0].content.0, *b"hello");
    host.push(&remote, &publishing(&head, "v2")).await.unwrap();
    assert_eq!(repository.git(&["rev-parse", "v2~2"]).unwrap(), head);
    refused(host.tree(&remote, &f.commit, "", Detail::Listing).await, reason::NOT_FOUND, "another length");
}

#[tokio::test]
async fn an_annotated_tag_is_moved_and_deleted_by_the_commit_that_it_leads_to() {
    let f = Fixture::new();
    let next = f.repository.commit("main", &[("a", "1")]).unwrap();
    for target in [Some(next), None] {
        f.repository.tag("v1", &f.commit).unwrap();
        let update =
            RefUpdate { name: "refs/tags/v1".into(), expected: Some(f.commit.clone()), target: target.clone() };
        let push = Push { commits: Vec::new(), updates: vec![update], ..publishing("", "") };
        f.host.git().push(&f.remote(None), &push).await.unwrap();
        assert_eq!(f.repository.refs().unwrap().remove("refs/tags/v1"), target);
    }
}
