use std::{
    collections::BTreeSet,
    path::{self, PathBuf},
};

use anyhow::{Context, Result, bail};

use super::chapters;

#[derive(Debug, PartialEq)]
pub struct Options {
    pub dist: Option<PathBuf>,
    pub existing: Option<Existing>,
    pub keep: bool,
    pub steps: BTreeSet<&'static str>,
}

/// A cluster that the user names, and a registry that its nodes can pull from.
#[derive(Debug, PartialEq)]
pub struct Existing {
    pub context: String,
    pub registry: String,
}

impl Options {
    pub fn parse(arguments: &[&str]) -> Result<Self> {
        let (mut dist, mut context, mut registry, mut only, mut keep) = (None, None, None, None, false);
        let mut words = arguments.iter().copied();
        while let Some(flag) = words.next() {
            let slot = match flag {
                "--dist" => &mut dist,
                "--context" => &mut context,
                "--registry" => &mut registry,
                "--only" => &mut only,
                "--keep" => {
                    keep = true;
                    continue;
                }
                _ => bail!("`{flag}` is not a flag of e2e; see `cargo xtask help`"),
            };
            // To kubectl, an empty context is the current one.
            let value = words.next().filter(|value| !value.is_empty() && !value.starts_with("--"));
            *slot = Some(value.with_context(|| format!("{flag} needs a value"))?);
        }
        let existing = match (context, registry) {
            (None, None) => None,
            (Some(context), Some(registry)) => {
                Some(Existing { context: context.into(), registry: registry.trim_end_matches('/').into() })
            }
            _ => bail!("--context and --registry go together, as that cluster must pull the images from somewhere"),
        };
        Ok(Self { dist: dist.map(path::absolute).transpose()?, existing, keep, steps: chapters::choose(only)? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_brings_those_that_it_goes_on_from() {
        let steps = Options::parse(&["--only", "canary,postgres"]).unwrap().steps;
        assert_eq!(steps, ["install", "service", "canary", "postgres"].into());
        assert!(Options::parse(&[]).unwrap().steps.is_superset(&steps));
        assert!(Options::parse(&["--only", "canary,"]).is_err());
    }

    #[test]
    fn an_existing_cluster_is_used_only_if_it_is_named_with_a_registry() {
        assert!(matches!(Options::parse(&[]).unwrap(), Options { dist: None, existing: None, keep: false, .. }));
        let named = Options::parse(&["--context", "a", "--keep", "--registry", "r.example/b/"]).unwrap();
        assert_eq!(named.existing, Some(Existing { context: "a".into(), registry: "r.example/b".into() }));
        assert!(named.keep);
        for wrong in [
            &["--context", "a"][..],
            &["--registry", "r.example"],
            &["--context", "", "--registry", "r.example"],
            &["--dist", "--keep"],
            &["--kept"],
        ] {
            assert!(Options::parse(wrong).is_err(), "{wrong:?}");
        }
    }
}
