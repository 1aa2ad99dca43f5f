//! Turns a Secret into a credential, by a chain of resolvers of which its type chooses one.

use futures::future::BoxFuture;
use rehook_core::{Problem, problem::truncate, reason};

use super::{GitUrl, Protocol, identity::WorkloadIdentity};
use crate::git::Login;

/// It has no `Debug`, so that it cannot reach a log.
pub enum Credential {
    Password { user: Vec<u8>, password: Vec<u8> },
    Key { key: Vec<u8>, passphrase: Vec<u8> },
}

/// Asynchronous, so that a resolver can exchange what the Secret holds for a token.
pub trait Resolver: Sync {
    fn secret_type(&self) -> &'static str;
    fn resolve<'a>(&'a self, login: &'a Login, url: &'a GitUrl) -> BoxFuture<'a, Result<Credential, Problem>>;
}

pub async fn resolve(login: &Login, url: &GitUrl, identity: &WorkloadIdentity) -> Result<Credential, Problem> {
    let chain: [&dyn Resolver; 4] = [&BasicAuth, &SshAuth, &Opaque, identity];
    let Some(resolver) = chain.iter().find(|resolver| resolver.secret_type() == login.secret_type) else {
        let known = chain.map(Resolver::secret_type).join(", ");
        let found = truncate(&login.secret_type, 100);
        return Err(unusable(login, &format!("has the type {found:?}, which is no git login; use one of {known}")));
    };
    match (resolver.resolve(login, url).await?, url.protocol) {
        (Credential::Password { .. }, Protocol::Ssh) => {
            Err(unusable(login, "holds a password, but SSH needs a key; use an https:// URL or another Secret"))
        }
        (Credential::Key { .. }, Protocol::Https | Protocol::Http) => {
            Err(unusable(login, "holds an SSH key, but HTTPS needs a password; use an SSH URL or another Secret"))
        }
        (credential, _) => Ok(credential),
    }
}

struct BasicAuth;

impl Resolver for BasicAuth {
    fn secret_type(&self) -> &'static str {
        "kubernetes.io/basic-auth"
    }

    fn resolve<'a>(&'a self, login: &'a Login, _: &'a GitUrl) -> BoxFuture<'a, Result<Credential, Problem>> {
        Box::pin(async { password(login) })
    }
}

struct SshAuth;

impl Resolver for SshAuth {
    fn secret_type(&self) -> &'static str {
        "kubernetes.io/ssh-auth"
    }

    fn resolve<'a>(&'a self, login: &'a Login, _: &'a GitUrl) -> BoxFuture<'a, Result<Credential, Problem>> {
        Box::pin(async { key(login, "ssh-privatekey") })
    }
}

struct Opaque;

impl Resolver for Opaque {
    fn secret_type(&self) -> &'static str {
        "Opaque"
    }

    fn resolve<'a>(&'a self, login: &'a Login, url: &'a GitUrl) -> BoxFuture<'a, Result<Credential, Problem>> {
        Box::pin(async {
            match (login.data.contains_key("key"), login.data.contains_key("username")) {
                (true, true) if url.protocol == Protocol::Ssh => key(login, "key"),
                (true, false) => key(login, "key"),
                (_, true) => password(login),
                (false, false) => Err(unusable(login, "holds no login; give it `username` and `password`, or `key`")),
            }
        })
    }
}

fn password(login: &Login) -> Result<Credential, Problem> {
    let (user, password) = (line(login, "username"), line(login, "password"));
    if password.is_empty() {
        return Err(unusable(login, "has no `password`; put the password or token there"));
    }
    if user.contains(&b':') {
        return Err(unusable(login, "has a colon in its `username`; put only the user's name there"));
    }
    Ok(Credential::Password { user, password })
}

fn key(login: &Login, field: &str) -> Result<Credential, Problem> {
    // OpenSSH reads a key only with plain line ends, and with one at its end.
    let mut key = login.data.get(field).map(|key| key.trim_ascii().to_vec()).unwrap_or_default();
    if key.is_empty() {
        return Err(unusable(login, &format!("has no `{field}`; put the private key there")));
    }
    key.retain(|byte| *byte != b'\r');
    key.push(b'\n');
    Ok(Credential::Key { key, passphrase: line(login, "password") })
}

/// A value without the line end that `echo` or an editor leaves on it.
fn line(login: &Login, field: &str) -> Vec<u8> {
    let mut value = login.data.get(field).cloned().unwrap_or_default();
    while value.pop_if(|byte| b"\r\n".contains(byte)).is_some() {}
    value
}

pub fn unusable(login: &Login, fault: &str) -> Problem {
    Problem::new(reason::INVALID_REQUEST, format!("the Secret {} {fault}", login.name))
}
