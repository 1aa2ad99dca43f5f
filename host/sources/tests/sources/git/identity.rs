//! Logins by workload identity, against a token server on loopback.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering},
};

use rehook_capabilities::git::TokenExchange;
use rehook_core::reason;
use rehook_test_git::{Behaviour, PASSWORD, USER};

use super::{Fixture, secret};
use crate::{
    front::{Front, Reply},
    support::refused,
};

#[tokio::test]
async fn a_token_is_exchanged_kept_until_it_expires_and_sent_only_where_the_operator_said() {
    let mut f = Fixture::new();
    f.server.behave(Behaviour::NeedsLogin);
    let remote = f.remote(secret("kpt.dev/workload-identity-auth", &[("username", USER)]));
    refused(f.refs(remote.clone()).await, reason::INVALID_REQUEST, "--token-exchange-url");

    // The first token has expired when it arrives, and the second lasts.
    let exchanges = Arc::new(AtomicU32::new(0));
    let counter = exchanges.clone();
    let tokens = Front::start(move |seen| {
        let is_sound =
            ["subject_token=sa-token&", "token-exchange", "audience=git"].iter().all(|part| seen.body.contains(part));
        let seconds = 3600 * counter.fetch_add(1, Ordering::SeqCst);
        if is_sound {
            Reply::ok(format!(r#"{{"access_token":"{PASSWORD}","expires_in":{seconds}}}"#))
        } else {
            Reply::status(400, "A: b")
        }
    });
    let settings = TokenExchange {
        url: format!("http://{}/token", tokens.host),
        token_file: f.host.write("token", "sa-token\n"),
        audience: Some("git".into()),
        scope: None,
        git_hosts: vec![f.server.host()],
    };
    f.host.options.plain_http.push(tokens.host.clone());
    f.host.git_options.token_exchange = Some(settings.clone());
    let host = f.host.git();
    for expected in [1, 2, 2] {
        assert_eq!(host.refs(remote.clone()).await.unwrap()["refs/heads/main"], f.commit);
        assert_eq!(exchanges.load(Ordering::SeqCst), expected);
    }

    f.host.write("token", "another");
    refused(f.refs(remote.clone()).await, reason::LOGIN_REFUSED, "400");
    f.host.git_options.token_exchange = Some(TokenExchange { git_hosts: vec!["git.invalid".into()], ..settings });
    refused(f.refs(remote).await, reason::NOT_GRANTED, "--token-exchange-git-host");
}
