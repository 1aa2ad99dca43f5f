//! Checks the values that a child asks the host to generate or compose.

use std::{collections::HashSet, net::IpAddr};

use super::{Action, Wanted};
use crate::{
    object::labels,
    policy::grants::{Grants, Scope},
    result::{desired::Generator, pieces::values_in},
};

pub fn check(child: &Wanted, grants: &Grants) -> Result<(), String> {
    const CENTURY: u64 = 100 * 366 * 86_400;
    let generators = &child.options.generate;
    let manifest = match &child.action {
        _ if generators.is_empty() && child.options.compose.is_empty() => return Ok(()),
        Action::Apply(manifest) if child.id.is_secret() => manifest,
        _ => return Err("values can be generated or composed only for a Secret that is applied".into()),
    };
    let mut taken: HashSet<&str> = manifest["data"].as_object().into_iter().flatten().map(|(key, _)| &**key).collect();
    for generator in generators {
        match generator {
            Generator::Password { length, .. } if !(1..=4096).contains(length) => {
                return Err(format!("a password cannot have {length} characters; ask for 1 to 4096"));
            }
            Generator::Certificate(request) if !(10..=CENTURY).contains(&request.valid_seconds) => {
                return Err("a certificate must be valid for between 10 seconds and 100 years".into());
            }
            Generator::Certificate(request) => {
                let is_host = |name: &&String| {
                    name.parse::<IpAddr>().is_ok() || labels::is_dns_name(name.strip_prefix("*.").unwrap_or(name))
                };
                if let Some(name) = request.dns_names.iter().find(|name| !is_host(name)) {
                    return Err(format!("{name:?} is neither a DNS name in lower case nor an IP address"));
                }
            }
            Generator::Password { .. } | Generator::KeyPair { .. } => {}
        }
        if let Some(key) = generator.keys().into_iter().find(|key| !taken.insert(key)) {
            return Err(format!("data[{key:?}] is given or generated twice"));
        }
    }
    let reveals = |name: &str| grants.reveals(&Scope::new(&child.id.namespace, name));
    for (key, pieces) in &child.options.compose {
        if !taken.insert(key) {
            return Err(format!("data[{key:?}] is given, generated or composed twice"));
        }
        if let Some(hidden) = values_in(pieces).find(|value| reveals(&child.id.name) && !reveals(&value.secret)) {
            return Err(format!(
                "the hook sees its data, so it cannot be composed from {}, whose data is hidden",
                hidden.secret
            ));
        }
    }
    Ok(())
}
