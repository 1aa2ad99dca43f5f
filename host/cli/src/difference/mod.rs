//! What installing a module would change, for people and for programs.

mod masking;
mod objects;
mod parents;
mod pass;

use std::collections::BTreeSet;

use objects::Edit;
use parents::Parents;
pub use pass::Pass;
use rehook_api::{Plugin, PluginStatus};
use rehook_controller::rehearsal::{Finding, Impact, StoredFindings};
use rehook_core::{object::ObjectId, schema::crd, text::one_line};
use rehook_engine::changeset::{Loss, token};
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
    /// What its webhooks would do to stored objects.
    objections: Vec<String>,
    unconvertible: Vec<String>,
    /// The served objects that would be new or different.
    served: Vec<String>,
    parents: Parents,
    /// The new selection in words, if it is another.
    selection: Option<String>,
    /// The number of the rollout that brought the serving module.
    serving: u32,
    /// The ids of the losses that need an approval.
    losses: BTreeSet<String>,
}

pub struct Rehearsed {
    pub findings: Vec<Finding>,
    /// The changes to CRDs that would hold the rollout.
    pub crd_losses: Vec<String>,
    pub stored: StoredFindings,
}

impl Difference {
    pub fn new(new: &Installation, live: Option<&Plugin>, plan: &Plan) -> Self {
        let (held, wanted) = (live.map(review::serving_grants).unwrap_or_default(), new.spec.all_grants());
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
            objections: Vec::new(),
            unconvertible: Vec::new(),
            served: Vec::new(),
            parents: Parents::default(),
            selection: live.filter(|it| it.spec.parents != new.spec.parents).map(|_| new.spec.parents.in_words()),
            serving: live.and_then(|live| live.status.as_ref()).map_or(0, PluginStatus::serving_rollout),
            losses: BTreeSet::new(),
        }
    }

    pub fn add(&mut self, Rehearsed { findings, crd_losses, stored }: Rehearsed) {
        (self.unconvertible, self.served) = (stored.unconvertible, stored.changes);
        for (loss, line) in stored.objections {
            self.losses.insert(loss.id);
            self.objections.push(line);
        }
        for change in crd_losses {
            // One that the cluster's CRD has had already is still new to the serving module.
            if !self.crds.destructive.contains(&change) {
                self.crds.destructive.push(change.clone());
            }
            self.losses.insert(Loss::of_crd(change).id);
        }
        for finding in findings {
            if let Impact::Destructive(lost) = &finding.impact {
                self.losses.extend(lost.iter().map(|loss| loss.id.clone()));
            }
            self.parents.add(finding);
        }
    }

    /// Approves exactly the losses that are shown.
    fn token(&self) -> Option<String> {
        (!self.losses.is_empty()).then(|| token(self.serving, self.losses.iter().map(String::as_str)))
    }

    /// Another digest alone is none: a module that behaves alike changes nothing.
    pub fn exists(&self) -> bool {
        let are_rights_equal = self.added_rights.is_empty() && self.removed_rights.is_empty();
        self.from.is_none()
            || self.selection.is_some()
            || !are_rights_equal
            || !self.manifests.is_empty()
            || self.parents.differ()
            || !self.unconvertible.is_empty()
            || !self.served.is_empty()
            || !self.losses.is_empty()
    }

    /// Whether it adds a right, changes a static manifest or loses something.
    pub fn needs_consent(&self) -> bool {
        !self.added_rights.is_empty() || !self.manifests.is_empty() || !self.losses.is_empty()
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
            (
                "Stored objects",
                [marked("! cannot be converted:", &self.unconvertible), marked("!", &self.objections)].concat(),
            ),
            ("Served objects", marked("~", &self.served)),
        ] {
            if !parts.is_empty() {
                lines.push(format!("\n== {title}"));
                lines.extend(parts);
            }
        }
        if self.from.is_some() || self.parents.differ() {
            lines.extend(self.parents.lines());
        }
        lines.extend(self.selection.iter().map(|selection| {
            format!("It would serve the parents {selection}. Those that this adds are not shown; the host holds their losses")
        }));
        if let Some(token) = self.token() {
            lines.push(format!("To approve these losses, give `--approve {token}` to `install` or `manifest`"));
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
            "objects": {"affected": self.objections, "unconvertible": self.unconvertible, "served": self.served},
            "parents": self.parents.counts(),
            "approve": self.token(),
            "groups": self.parents.groups(),
        })
    }
}
