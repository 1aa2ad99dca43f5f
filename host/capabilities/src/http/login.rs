//! What a Secret adds to a request, and whether it was meant for that host.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderName, HeaderValue, header::AUTHORIZATION};
use rehook_core::{
    Problem,
    names::LOGIN_HOSTS_ANNOTATION,
    object::{ApiKind, ObjectId, live::Live, mask::Mask, secret, text_at},
    reason,
};
use rehook_engine::capability::PluginContext;
use rehook_sources::{
    http::OwnTls,
    network::{Addresses, coverage},
};
use serde_json::{Value, json};

use super::request::Method;

/// It has no `Debug`, so that it cannot reach a log.
pub struct Login {
    pub id: ObjectId,
    /// Tells it from every other Secret, and from its own earlier versions.
    pub version: String,
    secret: Value,
}

/// A parent's author names both the Secret and the host, and may not be able to read that Secret.
pub fn check_consent(plugin: &PluginContext, secret: &Live, host: &str, granted: &[String]) -> Result<(), Problem> {
    let marked = secret
        .annotation(LOGIN_HOSTS_ANNOTATION)
        .map(|list| Vec::from_iter(list.split(',').map(|it| it.trim().to_owned())));
    let is_login = || matches!(text_at(&secret.value(), "/type"), "kubernetes.io/basic-auth" | "kubernetes.io/tls");
    let why = match marked {
        Some(hosts) if coverage(hosts.iter(), host).is_some() => return Ok(()),
        Some(_) => "is for other hosts",
        None if plugin.grants.remote.any_login => return Ok(()),
        None if !is_login() && !plugin.holds(secret, None) => "is not marked as a login",
        None if coverage(granted.iter(), host) == Some(Addresses::Any) => return Ok(()),
        None => "names no host, and the plugin reaches this one only by a wildcard",
    };
    let message = format!(
        "{} {why}, so it is not sent; if it is for {host}, list that in its annotation {LOGIN_HOSTS_ANNOTATION}",
        secret.id
    );
    Err(Problem::new(reason::LOGIN_REFUSED, message))
}

pub fn missing(secret: &ObjectId) -> Problem {
    Problem::new(reason::LOGIN_REFUSED, format!("{secret} does not exist; create it, or name another"))
}

impl Login {
    pub async fn read(
        plugin: &PluginContext,
        id: ObjectId,
        how: &Method,
        host: &str,
        granted: &[String],
    ) -> Result<Self, Problem> {
        let found = plugin.account.object(&ApiKind::secrets(), &id).await?.ok_or_else(|| missing(&id))?;
        if *how != Method::Anonymous {
            check_consent(plugin, &found, host, granted)?;
        }
        Ok(Self { id, version: format!("{}/{}", found.uid, found.resource_version), secret: found.value() })
    }

    fn unfit(&self, key: &str, why: &str) -> Problem {
        Problem::new(reason::LOGIN_REFUSED, format!("{key:?} of {} {why}", self.id))
    }

    fn bytes(&self, key: &str) -> Result<Vec<u8>, Problem> {
        secret::decode(&self.secret["data"][key]).ok_or_else(|| self.unfit(key, "is missing; add it"))
    }

    /// Without the line break that a file, or `echo`, leaves at its end.
    pub fn text(&self, key: &str) -> Result<String, Problem> {
        let text = String::from_utf8(self.bytes(key)?).map_err(|_| self.unfit(key, "is no text"))?;
        Ok(text.trim_end_matches(['\r', '\n']).to_owned())
    }

    pub fn tls(&self, how: &Method) -> Result<OwnTls, Problem> {
        let identity = (*how == Method::ClientCertificate)
            .then(|| Ok::<_, Problem>((self.bytes("tls.crt")?, self.bytes("tls.key")?)));
        Ok(OwnTls { authorities: self.bytes("ca.crt").ok(), identity: identity.transpose()? })
    }

    /// `token` is what client credentials were exchanged for.
    pub fn header(&self, how: &Method, token: Option<&str>) -> Result<Option<(HeaderName, HeaderValue)>, Problem> {
        let (name, value) = match how {
            Method::ClientCertificate | Method::Anonymous => return Ok(None),
            Method::ClientCredentials => (AUTHORIZATION, format!("Bearer {}", token.unwrap_or_default())),
            Method::Bearer => (AUTHORIZATION, format!("Bearer {}", self.text("token")?)),
            Method::Basic => (AUTHORIZATION, basic(&self.text("username")?, &self.text("password")?)),
            Method::Header(name) => (name.parse().map_err(|_| self.unfit(name, "is no header"))?, self.text("token")?),
        };
        let mut value = HeaderValue::try_from(value).map_err(|_| self.unfit("token", "must be one line"))?;
        value.set_sensitive(true);
        Ok(Some((name, value)))
    }

    /// Finds the login in a reply that repeats it. A user's name, an address or a scope is no secret.
    pub fn mask(&self, header: Option<&HeaderValue>) -> Mask {
        let sent = header.and_then(|it| it.to_str().ok()?.rsplit(' ').next()).unwrap_or_default();
        let data =
            Value::from_iter(["token", "password", "client-secret"].map(|key| (key, self.secret["data"][key].clone())));
        Mask::of([&json!({ "data": data, "stringData": { "sent": sent } })])
    }
}

pub fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}
