//! What installing a module would change, for people and for programs.

mod masking;
mod objects;
mod parents;

use objects::Edit;
use parents::Parents;
use rehook_api::Plugin;
use rehook_controller::rehearsal::Finding;
use rehook_core::{object::ObjectId, schema::crd, text::one_line};
use rehook_install::{
    Installation,
    plan::{Action, Plan, StaticManifest},
};
use serde_json::{Value, json};

use crate::installation::review;

pub struct Difference {
    plugin: String,
    /// The digest of the serving module.
    from: Option<String>,
    to: String,
    added_rights: Vec<String>,
    removed_rights: Vec<String>,
    warnings: Vec<String>,
    crds: crd::Changes,
    manifests: Vec<Edit>,
    parents: Parents,
}

impl Difference {
    pub fn new(new: &Installation, live: Option<&Plugin>, plan: &Plan) -> Self {
        let (held, wanted) = (live.map(|live| live.spec.all_grants()).unwrap_or_default(), new.spec.all_grants());
        let edit = |StaticManifest { manifest, action, .. }: &StaticManifest| match action {
            Action::Create => Edit::of_object(ObjectId::of(manifest), None, Some(manifest.clone())),
            Action::Update { live, after } => {
                Edit::of_object(ObjectId::of(live), Some(live.clone()), Some(after.clone()))
            }
            Action::Leave { .. } => None,
        };
        let deleted = plan.delete.iter().filter(|dropped| dropped.bound_by.is_none()).map(|dropped| &dropped.live);
        let deletions = deleted.filter_map(|live| Edit::of_object(ObjectId::of(live), Some(live.clone()), None));
        let mut crds = crd::Changes::default();
        for StaticManifest { crd_changes, .. } in &plan.static_manifests {
            crds.additive.extend(crd_changes.additive.iter().cloned());
            crds.destructive.extend(crd_changes.destructive.iter().cloned());
        }
        Self {
            plugin: new.name.clone(),
            from: live.and_then(|live| live.status.as_ref()?.active_digest.clone()),
            to: new.spec.module.digest.clone(),
            added_rights: review::in_words(&wanted.beyond(&held)),
            removed_rights: review::in_words(&held.beyond(&wanted)),
            warnings: review::warnings(&wanted.beyond(&held)),
            crds,
            manifests: plan.static_manifests.iter().filter_map(edit).chain(deletions).collect(),
            parents: Parents::default(),
        }
    }

    pub fn add_parents(&mut self, findings: Vec<Finding>) {
        findings.into_iter().for_each(|finding| self.parents.add(finding));
    }

    /// Another digest alone is none: a module that behaves alike changes nothing.
    pub fn exists(&self) -> bool {
        let are_rights_equal = self.added_rights.is_empty() && self.removed_rights.is_empty();
        self.from.is_none() || !are_rights_equal || !self.manifests.is_empty() || self.parents.differ()
    }

    /// Whether it adds a right, changes a static manifest or deletes a child.
    pub fn needs_consent(&self) -> bool {
        !self.added_rights.is_empty() || !self.manifests.is_empty() || self.parents.counts()["destructive"] != 0
    }

    pub fn to_text(&self) -> String {
        let mut lines = vec![match &self.from {
            Some(from) if *from == self.to => format!("Plugin {}: the module stays {from}", self.plugin),
            Some(from) => format!("Plugin {}: from {from} to {}", self.plugin, self.to),
            None => {
                format!("Plugin {} is not installed, or does not serve yet; install would add {}", self.plugin, self.to)
            }
        }];
        let marked = |mark: &str, entries: &[String]| {
            entries.iter().map(|entry| format!("{mark} {}", one_line(entry))).collect()
        };
        for (title, parts) in [
            (
                "Rights",
                [marked("+", &self.added_rights), marked("-", &self.removed_rights), self.warnings.clone()].concat(),
            ),
            ("CRDs", [marked("+", &self.crds.additive), marked("! destructive:", &self.crds.destructive)].concat()),
            ("Static manifests", self.manifests.iter().map(Edit::unified).collect()),
        ] {
            if !parts.is_empty() {
                lines.push(format!("\n== {title}"));
                lines.extend(parts);
            }
        }
        if self.from.is_some() {
            lines.extend(self.parents.lines());
        }
        if !self.exists() {
            lines.push("No differences".into());
        }
        lines.join("\n")
    }

    pub fn to_json(&self) -> Value {
        json!({
            "plugin": self.plugin,
            "from": self.from,
            "to": self.to,
            "differs": self.exists(),
            "rights": {"added": self.added_rights, "removed": self.removed_rights},
            "crds": {"additive": self.crds.additive, "destructive": self.crds.destructive},
            "manifests": self.manifests.iter().map(Edit::to_json).collect::<Value>(),
            "parents": self.parents.counts(),
            "groups": self.parents.groups(),
        })
    }
}
