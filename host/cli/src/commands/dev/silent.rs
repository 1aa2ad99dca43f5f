//! Hooks whose log goes nowhere. The calls that make a diff would repeat each line, also those of the old module.

use std::sync::Arc;

use rehook_core::{
    Problem,
    policy::{description::Description, limits::Limits},
};
use rehook_engine::{
    capability::Reader,
    hooks::{Call, Hook, Hooks, Input},
};
use tracing::subscriber::{NoSubscriber, with_default};

struct Silent(Arc<dyn Hooks>);

pub fn silence(hooks: Arc<dyn Hooks>) -> Arc<dyn Hooks> {
    Arc::new(Silent(hooks))
}

impl Hooks for Silent {
    fn contract_version(&self) -> &str {
        self.0.contract_version()
    }

    fn exports(&self, hook: Hook) -> bool {
        self.0.exports(hook)
    }

    fn describe(&self, config: &str, limits: &Limits) -> Result<Description, Problem> {
        unlogged(|| self.0.describe(config, limits))
    }

    fn call(&self, hook: Hook, input: Arc<Input>, reader: Arc<Reader>, limits: &Limits) -> Call {
        unlogged(|| self.0.call(hook, input, reader, limits))
    }
}

fn unlogged<T>(call: impl FnOnce() -> T) -> T {
    with_default(NoSubscriber::new(), call)
}
