//! The flags that give a plugin its name, its config and extra rights.

use std::path::PathBuf;

use anyhow::{Result, bail};
use rehook_core::{
    object::labels::{DNS_LABEL, DNS_NAME, is_dns_label, is_dns_name, is_object_name},
    policy::{
        grants::{Grants, Rule, SecretAccess, Verbs},
        preflight,
    },
};
use serde_json::{Map, Value};

use crate::{capabilities::RemoteGrantArgs, yaml};

pub fn parse_plugin_name(text: &str) -> Result<String, String> {
    if is_dns_name(text) { Ok(text.to_owned()) } else { Err(format!("use {DNS_NAME}")) }
}

/// Gives the kind and the name.
pub fn parse_parent(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once('/').filter(|(kind, name)| !kind.is_empty() && is_object_name(name));
    parts.map(|(kind, name)| (kind.to_owned(), name.to_owned())).ok_or("write KIND/NAME, such as webapp/shop")
}

/// An empty shard means none.
pub fn parse_shard(text: &str) -> Result<String, String> {
    if text.is_empty() || is_dns_label(text) { Ok(text.to_owned()) } else { Err(format!("use {DNS_LABEL}")) }
}

#[derive(clap::Args)]
pub struct ConfigArgs {
    /// A YAML or JSON file with the plugin's whole config, or - for stdin
    #[arg(long, value_name = "FILE", value_parser = |path: &str| read_config(path.into()).map_err(|e| format!("{e:#}")))]
    config: Option<Map<String, Value>>,
    /// Set one key of the config, such as a.b=1; the value is read as YAML, and null removes the key
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_assignment)]
    set: Vec<Assignment>,
}

pub fn read_config(path: PathBuf) -> Result<Map<String, Value>> {
    match yaml::read_one(&path)?.map(|document| (document.line, document.value)) {
        None => Ok(Map::new()),
        Some((_, Value::Object(config))) => Ok(config),
        Some((line, _)) => bail!("{}:{line}: a config is a map of `key: value` lines", yaml::source_name(&path)),
    }
}

#[derive(Clone)]
struct Assignment {
    path: Vec<String>,
    value: Value,
}

fn parse_assignment(text: &str) -> Result<Assignment, String> {
    let (key, value) = text.split_once('=').ok_or("write KEY=VALUE")?;
    // No argument can hold a NUL, so it can stand in for an escaped dot.
    let path: Vec<String> = key.replace("\\.", "\0").split('.').map(|part| part.replace('\0', ".")).collect();
    if path.iter().any(String::is_empty) {
        return Err("the key has an empty part; write a literal dot as \\.".into());
    }
    Ok(Assignment { path, value: yaml::parse_value(value).map_err(|error| format!("{error:#}"))? })
}

impl ConfigArgs {
    pub fn is_given(&self) -> bool {
        self.config.is_some() || !self.set.is_empty()
    }

    /// The config that results when these flags are laid over the one that a Plugin has.
    pub fn over(&self, current: &Map<String, Value>) -> Result<Map<String, Value>> {
        let mut config = self.config.as_ref().unwrap_or(current).clone();
        for Assignment { path, value } in &self.set {
            if !assign(&mut config, path, value) {
                bail!("--set {}: the key lies below a value that is no map; set that value instead", path.join("."));
            }
        }
        drop_nulls(&mut config);
        Ok(config)
    }
}

fn assign(map: &mut Map<String, Value>, path: &[String], value: &Value) -> bool {
    match path {
        [] => {}
        [key] => drop(map.insert(key.clone(), value.clone())),
        [key, ..] if value.is_null() && !map.contains_key(key) => {}
        [key, rest @ ..] => {
            let inner = map.entry(key).or_insert_with(|| Map::new().into());
            return inner.as_object_mut().is_some_and(|inner| assign(inner, rest, value));
        }
    }
    true
}

/// A null means "not set", as it does in an apply.
fn drop_nulls(map: &mut Map<String, Value>) {
    map.retain(|_, value| !value.is_null());
    map.values_mut().filter_map(Value::as_object_mut).for_each(drop_nulls);
}

#[derive(clap::Args)]
pub struct GrantArgs {
    /// Grant a right that the module does not ask for, such as manage:jobs.batch or get,list:pods:team-a
    #[arg(long, value_name = "VERBS:RESOURCE.GROUP[:NAMESPACE]", value_parser = parse_grant)]
    grant: Vec<Rule>,
    #[command(flatten)]
    remote: RemoteGrantArgs,
}

impl GrantArgs {
    pub fn grants(&self) -> Grants {
        let names_secrets = self.grant.iter().any(|rule| rule.names_resource("", "secrets"));
        Grants {
            rules: self.grant.clone(),
            secrets: if names_secrets { SecretAccess::Use } else { SecretAccess::None },
            remote: self.remote.grants(),
            ..Grants::default()
        }
    }
}

fn parse_grant(text: &str) -> Result<Rule, String> {
    let (verbs, resource, namespaces) = match text.split(':').collect::<Vec<_>>()[..] {
        [verbs, resource] => (verbs, resource, None),
        [verbs, resource, namespaces] => (verbs, resource, Some(namespaces)),
        _ => return Err("write VERBS:RESOURCE.GROUP[:NAMESPACE], such as get,list,watch:deployments.apps".into()),
    };
    let expand = |verb| match verb {
        "read" => Verbs::READ.to_vec(),
        "manage" => Verbs::MANAGE.to_vec(),
        verb => vec![verb],
    };
    let verbs: Vec<&str> = verbs.split(',').map(str::trim).flat_map(expand).collect();
    let (qualified, subresource) = resource.split_at(resource.find('/').unwrap_or(resource.len()));
    let (plural, group) = qualified.split_once('.').unwrap_or((qualified, ""));
    let rule = Rule {
        namespaces: namespaces.into_iter().flat_map(|list| list.split(',')).map(str::to_owned).collect(),
        ..Rule::on(group, &format!("{plural}{subresource}"), &verbs)
    };
    preflight::check_rule(&rule).map(|()| rule)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn grants_are_read_as_they_are_shown() {
        for (text, shown) in [
            ("get,list:pods", "get,list on pods"),
            ("patch:deployments.apps/scale:a,b", "patch on deployments.apps/scale in a, b"),
            ("read:ingresses.networking.k8s.io", "get,list,watch on ingresses.networking.k8s.io"),
            ("*:*.*", "* on *.*"),
        ] {
            assert_eq!(parse_grant(text).unwrap().to_string(), shown);
        }
        for bad in ["pods", ":pods", "get:Pod", "get:pods:", "get:pods:rehook-system", "get:pods:a:b"] {
            assert!(parse_grant(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn assignments_change_only_their_keys() {
        let over = |texts: &[&str]| {
            let set = texts.iter().map(|text| parse_assignment(text).unwrap()).collect();
            ConfigArgs { config: None, set }.over(json!({"kept": 1, "gone": 2}).as_object().unwrap()).map(Value::Object)
        };
        let config = over(&["a.b=2", r"a.c\.d='2'", "gone=null", "no.such=null", "list=[x]", "url=a: #b=c", "empty="]);
        let expected = json!({"kept": 1, "a": {"b": 2, "c.d": "2"}, "list": ["x"], "url": "a: #b=c", "empty": ""});
        assert_eq!(config.unwrap(), expected);
        assert!(over(&["kept.below=1"]).unwrap_err().to_string().contains("no map"));
    }
}
