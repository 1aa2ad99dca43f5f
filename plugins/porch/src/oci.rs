//! A Repository in an OCI registry. Each image below its path is a package or a function, and each tag a revision of it.

use std::{collections::BTreeMap, io::Read, time::Duration};

use flate2::read::GzDecoder;
use rehook_sdk::{Artifact, prelude::*};

use crate::{
    api::{FUNCTION, FunctionSpec, Lifecycle, Named, OciRepository, Repository, derived_name, served},
    content::{Content, MAX_MIB, too_large},
    listing::{self, View},
    note::Note,
    plugin::Config,
    record::Record,
    store::{Entry, Place, version},
};

pub struct Registry<'a> {
    seen: &'a Observed<'a>,
    repository: &'a Repository,
    spec: &'a OciRepository,
    poll: Duration,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    annotations: BTreeMap<String, String>,
    layers: Vec<Layer>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Layer {
    digest: String,
    media_type: String,
}

impl<'a> Registry<'a> {
    pub fn of(seen: &'a Observed<'a>, repository: &'a Repository) -> Result<Option<Self>> {
        let poll = Duration::from_secs(seen.config::<Config>()?.registry_poll_seconds.into());
        Ok(repository.spec.oci.as_ref().map(|spec| Self { seen, repository, spec, poll }))
    }

    /// `rest` follows the Repository's path.
    fn address(&self, rest: &str) -> String {
        format!("{}{rest}", self.spec.registry.trim_end_matches('/'))
    }

    fn artifact(&self, rest: &str) -> Artifact {
        let artifact = self.seen.artifact(&self.address(rest));
        if let Some(secret) = self.spec.secret_ref.as_ref().and_then(Named::get) {
            artifact.log_in_with(None, secret);
        }
        artifact
    }

    pub fn names(&self) -> Result<Vec<String>> {
        Ok(self.artifact("").refresh_every(self.poll).repositories()?)
    }

    pub fn index(&self, call: &mut ApiCall) -> Result {
        self.names()?.iter().for_each(|name| call.add_part(name, name));
        Ok(())
    }

    pub fn list_part(&self, call: &mut ApiCall) -> Result {
        let (name, mut entries): (String, _) = (call.part()?, Vec::new());
        let tags = self.artifact(&format!("/{name}")).refresh_every(self.poll).tags()?;
        // Signatures and attestations are kept under tags of this form.
        for tag in tags.into_iter().filter(|tag| !tag.starts_with("sha256-")) {
            let digest = self.artifact(&format!("/{name}:{tag}")).refresh_every(self.poll).digest()?;
            let Manifest { annotations, .. } = self.artifact(&format!("/{name}@{digest}")).manifest()?;
            if self.repository.spec.content == "Function" {
                call.show(self.function(&name, &tag, &annotations));
            } else {
                entries.push(entry(tag, digest, &annotations));
            }
        }
        let latest =
            entries.iter().filter_map(|it| it.revision.as_deref()).filter_map(|it| Some((version(it)?, it))).max();
        let (Self { repository, .. }, latest) = (self, latest.map(|(_, revision)| revision));
        for entry in &entries {
            let record = Record::find(self.seen, repository, derived_name(repository, &[&name, &entry.workspace]))?;
            let view = View { repository, path: &name, entry, record: &record, kptfile: None, latest };
            call.show(view.revision());
            call.show(view.resources(&Record::of_resources(self.seen, record.name())?));
        }
        if !entries.is_empty() {
            call.show(listing::package(repository, &name, latest));
        }
        Ok(())
    }

    fn function(&self, name: &str, tag: &str, annotations: &BTreeMap<String, String>) -> Value {
        let text = |key: &str| annotations.get(&format!("dev.kpt.fn.meta.{key}")).cloned().unwrap_or_default();
        let list = |key: &str| {
            text(key).split(',').map(str::trim).filter(|it| !it.is_empty()).map(String::from).collect::<Vec<_>>()
        };
        let required = Some(list("fnconfig.configmap.requiredfields")).filter(|fields| !fields.is_empty());
        let spec = FunctionSpec {
            image: self.address(&format!("/{name}:{tag}")),
            repository_ref: Named { name: self.repository.name().into() },
            function_types: list("types"),
            function_configs: Vec::from_iter(
                required.map(|it| json!({ "apiVersion": "v1", "kind": "ConfigMap", "requiredFields": it })),
            ),
            keywords: list("keywords"),
            description: text("description"),
            documentation_url: text("documentationurl"),
        };
        let name = format!("{}:{}:{tag}", self.repository.name(), name.replace('/', ":"));
        served(FUNCTION, json!({ "name": name }), spec, json!({}))
    }

    /// The files of the image's layers, one over the other.
    pub fn content(&self, name: &str, digest: &str) -> Result<Content> {
        let (image, mut content, mut room) =
            (self.artifact(&format!("/{name}@{digest}")), Content::default(), MAX_MIB << 20);
        let invalid = |error: std::io::Error| {
            Failure::permanent("InvalidArtifact", format!("a layer is no tar archive: {error}"))
        };
        for Layer { digest, media_type } in image.manifest::<Manifest>()?.layers {
            let bytes = image.layer(&digest)?;
            let reader: Box<dyn Read> =
                if media_type.ends_with("gzip") { Box::new(GzDecoder::new(&*bytes)) } else { Box::new(&*bytes) };
            for file in tar::Archive::new(reader).entries().map_err(invalid)? {
                let mut file = file.map_err(invalid)?;
                room = room.checked_sub(usize::try_from(file.size()).unwrap_or(usize::MAX)).ok_or_else(too_large)?;
                let path =
                    String::from_utf8_lossy(&file.path_bytes()).trim_start_matches("./").trim_matches('/').to_owned();
                let (directory, last) = path.split_at(path.rfind('/').map_or(0, |at| at + 1));
                if let Some(removed) = last.strip_prefix(".wh.") {
                    content.remove(&format!("{directory}{removed}"));
                } else if !file.header().entry_type().is_dir() {
                    let mut bytes = Vec::new();
                    file.read_to_end(&mut bytes).map_err(invalid)?;
                    content.insert(path, bytes, file.header().entry_type().is_file());
                }
            }
        }
        Ok(content)
    }
}

/// An image that does not say otherwise is published, under its tag.
fn entry(tag: String, digest: String, annotations: &BTreeMap<String, String>) -> Entry {
    let lifecycle = annotations
        .get("kpt.dev/lifecycle")
        .and_then(|it| serde_json::from_value(json!(it)).ok())
        .unwrap_or(Lifecycle::Published);
    let is_published = matches!(lifecycle, Lifecycle::Published | Lifecycle::DeletionProposed);
    let revision = is_published.then(|| annotations.get("kpt.dev/revision").unwrap_or(&tag).clone());
    Entry {
        workspace: tag,
        lifecycle,
        revision,
        head: None,
        place: Place { id: digest, path: String::new() },
        note: Note::default(),
    }
}
