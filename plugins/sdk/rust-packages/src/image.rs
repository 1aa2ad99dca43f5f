//! Finds `package.yaml` in a package's image.

use std::{collections::BTreeMap, time::Duration};

use rehook_sdk::{Artifact, prelude::*};

use crate::{
    PullPolicy, Settings,
    api::Options,
    reference::{qualified, split},
};

const FILE: &str = "package.yaml";
const LAYER_ANNOTATION: &str = "io.crossplane.xpkg";
const MAX_LAYERS: usize = 256;

pub struct Image<'a> {
    pub seen: &'a Observed<'a>,
    pub settings: &'a Settings,
    pub options: &'a Options,
    /// As the package names it.
    pub source: &'a str,
}

#[derive(Deserialize)]
struct Manifest {
    layers: Vec<Layer>,
}

#[derive(Deserialize)]
struct Layer {
    digest: String,
    annotations: Option<BTreeMap<String, String>>,
}

impl Image<'_> {
    pub fn resolve(&self) -> Result<String, Problem> {
        let artifact = self.open(&qualified(self.source, &self.settings.default_registry));
        if self.options.package_pull_policy == PullPolicy::Always {
            artifact.refresh_every(Duration::from_mins(1));
        }
        artifact.digest()
    }

    /// Reads by digest, which the host answers from its cache while the registry is down.
    pub fn package_yaml(&self, digest: &str) -> Result<Vec<u8>, Problem> {
        let reference = qualified(self.source, &self.settings.default_registry);
        let artifact = self.open(&format!("{}@{digest}", split(&reference).0));
        let Manifest { layers } = artifact.manifest()?;
        if layers.len() > MAX_LAYERS {
            return Err(self.invalid(format!("it has {} layers, and may have {MAX_LAYERS}", layers.len())));
        }
        let is_base = |layer: &&Layer| {
            layer.annotations.as_ref().and_then(|all| all.get(LAYER_ANNOTATION)).is_some_and(|role| role == "base")
        };
        let file = match layers.iter().filter(is_base).collect::<Vec<_>>()[..] {
            [] => artifact.file(FILE)?,
            [base] => artifact.file_in_layer(&base.digest, FILE)?,
            ref bases => return Err(self.invalid(format!("it has {} base layers, and may have one", bases.len()))),
        };
        file.ok_or_else(|| self.invalid(format!("it has no {FILE}")))
    }

    pub fn invalid(&self, cause: String) -> Problem {
        Problem::new("InvalidPackage", format!("{} is invalid: {cause}; rebuild it, or name another", self.source))
    }

    pub fn open(&self, reference: &str) -> Artifact {
        let artifact = self.seen.artifact(reference);
        for secret in self.settings.pull_secrets_for(self.options) {
            artifact.log_in_with(Some(&self.settings.namespace), secret);
        }
        if self.options.package_pull_policy == PullPolicy::Never {
            artifact.cached_only();
        }
        artifact
    }
}
