//! Applies what `rehook manifest` prints, and prunes as a GitOps tool does.

use serde_json::Value;

use crate::{Object, Run, Test, documents, modules};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prune {
    Nothing,
    /// As Flux, Argo CD and Helm do.
    Unmarked,
    /// As `kubectl apply --prune` does, which knows no never-prune mark.
    Everything,
}

pub struct GitOps<'a> {
    test: &'a Test,
    prune: Prune,
    applied: Vec<Value>,
}

impl Test {
    pub fn gitops(&self, prune: Prune) -> GitOps<'_> {
        GitOps { test: self, prune, applied: Vec::new() }
    }
}

impl GitOps<'_> {
    /// Commits the `scripted` guest with this config.
    #[track_caller]
    pub fn commit(&mut self, config: Value, flags: &[&str]) {
        self.commit_module(&modules::path("scripted"), config, flags);
    }

    #[track_caller]
    pub fn commit_module(&mut self, module: &str, config: Value, flags: &[&str]) {
        let file = self.test.manifest(module).args(self.test.scripted_flags(config)).args(flags).ok();
        Run::kubectl(["apply", "--server-side", "-f", "-"]).stdin(&file).ok();
        let before = std::mem::replace(&mut self.applied, documents(&file));
        let paths: Vec<String> = self.applied.iter().map(|object| Object::of(object, "").path()).collect();
        for old in &before {
            let is_marked = old["metadata"]["annotations"]["helm.sh/resource-policy"] == "keep";
            let goes = self.prune == Prune::Everything || (self.prune == Prune::Unmarked && !is_marked);
            let old = Object::of(old, "");
            if goes && !paths.contains(&old.path()) && old.exists() {
                old.delete();
            }
        }
    }
}
