//! A repository as a hook names it, and whether the plugin may reach it.

use rehook_core::{
    Problem, names,
    object::{ApiKind, ObjectId, labels, secret, text_at},
    policy::grants::{Grants, Scope, Verbs},
    reason,
};
use rehook_engine::capability::{PluginContext, Reader, Unanswered};
use serde_json::{Value, json};

use super::{GitRemote, Login, client::judge, url::GitUrl};

/// `wit/git.wit` documents each item.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Repository {
    pub url: String,
    /// The name of a Secret in the parent's namespace.
    pub secret: Option<String>,
    pub refresh_seconds: Option<u32>,
}

/// A repository that has passed its check, with the login that it is read with.
#[derive(PartialEq, Eq, Hash)]
pub struct Access {
    pub url: String,
    /// With its resource version, so that no answer outlives the login that it was had with.
    pub login: Option<(ObjectId, String)>,
}

impl Repository {
    pub(super) fn login(&self, parent: &ObjectId) -> Option<ObjectId> {
        self.secret.as_ref().map(|name| ObjectId::new("", "Secret", &parent.namespace, name))
    }

    /// Checks that the plugin may use the login, and reach the host.
    pub(super) fn check(&self, grants: &Grants, parent: &ObjectId) -> Result<(), Problem> {
        if let Some(ObjectId { namespace, name, .. }) = self.login(parent) {
            if namespace.is_empty() || !labels::is_dns_name(&name) {
                let message = format!("{name:?} does not name a Secret in the parent's namespace");
                return Err(Problem::new(reason::INVALID_REQUEST, message));
            }
            let secrets = ApiKind::secrets();
            let allowed = grants.check(Verbs::READ, &secrets, &Scope::new(&namespace, &name), &namespace);
            allowed.map_err(|problem| problem.about(format_args!("looking up {secrets}")))?;
        }
        let url = GitUrl::parse(&self.url)?;
        judge(&url, &grants.remote.git_hosts).map(drop).map_err(|problem| problem.about(&url))
    }

    pub(super) fn access(&self, reader: &Reader) -> Result<Access, Unanswered> {
        let versioned = |id: ObjectId| -> Result<_, Unanswered> {
            let version = reader.secret_version(&id)?.ok_or_else(|| missing_login(&id))?;
            Ok((id, version))
        };
        Ok(Access { url: self.url.clone(), login: self.login(&reader.parent).map(versioned).transpose()? })
    }

    /// Adds the repository to the arguments of a read.
    pub(super) fn arguments(&self, mut arguments: Value) -> Value {
        arguments["url"] = json!(self.url);
        (arguments["secret"], arguments["refreshSeconds"]) = (json!(self.secret), json!(self.refresh_seconds));
        arguments
    }

    /// A URL from a parent may have a password in it.
    pub(super) fn without_login(&self) -> &str {
        self.url.rsplit('@').next().unwrap_or_default()
    }
}

impl Access {
    pub async fn remote(&self, plugin: &PluginContext) -> Result<GitRemote, Problem> {
        remote(plugin, &self.url, self.login.as_ref().map(|(id, _)| id)).await
    }
}

/// Reads the login, as the plugin.
pub async fn remote(plugin: &PluginContext, url: &str, login: Option<&ObjectId>) -> Result<GitRemote, Problem> {
    let hosts = plugin.grants.remote.git_hosts.clone();
    let mut remote = GitRemote { plugin: plugin.name.clone(), url: url.to_owned(), login: None, hosts };
    if let Some(id) = login {
        let found = plugin.account.secret(id).await?.ok_or_else(|| missing_login(id))?;
        let entries = found["data"].as_object().into_iter().flatten();
        let hosts = found["metadata"]["annotations"][names::LOGIN_HOSTS_ANNOTATION].as_str();
        remote.login = Some(Login {
            hosts: hosts.map(|list| list.split(',').map(|host| host.trim().to_owned()).collect()),
            is_the_authors: plugin.grants.remote.any_login,
            name: format!("{}/{}", id.namespace, id.name),
            secret_type: text_at(&found, "/type").to_owned(),
            data: entries.filter_map(|(key, value)| Some((key.clone(), secret::decode(value)?))).collect(),
        });
    }
    Ok(remote)
}

fn missing_login(secret: &ObjectId) -> Problem {
    Problem::new(reason::LOGIN_REFUSED, format!("{secret} does not exist; create it, or name another"))
}
