//! Logins from pull secrets and from the user's docker config.

use std::{collections::BTreeMap, env, fs, io, path::PathBuf};

use anyhow::Context;
use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use rehook_core::{Problem, reason};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::reference::{self, Repository};

#[derive(Clone, PartialEq, Eq, Serialize)]
pub enum Login {
    Anonymous,
    Password {
        user: String,
        password: String,
    },
    /// Traded for an access token at the registry's token service.
    RefreshToken(String),
    AccessToken(String),
}

#[derive(Deserialize)]
struct Entry {
    auth: Option<String>,
    username: Option<String>,
    password: Option<String>,
    identitytoken: Option<String>,
    registrytoken: Option<String>,
}

/// The user's docker config, from `$DOCKER_CONFIG` or `~/.docker`, as a list of none or one.
pub fn user_docker_configs() -> anyhow::Result<Vec<Vec<u8>>> {
    let named = env::var_os("DOCKER_CONFIG").filter(|dir| !dir.is_empty()).map(PathBuf::from);
    let Some(dir) = named.or_else(|| Some(env::home_dir()?.join(".docker"))) else { return Ok(Vec::new()) };
    let path = dir.join("config.json");
    match fs::read(&path) {
        Ok(config) => Ok(vec![config]),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(error).with_context(|| format!("cannot read the docker config {}", path.display())),
    }
}

/// The login from the first config that has one for the repository. Within a config, the closest name wins.
pub fn find(docker_configs: &[Vec<u8>], repository: &Repository) -> Result<Login, Problem> {
    for (index, config) in docker_configs.iter().enumerate() {
        // The parser's own message may quote a password.
        let malformed = |what: &str| {
            let remedy = "make it again with `kubectl create secret docker-registry` or `docker login`";
            Problem::new(
                reason::INVALID_REQUEST,
                format!("pull secret or docker config {} {what}; {remedy}", index + 1),
            )
        };
        let mut config: BTreeMap<String, Value> =
            serde_json::from_slice(config).map_err(|_| malformed("is not a JSON object"))?;
        // The older format, `.dockercfg`, is the map of entries alone.
        let entries = match config.remove("auths") {
            Some(Value::Object(auths)) => auths.into_iter().collect(),
            _ => config,
        };
        let mut matching: Vec<_> =
            entries.iter().filter_map(|(key, entry)| Some((distance(key, repository)?, entry))).collect();
        matching.sort_by_key(|(distance, _)| *distance);
        for (_, entry) in matching {
            match Entry::deserialize(entry).ok().and_then(Entry::login) {
                None => return Err(malformed(&format!("has a malformed entry for {}", repository.registry))),
                Some(Login::Anonymous) => {}
                Some(login) => return Ok(login),
            }
        }
    }
    Ok(Login::Anonymous)
}

/// How loosely a config's key names the repository, if it does.
fn distance(key: &str, repository: &Repository) -> Option<(bool, usize)> {
    let key = key.split_once("://").map_or(key, |(_, rest)| rest).trim_end_matches('/');
    let key = key.strip_suffix("/v1").or_else(|| key.strip_suffix("/v2")).unwrap_or(key);
    let name = repository.to_string();
    let (wild, key, name) = match key.strip_prefix("*.") {
        Some(domain) => (true, domain, &name[repository.registry.find('.')? + 1..]),
        None => (false, key, name.as_str()),
    };
    Some((wild, reference::below(name, &reference::prefix(key)?)?.len()))
}

impl Entry {
    fn login(self) -> Option<Login> {
        let given = |field: Option<String>| field.filter(|text| !text.is_empty());
        if let Some(token) = given(self.registrytoken) {
            return Some(Login::AccessToken(token));
        }
        if let Some(token) = given(self.identitytoken) {
            return Some(Login::RefreshToken(token));
        }
        if let Some(auth) = given(self.auth) {
            let pair = String::from_utf8(STANDARD_NO_PAD.decode(auth.trim().trim_end_matches('=')).ok()?).ok()?;
            let (user, password) = pair.split_once(':')?;
            return Some(Login::Password { user: user.to_owned(), password: password.to_owned() });
        }
        Some(
            given(self.username)
                .map_or(Login::Anonymous, |user| Login::Password { user, password: self.password.unwrap_or_default() }),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reference::Reference;

    fn user(configs: &[&str], image: &str) -> Result<Option<String>, Problem> {
        let configs: Vec<_> = configs.iter().map(|config| config.as_bytes().to_vec()).collect();
        Ok(match find(&configs, &Reference::image(image).unwrap().repository)? {
            Login::Password { user, password } => Some(format!("{user} {password}")),
            _ => None,
        })
    }

    #[test]
    fn both_formats_are_read_and_the_closest_name_of_the_first_config_wins() {
        let new = r#"{"auths": {"r.example": {"username": "all", "password": "1"}, "empty.example": {},
            "r.example/team": {"username": "team", "password": "2"}, "*.w.example": {"username": "w", "password": "3"}}}"#;
        let old = r#"{"https://index.docker.io/v1/": {"auth": "aHViOmE6Yg=="}, "r.example": {"username": "late"},
            "empty.example": {"username": "second", "password": "4"}}"#;
        let found = |image| user(&[new, old], image).unwrap();
        assert_eq!(found("r.example/team/app").unwrap(), "team 2");
        assert_eq!(found("r.example/teams").unwrap(), "all 1");
        assert_eq!(found("a.w.example/app").unwrap(), "w 3");
        assert_eq!(found("nginx").unwrap(), "hub a:b");
        assert_eq!(found("empty.example/app").unwrap(), "second 4");
        assert_eq!(found("r.example:5000/app"), None);
        assert_eq!(found("a.b.w.example/app"), None);
    }

    #[test]
    fn a_malformed_config_is_refused_without_being_quoted() {
        for config in [r#""hunter2""#, r#"{"r.example": "hunter2"}"#, r#"{"r.example": {"auth": "hunter2!"}}"#] {
            let problem = user(&[config], "r.example/app").unwrap_err();
            assert_eq!(problem.reason, reason::INVALID_REQUEST);
            assert!(!problem.message.contains("hunter2"));
        }
    }
}
