//! `rehook:plugin/git`.

use rehook_core::git::Repository;
use wasmtime::{Result, component::Resource};

use super::{State, reads::Answer};
use crate::abi::git;

type This = Resource<Repository>;

impl git::Host for State {}

impl git::HostRepository for State {
    fn new(&mut self, url: String) -> Result<This> {
        Ok(self.handles.push(Repository { url: self.budget.accept(url)?, secret: None, refresh_seconds: None })?)
    }

    fn log_in_with(&mut self, this: This, secret: String) -> Result<()> {
        self.handles.get_mut(&this)?.secret = Some(self.budget.accept(secret)?);
        Ok(())
    }

    fn refresh_every(&mut self, this: This, seconds: u32) -> Result<()> {
        self.handles.get_mut(&this)?.refresh_seconds = Some(seconds);
        Ok(())
    }

    fn resolve(&mut self, this: This, reference: String) -> Answer<String> {
        let (reference, repository) = (self.budget.accept(reference)?, self.handles.get(&this)?);
        self.ask(|reader| reader.git_resolve(repository, &reference))
    }

    fn drop(&mut self, this: This) -> Result<()> {
        self.release(this)
    }
}
