//! `rehook:plugin/krm`.

use std::sync::Arc;

use rehook_sandbox::{Answer, State, abi::krm as abi};
use wasmtime::{Result, component::Linker};

use super::{RunFunction, output::FunctionOutput};
use crate::binding::{HasImports, Imports};

pub fn link(linker: &mut Linker<State>) -> Result<()> {
    abi::add_to_linker::<_, HasImports>(linker, |state| Imports(state))
}

impl abi::Host for Imports<'_> {
    fn run_function(&mut self, image: String, resource_list: String) -> Answer<abi::FunctionOutput> {
        let (image, resource_list) = self.0.accept((image, resource_list))?;
        let output = self.0.read(&RunFunction { image, resource_list })?.map(Arc::unwrap_or_clone);
        Ok(output.map(|FunctionOutput { resource_list, log }| abi::FunctionOutput { resource_list, log }))
    }
}
