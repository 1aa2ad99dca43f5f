//! A request as a hook names it, and whether the plugin may make it.

use http::{HeaderName, HeaderValue};
use rehook_core::{
    Problem,
    json::without_defaults,
    object::{ApiKind, ObjectId, labels::is_dns_name},
    policy::grants::{Grants, Scope, Verbs},
    problem::truncate,
    reason,
};
use rehook_formats::reference::authority;
use rehook_sources::network::Reach;
use serde::Serialize;
use serde_json::{Value, json};
use url::Url;

const LONGEST_URL: usize = 8000;
/// These say where a request goes and where it ends.
const HOSTS_OWN_HEADERS: [&str; 6] =
    ["host", "content-length", "transfer-encoding", "connection", "upgrade", "proxy-authorization"];

/// `wit/http.wit` documents each item.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Request {
    pub url: String,
    pub headers: Vec<(String, String)>,
    /// With the name of a Secret in the parent's namespace.
    pub login: Option<(String, Method)>,
    pub refresh_seconds: Option<u32>,
}

/// How to log in.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Method {
    Bearer,
    Basic,
    Header(String),
    ClientCertificate,
    ClientCredentials,
    Anonymous,
}

pub fn invalid(why: impl Into<String>) -> Problem {
    Problem::new(reason::INVALID_REQUEST, why)
}

/// No message quotes the URL, which may have a password.
pub fn parse_url(text: &str) -> Result<Url, Problem> {
    let url = Url::parse(text).map_err(|why| invalid(format!("the URL is malformed: {why}")))?;
    match url.scheme() {
        _ if text.len() > LONGEST_URL => Err(invalid(format!("the URL is over {LONGEST_URL} bytes"))),
        _ if !url.username().is_empty() || url.password().is_some() => {
            Err(invalid("the URL has a login in it; put that into a Secret"))
        }
        "https" | "http" => Ok(url),
        _ => Err(invalid("the URL must start with https:// or http://")),
    }
}

impl Request {
    pub fn secret(&self, parent: &ObjectId) -> Option<ObjectId> {
        self.login.as_ref().map(|(name, _)| ObjectId::new("", "Secret", &parent.namespace, name))
    }

    /// `hosts` is the grant that it needs.
    pub fn check(&self, hosts: &[String], grants: &Grants, parent: &ObjectId) -> Result<(), Problem> {
        Reach::Http(hosts.to_vec()).judge(&authority(&parse_url(&self.url)?))?;
        let of_login = self
            .login
            .iter()
            .filter_map(|(_, how)| if let Method::Header(name) = how { Some((name, "")) } else { None });
        for (name, value) in self.headers.iter().map(|(name, value)| (name, &**value)).chain(of_login) {
            let is_allowed = HeaderName::try_from(name).is_ok_and(|name| !HOSTS_OWN_HEADERS.contains(&name.as_str()));
            if !is_allowed || HeaderValue::try_from(value).is_err() {
                return Err(invalid(format!(
                    "the header {:?} is malformed, or is the host's to set",
                    truncate(name, 100)
                )));
            }
        }
        let Some(ObjectId { namespace, name, .. }) = self.secret(parent) else { return Ok(()) };
        if namespace.is_empty() || !is_dns_name(&name) {
            return Err(invalid(format!("{:?} names no Secret in the parent's namespace", truncate(&name, 100))));
        }
        grants.check(Verbs::READ, &ApiKind::secrets(), &Scope::new(&namespace, &name), &namespace)
    }

    pub fn to_json(&self) -> Value {
        let (secret, login) = self.login.clone().unzip();
        without_defaults(json!({ "url": self.url, "headers": self.headers, "secret": secret, "login": login }))
    }

    pub fn origin(&self) -> String {
        parse_url(&self.url).map(|url| url.origin().ascii_serialization()).unwrap_or_default()
    }

    /// Without the query, which may be signed.
    pub fn in_words(&self) -> String {
        parse_url(&self.url)
            .map_or_else(|_| "a malformed URL".into(), |url| truncate(&(self.origin() + url.path()), 200))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_sound_request_to_a_granted_host_passes_and_no_refusal_has_a_password() {
        let hosts = ["vault.tools.svc:8200".to_owned(), "*.example".to_owned()];
        for (url, header, expected) in [
            ("http://vault.tools.svc:8200/v1", "accept", None),
            ("https://api.example/a?b", "x-id", None),
            ("https://vault.tools.svc/v1", "accept", Some(reason::NOT_GRANTED)),
            ("https://api.example.org/", "accept", Some(reason::NOT_GRANTED)),
            ("https://me:hunter2@api.example/", "accept", Some(reason::INVALID_REQUEST)),
            ("file:///hunter2", "accept", Some(reason::INVALID_REQUEST)),
            ("https://api.example/", "Host", Some(reason::INVALID_REQUEST)),
            ("https://api.example/", "a\r\nb", Some(reason::INVALID_REQUEST)),
        ] {
            let request = Request { url: url.into(), headers: vec![(header.into(), "x".into())], ..Request::default() };
            let refusal = request.check(&hosts, &Grants::default(), &ObjectId::new("", "A", "a", "a")).err();
            assert_eq!(refusal.as_ref().map(|it| &*it.reason), expected, "{url}");
            assert!(!format!("{refusal:?}{}", request.in_words()).contains("hunter2"));
        }
    }
}
