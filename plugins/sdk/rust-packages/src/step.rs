//! What the three hooks of a package kind hand back.

use rehook_sdk::{ChildOptions, prelude::*};

/// The children of one step in an active revision's life. The life cycle sets their stage.
pub struct Step {
    /// Absent for a revision that no package owns.
    package: Option<ObjectRef>,
    pub(crate) children: Vec<(Value, ChildOptions)>,
    pub(crate) webhook_server: Option<WebhookServer>,
}

pub(crate) struct WebhookServer {
    pub service: String,
    pub port: u16,
    pub secret: String,
}

impl Step {
    pub(crate) fn new(package: Option<ObjectRef>) -> Self {
        Self { package, children: Vec::new(), webhook_server: None }
    }

    /// A child of this revision alone. If its kind is namespaced, it must name its namespace.
    pub fn apply(&mut self, manifest: Value) -> &mut ChildOptions {
        &mut self.children.push_mut((manifest, ChildOptions::default())).1
    }

    /// A child that passes from each revision to the next without being deleted, and goes with the package.
    pub fn inherit(&mut self, manifest: Value) -> &mut ChildOptions {
        let package = self.package.clone();
        let options = self.apply(manifest).adopt().set_disposal(Disposal::Delete);
        options.also_owned_by.extend(package);
        options
    }

    /// In `pre`: points the package's webhooks at this Service, trusting `tls.crt` of this child Secret.
    /// Both are in the runtime namespace.
    pub fn serve_webhooks(&mut self, service: &str, port: u16, secret: &str) {
        self.webhook_server = Some(WebhookServer { service: service.into(), port, secret: secret.into() });
    }
}

/// The children of an inactive revision.
pub struct Retirement {
    pub(crate) staying: Vec<ObjectRef>,
}

impl Retirement {
    /// Deletes the children that `goes` picks.
    pub fn remove(&mut self, goes: impl Fn(&ObjectRef) -> bool) {
        self.staying.retain(|child| !goes(child));
    }
}
