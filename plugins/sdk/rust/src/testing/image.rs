//! OCI artifacts for a scenario.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    time::Duration,
};

use serde_json::{Value, json};

use super::{ArtifactRead, Reads};
use crate::{
    Problem,
    host::{Answer, HostArtifact},
};

/// The contents of an OCI artifact.
#[derive(Clone, Debug)]
#[must_use]
pub struct Image {
    digest: String,
    manifest: Option<Value>,
    layers: Vec<Layer>,
}

#[derive(Clone, Debug, Default)]
struct Layer {
    digest: String,
    bytes: Vec<u8>,
    files: BTreeMap<String, Vec<u8>>,
}

impl Image {
    /// An artifact with this digest and no layers.
    pub fn new(digest: impl Into<String>) -> Self {
        Self { digest: digest.into(), manifest: None, layers: Vec::new() }
    }

    /// Its manifest, in place of one that only lists the layers' digests.
    pub fn manifest(self, manifest: Value) -> Self {
        Self { manifest: Some(manifest), ..self }
    }

    /// The stored bytes of a layer. Layers stack in the order in which they are first named.
    pub fn layer(mut self, digest: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.layer_mut(digest).bytes = bytes.into();
        self
    }

    /// A file in a layer.
    pub fn file(mut self, layer: &str, path: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        self.layer_mut(layer).files.insert(path.into(), bytes.into());
        self
    }

    fn layer_mut(&mut self, digest: &str) -> &mut Layer {
        match self.layers.iter().position(|layer| layer.digest == digest) {
            Some(index) => &mut self.layers[index],
            None => self.layers.push_mut(Layer { digest: digest.into(), ..Layer::default() }),
        }
    }

    fn find_layer(&self, digest: &str) -> Answer<&Layer> {
        let found = self.layers.iter().find(|layer| layer.digest == digest);
        found.ok_or_else(|| Problem::new("NotFound", format!("the image {} has no layer {digest}", self.digest)))
    }
}

pub(super) struct OpenImage {
    image: Answer<Image>,
    /// What follows the repository in each reference of the scenario that starts with it.
    neighbours: Vec<String>,
    reads: Rc<RefCell<Reads>>,
    index: usize,
}

impl OpenImage {
    pub fn new(images: &[(String, Answer<Image>)], reference: &str, reads: &Rc<RefCell<Reads>>) -> Self {
        let found = images.iter().find(|(known, image)| {
            let pinned = reference.split_once('@').zip(image.as_ref().ok());
            known == reference
                || pinned.is_some_and(|((name, digest), image)| {
                    digest == image.digest && repository(name) == repository(known)
                })
        });
        let missing = || Err(Problem::new("NotFound", format!("the scenario has no artifact {reference}")));
        let image = found.map_or_else(missing, |(_, image)| image.clone());
        let opened = &mut reads.borrow_mut().artifacts;
        opened.push(ArtifactRead { reference: reference.into(), ..ArtifactRead::default() });
        let neighbours = images.iter().filter_map(|(known, _)| known.strip_prefix(repository(reference)));
        Self {
            image,
            neighbours: neighbours.map(Into::into).collect(),
            reads: Rc::clone(reads),
            index: opened.len() - 1,
        }
    }

    fn neighbours_after(&self, separator: char) -> Answer<Vec<String>> {
        let names = self.neighbours.iter().filter_map(|rest| rest.strip_prefix(separator));
        Ok(names.map(|name| repository(name).to_owned()).collect::<BTreeSet<_>>().into_iter().collect())
    }

    fn image(&self) -> Answer<&Image> {
        self.image.as_ref().map_err(Problem::clone)
    }

    fn note(&self, change: impl FnOnce(&mut ArtifactRead)) {
        change(&mut self.reads.borrow_mut().artifacts[self.index]);
    }
}

impl HostArtifact for OpenImage {
    fn log_in_with(&self, namespace: Option<&str>, secret: &str) {
        self.note(|read| read.logins.push((namespace.map(String::from), secret.into())));
    }

    fn refresh_every(&self, seconds: u32) {
        self.note(|read| read.refresh_every = Some(Duration::from_secs(seconds.into())));
    }

    fn cached_only(&self) {
        self.note(|read| read.cached_only = true);
    }

    fn digest(&self) -> Answer<String> {
        Ok(self.image()?.digest.clone())
    }

    fn manifest(&self) -> Answer<String> {
        let image = self.image()?;
        let layers: Value = image.layers.iter().map(|layer| json!({ "digest": layer.digest })).collect();
        Ok(image.manifest.as_ref().unwrap_or(&json!({ "schemaVersion": 2, "layers": layers })).to_string())
    }

    fn tags(&self) -> Answer<Vec<String>> {
        self.neighbours_after(':')
    }

    fn repositories(&self) -> Answer<Vec<String>> {
        self.neighbours_after('/')
    }

    fn layer(&self, digest: &str) -> Answer<Vec<u8>> {
        Ok(self.image()?.find_layer(digest)?.bytes.clone())
    }

    fn file(&self, layer: Option<&str>, path: &str) -> Answer<Option<Vec<u8>>> {
        let image = self.image()?;
        Ok(match layer {
            Some(digest) => image.find_layer(digest)?.files.get(path).cloned(),
            None => image.layers.iter().rev().find_map(|layer| layer.files.get(path)).cloned(),
        })
    }
}

fn repository(reference: &str) -> &str {
    let name = reference.split_once('@').map_or(reference, |(name, _)| name);
    name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(name, |(repository, _)| repository)
}
