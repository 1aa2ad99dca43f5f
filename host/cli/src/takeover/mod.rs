//! One parent's takeover as the operator sees it: what is taken, what changes, and how its old owner is kept from
//! deleting it.

mod helm;

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use rehook_controller::{
    Api,
    adopt::{Adopter, Finding, Parent},
    takeover::{self, Foreign, Plan},
};
use rehook_core::{
    names::KEEP_VALUES_ANNOTATION,
    object::{ApiKind, ObjectId, claim::Role, list_at, text_at},
    ownership::{
        adoption::has_restorer,
        takeover::{former_owners, shields},
    },
};
use serde_json::{Value, json};

use self::helm::{Release, ReleaseName};
use crate::{cluster::Cluster, difference::Pass};

pub struct Takeover<'a> {
    parent: &'a Parent,
    pub objects: Vec<Foreign>,
    /// The children that it has already, and that their maker would still prune.
    exposed: Vec<(ApiKind, ObjectId)>,
    /// Those whose uninstall would delete something.
    releases: Vec<Release>,
    pass: Pass,
    /// What is done about the old owners, and what the operator must see to.
    notes: Vec<String>,
    pub refusals: Vec<String>,
}

/// The former children that another tool would now delete, as after the way back.
pub async fn reclaimed(cluster: &Cluster, findings: &[Finding<'_>]) -> Result<Vec<ObjectId>> {
    let former = findings.iter().filter(|finding| finding.outcome.as_ref().is_ok_and(|it| *it != Role::Contributor));
    let mut armed = BTreeSet::new();
    for id in former.clone().filter_map(|finding| ReleaseName::of(&finding.object)).collect::<BTreeSet<_>>() {
        let release = id.read(cluster).await.with_context(|| format!("cannot read the Helm release {}", id.name))?;
        armed.extend(release.filter(|release| !release.is_harmless()).map(|_| id));
    }
    // The tool that restored a backup is no owner.
    let is_reclaimed = |object: &Value| {
        ReleaseName::of(object).is_some_and(|id| armed.contains(&id))
            || !(shields(object).is_empty() || has_restorer(object))
    };
    Ok(former.filter(|finding| is_reclaimed(&finding.object)).map(|finding| finding.child.clone()).collect())
}

impl<'a> Takeover<'a> {
    pub async fn new(cluster: &Cluster, parent: &'a Parent, plan: Plan, may_replace: bool) -> Result<Self> {
        let Plan { objects, children, pass, mut refusals, replaced_values } = plan;
        let all: Vec<&Value> = objects.iter().map(|it| &it.object).chain(children.iter().map(|(_, it)| it)).collect();
        let (ids, mut notes) = (Vec::from_iter(all.iter().map(|it| ObjectId::of(it))), Vec::new());
        for Foreign { id, object, kept, .. } in &objects {
            notes.extend(
                kept.iter().map(|key| format!("{id} keeps its value {key:?}, while {KEEP_VALUES_ANNOTATION} lists it")),
            );
            notes.extend(former_owners(object, &parent.claimant).map(|owner| {
                let [kind, name] = ["/kind", "/name"].map(|at| text_at(owner, at));
                format!("{kind} {name} no longer owns {id}; stop its controller first, or that may take it back")
            }));
        }
        for value in replaced_values {
            match may_replace {
                true => notes.push(format!("the value {value} is replaced")),
                false => refusals.push(format!(
                    "the value {value} would be replaced; have the parent state the old one, or pass --replace-values"
                )),
            }
        }
        let mut tools: BTreeSet<&str> = all.iter().flat_map(|it| shields(it)).map(|(tool, _)| tool).collect();
        let mut managers = objects.iter().flat_map(|it| list_at(&it.object, "/metadata/managedFields"));
        tools.extend(
            managers.any(|it| it["manager"] == "kubectl" || it["manager"] == "kubectl-create").then_some("kubectl"),
        );
        notes.extend(tools.into_iter().map(|tool| match tool {
            "kubectl" => {
                "`kubectl apply --prune` will pass them by, but `kubectl delete -f` would still delete them".to_owned()
            }
            tool => format!("{tool} will be told not to prune them; then take them out of its source"),
        }));

        let mut releases = Vec::new();
        for id in all.iter().filter_map(|it| ReleaseName::of(it)).collect::<BTreeSet<_>>() {
            let name = format!("the Helm release {}/{}", id.namespace, id.name);
            match id
                .read(cluster)
                .await
                .with_context(|| format!("cannot read {name}, whose uninstall would delete these"))?
            {
                Some(release) if release.is_harmless() => {}
                Some(release) => {
                    notes.push(format!("{name} will be changed, so that `helm uninstall` deletes nothing"));
                    notes.extend(
                        release.deletion_hooks().iter().map(|hook| format!("its hook {hook} will not run then")),
                    );
                    notes.extend(
                        release
                            .besides(&ids)
                            .iter()
                            .map(|it| format!("its {it} is not taken, and will stay with no owner")),
                    );
                    releases.push(release);
                }
                None if objects.is_empty() => {}
                None => {
                    notes.push(format!("{name} is not in the cluster; if it is stored elsewhere, do not uninstall it"))
                }
            }
        }
        let exposed = children.iter().filter(|(_, child)| !shields(child).is_empty());
        let exposed = exposed.map(|(kind, child)| (kind.clone(), ObjectId::of(child))).collect();
        Ok(Self { parent, objects, exposed, releases, pass: Pass::new(pass), notes, refusals })
    }

    pub fn is_needed(&self) -> bool {
        !(self.objects.is_empty() && self.exposed.is_empty() && self.releases.is_empty() && self.refusals.is_empty())
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = vec![format!("== {}", self.parent.claimant.parent)];
        if !self.refusals.is_empty() {
            lines.extend(self.pass.diffs());
            lines.extend(self.refusals.iter().map(|why| format!("! refused: {why}")));
            return lines;
        } else if !self.objects.is_empty() {
            lines.extend(self.pass.lines());
        }
        lines.extend(self.objects.iter().map(|foreign| format!("  take over {}", foreign.id)));
        lines.extend(self.notes.iter().map(|note| format!("  note: {note}")));
        lines
    }

    pub fn to_json(&self) -> Value {
        let mut all = self.pass.to_json();
        all["objects"] = self.objects.iter().map(|foreign| foreign.id.to_string()).collect();
        (all["notes"], all["refusals"]) = (json!(self.notes), json!(self.refusals));
        all
    }

    /// The old owners come first, so that no object is ever both taken and at risk.
    pub async fn perform(&self, cluster: &Cluster, adopter: &Adopter) -> Result<()> {
        let api = Api::new(cluster.client());
        for Release { id, .. } in &self.releases {
            // Another parent's takeover, or Helm, may have changed it since.
            let disarmed = async {
                match id.read(cluster).await?.filter(|release| !release.is_harmless()) {
                    Some(release) => release.disarm(cluster).await,
                    None => Ok(()),
                }
            };
            disarmed.await.with_context(|| format!("cannot change the Helm release {}", id.name))?;
        }
        for (kind, id) in &self.exposed {
            takeover::shield(&api, kind, id).await.with_context(|| format!("cannot mark {id}"))?;
        }
        for foreign in &self.objects {
            foreign.take(&api, adopter, self.parent).await.with_context(|| format!("cannot take {}", foreign.id))?;
        }
        Ok(())
    }
}
