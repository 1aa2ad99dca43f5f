//! `rehook:plugin/cluster`.

use rehook_engine::capability::{FindKind, KindInfo};
use rehook_sandbox::{
    Answer, State,
    abi::{cluster as abi, types},
};
use wasmtime::{Result, component::Linker};

use super::{Get, List, dry_run::DryRun};
use crate::binding::{HasImports, Imports};

pub fn link(linker: &mut Linker<State>) -> Result<()> {
    abi::add_to_linker::<_, HasImports>(linker, |state| Imports(state))
}

impl abi::Host for Imports<'_> {
    fn get_object(&mut self, target: types::ObjectRef) -> Answer<Option<String>> {
        let get = Get(self.0.accept(target)?.into());
        let is_secret = get.0.api_version == "v1" && get.0.kind == "Secret";
        Ok(self.0.read(&get)?.map(|found| found.map(|object| self.0.hand_over(object.0, is_secret))))
    }

    fn list_objects(
        &mut self,
        api_version: String,
        kind: String,
        namespace: Option<String>,
        selector: String,
    ) -> Answer<Vec<String>> {
        let ((api_version, kind), (namespace, selector)) =
            self.0.accept(((api_version, kind), (namespace, selector)))?;
        let is_secret = api_version == "v1" && kind == "Secret";
        let found = self.0.read(&List { api_version, kind, namespace, selector })?;
        Ok(found.map(|objects| objects.into_iter().map(|object| self.0.hand_over(object.0, is_secret)).collect()))
    }

    fn dry_run(&mut self, manifests: Vec<String>) -> Answer<()> {
        let manifests = self.0.accept(manifests)?;
        self.0.read(&DryRun(manifests))
    }

    fn find_kind(&mut self, api_version: String, kind: String) -> Answer<Option<abi::ServedKind>> {
        let (api_version, kind) = self.0.accept((api_version, kind))?;
        let found = self.0.read(&FindKind { api_version: &api_version, kind: &kind })?;
        Ok(found.map(|kind| kind.map(|KindInfo { plural, namespaced }| abi::ServedKind { plural, namespaced })))
    }
}
