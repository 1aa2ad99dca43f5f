//! `rehook:plugin/krm`

use super::{State, reads::Answer};
use crate::abi::krm;

impl krm::Host for State {
    fn run_function(&mut self, image: String, resource_list: String) -> Answer<krm::FunctionOutput> {
        let (image, resource_list) = self.budget.accept((image, resource_list))?;
        self.ask(|reader| {
            let output = reader.run_function(&image, &resource_list)?;
            Ok(krm::FunctionOutput { resource_list: output.resource_list.clone(), log: output.log.clone() })
        })
    }
}
