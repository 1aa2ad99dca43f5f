//! `rehook:plugin/oci`.

use rehook_core::{Problem, reason};
use rehook_sandbox::{Answer, State, abi::oci as abi};
use wasmtime::{
    Result,
    component::{Linker, Resource},
};

use super::{ArtifactPart, ArtifactQuery};
use crate::binding::{HasImports, Imports};

type This = Resource<abi::Artifact>;

pub fn link(linker: &mut Linker<State>) -> Result<()> {
    abi::add_to_linker::<_, HasImports>(linker, |state| Imports(state))
}

impl Imports<'_> {
    fn artifact(&mut self, this: &This) -> Result<&mut ArtifactQuery> {
        self.0.handle(this)
    }

    fn read_part(&mut self, this: &This, part: ArtifactPart) -> Answer<Option<Vec<u8>>> {
        let mut query = ArtifactQuery { part, ..self.artifact(this)?.clone() };
        (query.reference, query.pull_secrets) = self.0.accept((query.reference, query.pull_secrets))?;
        Ok(self.0.read(&query)?.map(|found| found.map(|bytes| bytes.0.to_vec())))
    }

    fn read_bytes(&mut self, this: &This, part: ArtifactPart) -> Answer<Vec<u8>> {
        let absent = || Problem::new(reason::NOT_FOUND, "the artifact has no such part").into();
        Ok(self.read_part(this, part)?.and_then(|bytes| bytes.ok_or_else(absent)))
    }

    fn read_names(&mut self, this: &This, part: ArtifactPart) -> Answer<Vec<String>> {
        let not_names = |_| Problem::new(reason::INVALID_ARTIFACT, "the answer is no JSON list of names").into();
        Ok(self.read_bytes(this, part)?.and_then(|bytes| serde_json::from_slice(&bytes).map_err(not_names)))
    }

    fn read_text(&mut self, this: &This, part: ArtifactPart) -> Answer<String> {
        let not_text = |_| Problem::new(reason::INVALID_ARTIFACT, "the registry's answer is not UTF-8").into();
        Ok(self.read_bytes(this, part)?.and_then(|bytes| String::from_utf8(bytes).map_err(not_text)))
    }
}

impl abi::Host for Imports<'_> {}

impl abi::HostArtifact for Imports<'_> {
    fn new(&mut self, reference: String) -> Result<This> {
        let query = ArtifactQuery { reference: self.0.accept(reference)?, ..ArtifactQuery::default() };
        self.0.new_handle(query)
    }

    fn log_in_with(&mut self, this: This, namespace: Option<String>, secret: String) -> Result<()> {
        let login = self.0.accept((namespace, secret))?;
        self.artifact(&this).map(|query| query.pull_secrets.push(login))
    }

    fn refresh_every(&mut self, this: This, seconds: u32) -> Result<()> {
        self.artifact(&this).map(|query| query.refresh_seconds = Some(seconds))
    }

    fn cached_only(&mut self, this: This) -> Result<()> {
        self.artifact(&this).map(|query| query.cached_only = true)
    }

    fn digest(&mut self, this: This) -> Answer<String> {
        self.read_text(&this, ArtifactPart::Digest)
    }

    fn manifest(&mut self, this: This) -> Answer<String> {
        self.read_text(&this, ArtifactPart::Manifest)
    }

    fn layer(&mut self, this: This, layer_digest: String) -> Answer<Vec<u8>> {
        let part = ArtifactPart::Layer(self.0.accept(layer_digest)?);
        self.read_bytes(&this, part)
    }

    fn file(&mut self, this: This, layer_digest: Option<String>, path: String) -> Answer<Option<Vec<u8>>> {
        let (layer, path) = self.0.accept((layer_digest, path))?;
        self.read_part(&this, ArtifactPart::File { layer, path })
    }

    fn tags(&mut self, this: This) -> Answer<Vec<String>> {
        self.read_names(&this, ArtifactPart::Tags)
    }

    fn repositories(&mut self, this: This) -> Answer<Vec<String>> {
        self.read_names(&this, ArtifactPart::Repositories)
    }

    fn drop(&mut self, this: This) -> Result<()> {
        self.0.drop_handle::<ArtifactQuery, _>(this)
    }
}
