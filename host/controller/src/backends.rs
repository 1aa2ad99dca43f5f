//! What the controller is given to run modules with. The CLI joins the parts.

use std::sync::Arc;

use rehook_engine::{capability::Capability, hooks::Compiler, module::ModuleSource};

#[derive(Clone)]
pub struct Backends {
    pub compiler: Arc<dyn Compiler>,
    pub modules: Arc<dyn ModuleSource>,
    pub capabilities: Vec<Arc<dyn Capability>>,
}
